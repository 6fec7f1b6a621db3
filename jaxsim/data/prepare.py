"""Turns rows into a log by filtering them, and samples its users."""

import dataclasses

import numpy as np

from jaxsim.data.log import EventColumns, Log, Rows, UserColumns, columns_taken, offsets, rows_of
from jaxsim.data.ordering import hash_ids, ordered
from jaxsim.errors import UserError

# It is an error if the filter leaves fewer users than both this number and this share of them.
FEW_USERS, FEW_USERS_SHARE = 50, 0.1
MILD_MINIMUM = 5


def prepare(rows: Rows, *, min_user_events: int, min_item_events: int, ties: str) -> Log:
    """Sorts the rows, drops duplicates, and filters out users and items with too few events."""
    order = ordered(rows, ties)
    lengths = np.bincount(rows.user[order], minlength=len(rows.user_ids))
    item = rows.item[order]
    read = {"users": _nonzero(lengths), "items": _nonzero(np.bincount(item)), "events": len(order)}
    kept, kept_lengths = _filter(lengths, item, min_user_events, min_item_events)

    if (users := _nonzero(kept_lengths)) < min(FEW_USERS, FEW_USERS_SHARE * read["users"]):
        mild = min(min_user_events, MILD_MINIMUM), min(min_item_events, MILD_MINIMUM)
        milder = _nonzero(_filter(lengths, item, *mild)[1])
        hint = " At {} and {}, {:,} users would stay.".format(*mild, milder)
        labels = rows.reading.get("columns")
        raise UserError(
            "The filter leaves too little of {users:,} users, {items:,} items and {events:,} "
            "events: ".format(**read)
            + f"{users:,} users and {kept.sum():,} events. Lower --min_user_events (now "
            f"{min_user_events}) or --min_item_events (now {min_item_events})."
            + (hint if milder > users else "")
            + (f" The columns taken were {columns_taken(labels)}." if labels else "")
        )

    time = rows.time[order[kept]]
    reading = rows.reading | {"read": read, "duplicates": len(rows.user) - len(order)}
    if rows.columns and reading["duplicates"]:
        reading["unlike_duplicates"] = _unlike_duplicates(rows, order)
    log = Log(
        item=item[kept],
        time=time / rows.per_second if (rows.per_second or 1) > 1 else time,
        offset=offsets(kept_lengths),
        user_ids=rows.user_ids,
        item_ids=rows.item_ids,
        profile=rows.profile,
        categories=rows.categories,
        dated=rows.per_second is not None,
        columns=EventColumns({name: column[order[kept]] for name, column in rows.columns.items()}),
        user_columns=UserColumns(rows.user_columns),
    )
    del order, item, time
    log = _with_users(log, np.flatnonzero(kept_lengths))
    return dataclasses.replace(log, reading=reading | {"filtered": log.sizes})


def sample_users(log: Log, count: int) -> Log:
    """Keeps `count` users, picked by a hash of their ids so that samples are nested."""
    return _with_users(log, np.argsort(hash_ids(log.user_ids, b"user"))[:count])


def _unlike_duplicates(rows: Rows, order: np.ndarray) -> int:
    """Counts the distinct rows that `order` drops although they differ in a kept column."""
    is_kept = np.zeros(len(rows.user), bool)
    is_kept[order] = True
    among = np.isin(rows.user, rows.user[~is_kept]) & np.isin(rows.time, rows.time[~is_kept])
    columns = rows.user, rows.item, rows.time, *rows.columns.values()
    cells = [np.unique(column[among], return_inverse=True)[1] for column in columns]
    return len(np.unique(np.stack(cells, axis=1), axis=0)) - _nonzero(is_kept[among])


def _filter(
    lengths: np.ndarray, item: np.ndarray, min_user_events: int, min_item_events: int
) -> tuple[np.ndarray, np.ndarray]:
    """Drops users and items with too few events, until none is left to drop.

    Returns a mask of the events that are kept, and each user's number of kept events.
    """
    kept, counts, left = np.ones(len(item), bool), np.bincount(item), lengths.copy()
    ends = np.cumsum(lengths)
    while True:
        rare = np.repeat(left < min_user_events, lengths) | (counts < min_item_events)[item]
        if not len(dropped := np.flatnonzero(rare & kept)):
            return kept, left
        kept[dropped] = False
        counts -= np.bincount(item[dropped], minlength=len(counts))
        left -= np.diff(np.searchsorted(dropped, ends), prepend=0)


def _with_users(log: Log, users: np.ndarray) -> Log:
    """Keeps only these users, and the items that they have events on.

    Both are renumbered in the order of their ids, so the order of the source's rows has no effect.
    """
    users = _by_id(users, log.user_ids)
    lengths = log.lengths[users]
    offset = offsets(lengths)
    events = np.repeat(log.offset[users] - offset[:-1], lengths)
    events += np.arange(len(events), dtype=np.int32)
    item = log.item[events]
    items = _by_id(np.flatnonzero(np.bincount(item)), log.item_ids)
    number = np.zeros(log.num_items, np.int32)
    number[items] = np.arange(len(items))
    return dataclasses.replace(
        log,
        item=number[item],
        time=log.time[events],
        offset=offset,
        user_ids=log.user_ids[users],
        item_ids=log.item_ids[items],
        profile=rows_of(log.profile, users),
        columns=rows_of(log.columns, events),
        user_columns=rows_of(log.user_columns, users),
        categories=None if log.categories is None else log.categories[items],
    )


def _by_id(numbers: np.ndarray, ids: np.ndarray) -> np.ndarray:
    return np.array(sorted(numbers.tolist(), key=ids.tolist().__getitem__))


def _nonzero(counts: np.ndarray) -> int:
    return int(np.count_nonzero(counts))
