"""What each built-in menu offers a user, in words. A report needs this module, so it has no JAX."""

import contextlib
from collections.abc import Sequence

from jaxsim.errors import UserError
from jaxsim.mechanisms.options import MENU, NOTHING_IN_WORDS, parse_options

PLACEBO = "random"
MOST_OPTIONS_NAMED = 20
WITHOUT_ARGUMENTS = {
    "full": "No choice: everyone discloses everything. It is a reference, and is never ranked.",
    "all_or_nothing": "One switch: disclose the whole history, or none of it.",
    "categories": "A switch for each of the commonest categories of item, and one for the rest.",
}
BY_PARTS = {
    "latest": "A slider: the history is cut into {0} equal parts, and a user discloses any number "
    "of them, starting from the latest.",
    "oldest": "A slider: the history is cut into {0} equal parts, and a user discloses any number "
    "of them, starting from the oldest.",
    "separate": "The history is cut into {0} equal parts by age, with a switch for each.",
    PLACEBO: "A placebo for latest:{0}, and no design for a product: the same slider, but its {0} "
    "parts are drawn at random. It shows what is gained without any regard to recency.",
}


def is_placebo(mechanism: str) -> bool:
    kind, _, parts = mechanism.partition(":")
    return kind == PLACEBO and parts.isdigit()


def offer_in_words(mechanism: str, option_names: Sequence[str] | None = None) -> str:
    """Describes the menu of a `--mechanism`, such as `last:4/16`."""
    kind, _, text = mechanism.partition(":")
    arguments = text.split("/")
    if mechanism in WITHOUT_ARGUMENTS:
        return WITHOUT_ARGUMENTS[mechanism]
    if kind in BY_PARTS and text.isdigit():
        return WITHOUT_ARGUMENTS["all_or_nothing"] if text == "1" else BY_PARTS[kind].format(text)
    if kind == "last" and text:
        return f"Disclose nothing, the last {_either(arguments, 'event')}, or everything."
    if kind == "windows" and text:
        return f"Disclose nothing, the history's last {_either(arguments, 'day')}, or everything."
    if kind == "categories":
        groups = "; ".join(group.replace("+", " or ") for group in arguments)
        return f"A switch for each of these kinds of item, and one for the rest: {groups}."
    if kind == "table" and text:
        start = f"The options in {text}, each a set of equal parts of the history"
        return f"{start}: {_named(option_names)}." if option_names else f"{start}."
    if kind == MENU and text:
        with contextlib.suppress(UserError):  # It may be a sweep's label for another mechanism.
            return f"Disclose one of these: {'; '.join(options_in_words(mechanism))}."
    return "A menu of your own."


def options_in_words(mechanism: str) -> list[str]:
    """Each option of a `menu:` mechanism, from nothing."""
    options = parse_options(mechanism.partition(":")[2])
    return [NOTHING_IN_WORDS, *(option.words for option in options)]


def _either(amounts: list[str], unit: str) -> str:
    return unit if amounts == ["1"] else f"{' or '.join(amounts)} {unit}s"


def _named(names: Sequence[str]) -> str:
    more = len(names) - MOST_OPTIONS_NAMED
    return "; ".join(names[:MOST_OPTIONS_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
