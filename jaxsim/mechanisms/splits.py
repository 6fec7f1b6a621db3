"""Mechanisms that split histories by age or by category, or list their options."""

import functools
import numbers
import re
from collections.abc import Callable, Sequence

import numpy as np

from jaxsim.data.log import Log
from jaxsim.data.sources import pick
from jaxsim.errors import UserError
from jaxsim.mechanisms.menu import Menu, check_size, subsets, with_names
from jaxsim.mechanisms.options import (
    DAY,
    MENU,
    NOTHING_IN_WORDS,
    Option,
    commonest_categories,
    events_ago,
    in_categories,
    seconds_ago,
)
from jaxsim.mechanisms.percentage import percentage_split

MAX_CATEGORY_GROUPS = 4
MAX_LISTED_OPTIONS = 63  # The options that hold an event are the bits of one integer.
MARKS = {"0": False, "no": False, "false": False, "1": True, "yes": True, "true": True}


def last(histories: Log, *counts: int) -> Menu:
    """Offers nothing, everything, and for each of `counts` that many of the latest events."""
    if not counts or not all(type(count) is int and 0 < count < 2**31 for count in counts):
        raise UserError("last needs whole numbers of events from 1, as in last:4/16.")
    return _by_age(histories, events_ago(histories), np.unique(counts))


def windows(histories: Log, *days: float) -> Menu:
    """Offers nothing, everything, and for each of `days` the events of that many latest days.

    Days are counted back from the last event of each user's history.
    """
    if not days or not all(isinstance(span, numbers.Real) and span > 0 for span in days):
        raise UserError("windows needs numbers of days above 0, as in windows:7/30/365.")
    return _by_age(histories, seconds_ago(histories, "windows"), DAY * np.unique(days))


def _by_age(histories: Log, age: np.ndarray, ends: np.ndarray) -> Menu:
    """Option k discloses the events up to the k-th of `ends` in age. The last discloses all."""
    options = np.tri(len(ends) + 2, len(ends) + 1, k=-1, dtype=bool)
    return _without_idle_options(histories, np.searchsorted(ends, age), options)


def categories(histories: Log, *groups: str) -> Menu:
    """Splits events into groups of categories and a rest, and offers every subset of these.

    A group is a category's name, or several joined by +. The default groups are the categories with
    the most events. An event belongs to the first group that has one of its item's categories.
    """
    commonest = dict.fromkeys(name.casefold() for name in commonest_categories(histories))
    named = [str(group).split("+") for group in groups]
    named = named or [[name] for name in list(commonest)[:MAX_CATEGORY_GROUPS]]
    fits = [in_categories(group, histories) for group in named]
    if not 1 <= len(named) <= MAX_CATEGORY_GROUPS:
        raise UserError(f"categories takes 1 to {MAX_CATEGORY_GROUPS} groups. Join some with +.")
    segment = np.argmax([*fits, np.ones(histories.num_events, bool)], axis=0)
    return _without_idle_options(histories, segment, subsets(len(named) + 1))


def listed(histories: Log, *options: Option) -> Menu:
    """Offers nothing, and each of `options`.

    Events that lie in the same options make a segment. Segments are numbered from the oldest, by
    the mean place of their events in the histories.
    """
    if not 1 <= len(options) <= MAX_LISTED_OPTIONS:
        raise UserError(
            f"menu needs 1 to {MAX_LISTED_OPTIONS} options, as in menu:last=8/latest=25%/all."
        )
    bits = np.zeros(histories.num_events, np.int64)
    for place, option in enumerate(options):
        bits |= option.events(histories).astype(np.int64) << place
    patterns, segment, sizes = np.unique(bits, return_inverse=True, return_counts=True)
    places = histories.position / histories.lengths[histories.user]
    order = np.argsort(np.bincount(segment, places) / sizes, kind="stable")
    holds = (patterns[order] >> np.arange(len(options))[:, None]) & 1 == 1
    with_nothing = np.vstack([np.zeros_like(holds[:1]), holds])
    menu = _without_idle_options(histories, np.argsort(order)[segment], with_nothing)
    return with_names(menu, [NOTHING_IN_WORDS, *(option.words for option in options)])


def table(histories: Log, path: str) -> Menu:
    """Reads the options from a table, which has one row for each option.

    Each column stands for an equal part of a history, oldest first, and holds 1 if the option
    discloses that part and 0 if not. A first column of text names the options.
    """
    from jaxsim.data.tables.opening import open_table

    def is_header(fields: Sequence[str]) -> bool:
        is_plain = not any(field.lower() in MARKS for field in fields) and all(fields[1:])
        if any(re.search(r"[,;|\t]\s*[01]$", field) for field in fields):
            return False  # It is an option's row, cut at a space in its name.
        return is_plain and None in map(_mark, fields[1:] or fields)  # 1.0 may name a column.

    with open_table(path, functools.partial(pick, "--mechanism"), is_header) as opened:
        # A column with no name, beside others that have one, is a data frame's index.
        kept = [at for at, name in enumerate(opened.fields) if name or not opened.has_header]
        block = opened.whole({opened.label(at): at for at in sorted({0, *kept})})
    texts = {label: column.to_pylist() for label, column in block.columns.items()}
    names = [] if 0 in kept else texts.pop(next(iter(texts)))
    names = [] if all(name.isdigit() for name in names) else names  # It only counts the rows.
    cells = {label: [cell.lower() for cell in column] for label, column in texts.items()}
    if not opened.has_header and len(cells) > 1 and not any(cells[last := next(reversed(cells))]):
        del cells[last]  # Each line ends in a separator.
    if set(map(_mark, cells[first := next(iter(cells))])) == {None} and len(cells) > 1:
        names = texts[first]
        del cells[first]
    worded = [any(cell.isalpha() for cell in column) for column in cells.values()]
    if not names and worded[0] and len(worded) > 1 and not any(worded[1:]):
        raise UserError(
            f"{path}: the first column has words such as yes or no, and the others numbers. If it "
            "names the options, use other names. If it is a part, write it in 0 and 1 too."
        )
    check_size(f"table:{path}", len(block), len(cells))
    for label, column in cells.items():
        for row, cell in enumerate(column):
            if _mark(cell) is None:
                raise block.error(row, f"{cell!r} in {label} must be 0 or 1.")
    options = np.array([list(map(_mark, column)) for column in cells.values()]).T
    menu = _without_idle_options(histories, percentage_split(histories, len(cells)), options)
    return with_names(menu, names)


def _mark(cell: str) -> bool | None:
    """Whether a cell says that its part is disclosed. NumPy and pandas may write 1 as 1.0."""
    try:
        return {0.0: False, 1.0: True}.get(float(cell))
    except ValueError:
        return MARKS.get(cell.lower())


def _without_idle_options(histories: Log, segment: np.ndarray, options: np.ndarray) -> Menu:
    """Builds a menu in which no user has two valid options that disclose the same events.

    Options coincide for a user who has no events in some segment. The first of them stays valid.
    """
    holds = np.zeros((histories.num_users, options.shape[1]), bool)
    holds[histories.user, segment] = True
    patterns, of_user = np.unique(holds, axis=0, return_inverse=True)
    valid = np.zeros((len(patterns), len(options)), bool)
    for is_valid, pattern in zip(valid, patterns, strict=True):
        is_valid[np.unique(options & pattern, axis=0, return_index=True)[1]] = True
    return Menu(segment, options, valid[of_user.ravel()])


MECHANISMS: dict[str, Callable[..., Menu]] = {
    "last": last,
    "windows": windows,
    "categories": categories,
    "table": table,
    MENU: listed,
}
