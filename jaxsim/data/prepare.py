"""From rows to a log: duplicates, the filter, the user sample, the order and the hold-out."""

import dataclasses
import hashlib

import numpy as np

from jaxsim.data.log import Log, Rows, offsets, profile_rows
from jaxsim.errors import UserError


def prepare(
    source: Rows, *, min_user_events: int, min_item_events: int, ties: str, max_users: int | None
) -> Log:
    def enough(among: Rows, kept: np.ndarray) -> np.ndarray:
        if not len(kept := _filter(among, kept, min_user_events, min_item_events)):
            raise UserError(
                f"The filter leaves nothing of {len(source.user_ids):,} users, "
                f"{len(source.item_ids):,} items and {len(source.user):,} events. Lower "
                f"--min_user_events (now {min_user_events}) or --min_item_events "
                f"(now {min_item_events})."
            )
        return kept

    # A first filter, with duplicates still in, spares sorting and hashing most of a sparse log.
    rows = _subset(source, enough(source, np.arange(len(source.user))))
    user_hash, item_hash = _hash_ids(rows.user_ids, b"user"), _hash_ids(rows.item_ids, b"item")
    tie_break = _mix(user_hash[rows.user] ^ item_hash[rows.item])

    order = np.lexsort((tie_break, rows.time, rows.user))
    duplicate = np.ones(len(order), bool)
    duplicate[0] = False
    for column in (rows.user, rows.item, rows.time):
        duplicate[1:] &= np.diff(column[order]) == 0
    order = enough(rows, order[~duplicate])

    if max_users is not None:
        users = np.unique(rows.user[order])
        order = order[np.isin(rows.user[order], users[np.argsort(user_hash[users])[:max_users]])]
    if ties == "file":
        order = order[np.lexsort((order, rows.time[order], rows.user[order]))]

    log = _subset(rows, order)
    columns = log.item, log.time, offsets(np.bincount(log.user)), log.user_ids, log.item_ids
    return Log(*columns, log.profile, users_read=len(source.user_ids))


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
        profile=profile_rows(log.profile, kept),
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
            break
        kept = kept[enough]
    return kept


def _subset(rows: Rows, kept: np.ndarray) -> Rows:
    user, users = _renumber(rows.user[kept], rows.user_ids)
    item, items = _renumber(rows.item[kept], rows.item_ids)
    profile = profile_rows(rows.profile, users)
    return Rows(user, item, rows.time[kept], rows.user_ids[users], rows.item_ids[items], profile)


def _renumber(index: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new index, and the old numbers in use. Going by id makes row order irrelevant."""
    used = np.flatnonzero(np.bincount(index))
    used = used[np.argsort(ids[used])]
    number = np.zeros(len(ids), np.int32)
    number[used] = np.arange(len(used))
    return number[index], used


def _hash_ids(ids: np.ndarray, kind: bytes) -> np.ndarray:
    digests = (hashlib.blake2b(id_.encode(), digest_size=8, person=kind).digest() for id_ in ids)
    return np.frombuffer(b"".join(digests), "<u8")


def _mix(bits: np.ndarray) -> np.ndarray:
    """A bijection of uint64 that spreads every bit, so that users' orders are unrelated."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits
