"""From rows to a log: duplicates, the filter, the user sample, the order and the hold-out."""

import dataclasses
import hashlib

import numpy as np

from jaxsim.data.log import Log, Rows, offsets
from jaxsim.errors import UserError


def prepare(
    rows: Rows, *, min_user_events: int, min_item_events: int, ties: str, max_users: int | None
) -> Log:
    user_hash, item_hash = _hash_ids(rows.user_ids, b"user"), _hash_ids(rows.item_ids, b"item")
    tie_break = _mix(user_hash[rows.user] ^ item_hash[rows.item])
    # Numbering users by id, not by first appearance, makes the log independent of row order.
    user_rank = np.argsort(np.argsort(rows.user_ids))[rows.user]

    order = np.lexsort((tie_break, rows.time, user_rank))
    duplicate = np.ones(len(order), bool)
    duplicate[0] = False
    for column in (rows.user, rows.item, rows.time):
        duplicate[1:] &= np.diff(column[order]) == 0
    order = _filter(rows, order[~duplicate], min_user_events, min_item_events)

    if max_users is not None:
        users = np.unique(rows.user[order])
        order = order[np.isin(rows.user[order], users[np.argsort(user_hash[users])[:max_users]])]
    if ties == "file":
        order = order[np.lexsort((order, rows.time[order], user_rank[order]))]

    user, user_ids = _renumber(rows.user[order], rows.user_ids)
    item, item_ids = _renumber(rows.item[order], rows.item_ids)
    return Log(item, rows.time[order], offsets(np.bincount(user)), user_ids, item_ids)


def hold_out(log: Log, count: int) -> tuple[Log, np.ndarray]:
    """The histories, and each user's last `count` items (int32[U, count], oldest first).

    A user who would be left with no history is dropped. The catalogue stays whole.
    """
    kept = log.lengths > count
    if not kept.any():
        raise UserError(
            f"No user has a history left once the last {count} of their events are held out. "
            f"Use a log in which users have at least {count + 1} events."
        )
    in_history = log.position < (log.lengths - count)[log.user]
    histories = dataclasses.replace(
        log,
        item=log.item[in_history],
        time=log.time[in_history],
        offset=offsets(log.lengths[kept] - count),
        user_ids=log.user_ids[kept],
    )
    return histories, log.item[log.offset[1:][kept, None] + np.arange(-count, 0)]


def _filter(rows: Rows, kept: np.ndarray, min_user_events: int, min_item_events: int) -> np.ndarray:
    """Drops rare users and items from the row numbers `kept`, until none is left to drop."""
    while len(kept):
        user, item = rows.user[kept], rows.item[kept]
        enough = (np.bincount(user)[user] >= min_user_events) & (
            np.bincount(item)[item] >= min_item_events
        )
        if enough.all():
            return kept
        kept = kept[enough]
    raise UserError(
        f"The filter leaves nothing of {len(rows.user_ids):,} users, {len(rows.item_ids):,} items "
        f"and {len(rows.user):,} events. Lower --min_user_events (now {min_user_events}) "
        f"or --min_item_events (now {min_item_events})."
    )


def _renumber(index: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the ids that are in use from 0, in their sorted order."""
    used = np.flatnonzero(np.bincount(index))
    used = used[np.argsort(ids[used])]
    number = np.zeros(len(ids), np.int32)
    number[used] = np.arange(len(used))
    return number[index], ids[used]


def _hash_ids(ids: np.ndarray, kind: bytes) -> np.ndarray:
    digests = (hashlib.blake2b(id_.encode(), digest_size=8, person=kind).digest() for id_ in ids)
    return np.frombuffer(b"".join(digests), "<u8")


def _mix(bits: np.ndarray) -> np.ndarray:
    """A bijection of uint64 that spreads every bit, so that users' orders are unrelated."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits
