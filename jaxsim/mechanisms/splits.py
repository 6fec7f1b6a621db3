"""Menus by the age of an event, by its item's category, and from a table."""

import collections
import functools
import numbers
from collections.abc import Sequence

import numpy as np

from jaxsim.data.log import Log
from jaxsim.data.sources import pick
from jaxsim.errors import UserError
from jaxsim.mechanisms.menu import Menu, check_size, subsets
from jaxsim.mechanisms.percentage import percentage_split

DAY = 86_400
MAX_CATEGORY_GROUPS = 4
MARKS = {"0": False, "no": False, "false": False, "1": True, "yes": True, "true": True}


def windows(histories: Log, *days: float) -> Menu:
    """Nothing; the events of each number of days up to the history's last; or everything."""
    if not days or not all(isinstance(own, numbers.Real) and own > 0 for own in days):
        raise UserError("windows needs numbers of days above 0, as in windows:7/30/365.")
    if not histories.dated:
        raise UserError("windows needs dates or Unix times. If these are, set --time_format.")
    ends = DAY * np.unique(days)
    age = histories.time[histories.offset[1:] - 1][histories.user] - histories.time
    options = np.tri(len(ends) + 2, len(ends) + 1, k=-1, dtype=bool)
    return _without_idle_options(histories, np.searchsorted(ends, age), options)


def categories(histories: Log, *groups: str) -> Menu:
    """Any set of these groups and the rest. An event is in the first group that fits its item."""
    if histories.categories is None:
        raise UserError("This mechanism needs items' categories. Set --categories or --item_table.")
    events = collections.Counter[str]()
    for own, count in zip(histories.categories, np.bincount(histories.item), strict=False):
        events.update(dict.fromkeys(own, count))
    known = {name.casefold(): name for name, _ in events.most_common()}
    named = [str(group).casefold().split("+") for group in groups]
    named = named or [[name] for name in list(known)[:MAX_CATEGORY_GROUPS]]
    for name in (name for group in named for name in group if name not in known):
        raise UserError(
            f"No event is in '{name}'. The categories: {', '.join([*known.values()][:30])}."
        )
    if not 1 <= len(named) <= MAX_CATEGORY_GROUPS:
        raise UserError(f"categories takes 1 to {MAX_CATEGORY_GROUPS} groups. Join some with +.")

    def segment(own: tuple[str, ...]) -> int:
        fits = (not set(group).isdisjoint(map(str.casefold, own)) for group in named)
        return [*fits, True].index(True)

    of_item = np.array(list(map(segment, histories.categories)))
    return _without_idle_options(histories, of_item[histories.item], subsets(len(named) + 1))


def table(histories: Log, path: str) -> Menu:
    """A row an option, and a column of 0 and 1 for each equal part of a history, oldest first."""
    from jaxsim.data.tables.opening import open_table

    def is_header(fields: Sequence[str]) -> bool:
        return not any(field.lower() in MARKS for field in fields) and all(fields[1:])

    with open_table(path, functools.partial(pick, "--mechanism"), is_header) as opened:
        # A column with no name, beside others that have one, is a data frame's index.
        kept = [at for at, name in enumerate(opened.fields) if name or not opened.has_header]
        block = opened.whole({opened.label(at): at for at in kept})
    cells = {
        label: [cell.lower() for cell in own.to_pylist()] for label, own in block.columns.items()
    }
    if MARKS.keys().isdisjoint(cells[first := next(iter(cells))]) and len(cells) > 1:
        del cells[first]  # the options' names
    check_size(f"table:{path}", len(block), len(cells))
    for label, column in cells.items():
        for row in (row for row, cell in enumerate(column) if cell not in MARKS):
            raise block.error(row, f"{column[row]!r} in {label} must be 0 or 1.")
    options = np.array([[MARKS[cell] for cell in column] for column in cells.values()]).T
    return _without_idle_options(histories, percentage_split(histories, len(cells)), options)


def _without_idle_options(histories: Log, segment: np.ndarray, options: np.ndarray) -> Menu:
    """Of the options that come to the same for a user, only the first is valid."""
    holds = np.zeros((histories.num_users, options.shape[1]), bool)
    holds[histories.user, segment] = True
    patterns, of_user = np.unique(holds, axis=0, return_inverse=True)
    valid = np.zeros((len(patterns), len(options)), bool)
    for own, pattern in zip(valid, patterns, strict=True):
        own[np.unique(options & pattern, axis=0, return_index=True)[1]] = True
    return Menu(segment, options, valid[of_user.ravel()])


MECHANISMS = {"windows": windows, "categories": categories, "table": table}
