"""The options of a `menu:` mechanism, such as `last=8`: their text, their words and their events.

A report needs this module, so it has no JAX.
"""

import functools
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from jaxsim.data.log import Log
from jaxsim.errors import UserError

MENU = "menu"
EVERYTHING = "all"
NOTHING_IN_WORDS = "nothing"
DAY = 86_400
NUMBER = r"(\d{1,9}(?:\.\d{1,4})?)"
GRAMMAR = (
    "all, last=8, latest=25%, oldest=25%, days=30, category=A+B, without=A+B, or module:name for "
    "a function of your own"
)


class Option(NamedTuple):
    text: str
    words: str
    # From the histories to the events that it discloses (bool[N]). For a function of the user's it
    # is None, until the registry has imported that.
    select: Callable[[Log], Any] | None

    def events(self, histories: Log) -> np.ndarray:
        assert self.select is not None
        chosen = np.asarray(self.select(histories))
        if chosen.shape != (histories.num_events,) or chosen.dtype != bool:
            raise UserError(
                f"The option {self.text} must give a boolean for each of the "
                f"{histories.num_events:,} events, and gave {chosen.dtype} {chosen.shape}."
            )
        return chosen


def menu_text(options: Sequence[str]) -> str:
    """The `--mechanism` that offers nothing, and these options."""
    return f"{MENU}:{'/'.join(options)}"


def parse_options(text: str) -> list[Option]:
    """The options in `text`, which has / between them."""
    options = [_parse(word.strip()) for word in text.split("/")]
    texts = [option.text for option in options]
    if repeated := [one for one in texts if texts.count(one) > 1]:
        raise UserError(f"The option {repeated[0]} is there twice. Give it once.")
    return options


def needs_categories(mechanism: object) -> bool:
    """Whether this `--mechanism` is a built-in one that reads items' categories."""
    return bool(re.match(r"categories(:|$)|menu:(.*/)?(category|without)=", str(mechanism)))


def escaped(category: str) -> str:
    """A category's name as an option has it. Signs are written as in a URL, so `/` is `%2F`."""
    return re.sub(r"[^\w.-]", lambda sign: quote(sign[0], safe=""), category)


def events_ago(histories: Log) -> np.ndarray:
    """int[N]: each event's place from the end of its history. The latest has 1."""
    return histories.lengths[histories.user] - histories.position


def seconds_ago(histories: Log, needed_by: str) -> np.ndarray:
    """[N]: the time from each event to the last of its history."""
    if not histories.dated:
        raise UserError(f"{needed_by} needs dates or Unix times. If these are, set --time_format.")
    return histories.time[histories.offset[1:] - 1][histories.user] - histories.time


def commonest_categories(histories: Log) -> list[str]:
    """All the categories that items have, from the one with the most events."""
    if histories.categories is None:
        raise UserError("This mechanism needs items' categories. Set --categories or --item_table.")
    events: dict[str, int] = {}
    for names, count in zip(histories.categories, np.bincount(histories.item), strict=False):
        for name in dict.fromkeys(names):
            events[name] = events.get(name, 0) + count
    return sorted(events, key=lambda name: -events[name])


def in_categories(names: Sequence[str], histories: Log) -> np.ndarray:
    """bool[N]: the events whose item has any of these categories, in upper or lower case."""
    known = {name.casefold(): name for name in commonest_categories(histories)}
    wanted = [name.casefold() for name in names]
    if unknown := [name for name in wanted if name not in known]:
        raise UserError(
            f"No event is in '{unknown[0]}'. The categories: {', '.join([*known.values()][:30])}."
        )
    assert histories.categories is not None
    of_item = [any(name.casefold() in wanted for name in its) for its in histories.categories]
    return np.array(of_item)[histories.item]


def _parse(text: str) -> Option:
    kind, _, value = text.partition("=")
    if text == EVERYTHING:
        return Option(text, "everything", lambda log: np.ones(log.num_events, bool))
    if kind == "last" and re.fullmatch(r"0*[1-9]\d{0,8}", value):
        count = int(value)
        words = "the last event" if count == 1 else f"the last {count:,} events"
        return Option(text, words, lambda log: events_ago(log) <= count)
    if kind == "days" and re.fullmatch(NUMBER, value) and (days := float(value)):
        words = "the history's last " + ("day" if days == 1 else f"{value} days")
        return Option(text, words, lambda log: seconds_ago(log, text) <= DAY * days)
    if kind in ("latest", "oldest") and (percent := re.fullmatch(f"{NUMBER}%", value)):
        share = Fraction(percent[1]) / 100
        if 0 < share <= 1:
            select = functools.partial(_in_share, kind, share)
            return Option(text, f"the {kind} {value} of the history", select)
    if kind in ("category", "without") and all(names := list(map(unquote, value.split("+")))):
        if kind == "category":
            return Option(
                text, f"only {' and '.join(names)}", lambda log: in_categories(names, log)
            )
        words = f"everything but {' and '.join(names)}"
        return Option(text, words, lambda log: ~in_categories(names, log))
    if re.fullmatch(r"[\w.]+:\w+(:[^,]*)?", text):
        return Option(text, f"the events that {text} picks", None)
    raise UserError(
        f"A menu cannot have the option {text!r}. Write {GRAMMAR}, with / between options. "
        "Every menu offers nothing too."
    )


def _in_share(end: str, share: Fraction, histories: Log) -> np.ndarray:
    """It rounds as the paper's equal parts do: the latest share up, and the oldest down."""
    amount = histories.lengths[histories.user].astype(np.int64) * share.numerator
    if end == "latest":
        return (events_ago(histories) - 1) * share.denominator < amount
    return (histories.position + 1) * share.denominator <= amount
