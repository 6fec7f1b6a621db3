"""The options that a menu is put together from."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsim.config.registry import find_options
from jaxsim.data.log import Log
from jaxsim.errors import UserError
from jaxsim.mechanisms.options import EVERYTHING, Option, commonest_categories, escaped, menu_text

LAST = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
LATEST = (5, 10, 15, 25, 33, 50, 75)
OLDEST = (10, 25, 50, 75)
DAYS = (1, 7, 30, 90, 365)
CATEGORIES = 4  # This many of the commonest are offered alone, and as all that is left out.
MAX_CANDIDATES = 200

Picks = tuple[int, ...]  # a menu, as its candidates' numbers in rising order. They count from 1.


class Candidates(NamedTuple):
    """They are in order of size, and so is every menu of them. Number 0 discloses nothing."""

    texts: list[str]
    events: np.ndarray  # bool[C, N]: what each discloses

    def mechanism(self, picks: Picks) -> str:
        return menu_text([self.texts[number] for number in picks])

    def picks(self, mechanism: str) -> Picks:
        return tuple(map(self.texts.index, mechanism.partition(":")[2].split("/")))


def given_options(given: Any) -> list[Option]:
    """The user's candidates: text with / or commas between, a function, or a list of those."""
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    text = "/".join(map(_as_text, listed)).replace(",", "/")
    return find_options(text) if listed else []


def make_candidates(histories: Log, given: Sequence[Option], with_defaults: bool) -> Candidates:
    """Of those that disclose the same events, only one stays: `all`, or else the user's."""
    defaults = find_options("/".join(_defaults(histories))) if with_defaults else []
    nothing = np.zeros(histories.num_events, bool)
    distinct = {np.packbits(nothing).tobytes(): ("", nothing)}
    for option in [*find_options(EVERYTHING), *given, *defaults]:
        events = option.events(histories)
        if option in given and not events.any():
            raise UserError(f"The candidate {option.text} discloses no event. Leave it out.")
        distinct.setdefault(np.packbits(events).tobytes(), (option.text, events))
    if not 2 <= len(distinct) - 1 <= MAX_CANDIDATES:
        raise UserError(
            f"A search needs 2 to {MAX_CANDIDATES} candidates that disclose different events, "
            f"counting {EVERYTHING}, and has {len(distinct) - 1}. Change --candidates."
        )
    texts, rows = zip(*sorted(distinct.values(), key=lambda pair: pair[1].sum()), strict=True)
    return Candidates(list(texts), np.stack(rows))


def _defaults(histories: Log) -> list[str]:
    texts = [f"last={count}" for count in LAST]
    texts += [f"latest={share}%" for share in LATEST] + [f"oldest={share}%" for share in OLDEST]
    if histories.dated:
        texts += [f"days={days}" for days in DAYS]
    if histories.categories is not None:
        for name in commonest_categories(histories)[:CATEGORIES]:
            texts += [f"category={escaped(name)}", f"without={escaped(name)}"]
    return texts


def _as_text(candidate: Any) -> str:
    """A menu must be a plain value, so a function has to be found again by its name."""
    if isinstance(candidate, str):
        return candidate
    module, name = (getattr(candidate, part, "") for part in ("__module__", "__name__"))
    if not name or getattr(sys.modules.get(module), name, None) is not candidate:
        raise UserError(
            f"The candidate {candidate!r} has no name that a menu could hold. Give text such as "
            "last=5, or a function that is defined at the top level of a module."
        )
    return f"{module}:{name}"
