"""Cuts each user's events into a history, and the targets that are held out after it."""

import dataclasses
import datetime
from typing import NamedTuple

import numpy as np

from jaxsim.data.log import Log, offsets, rows_of
from jaxsim.errors import UserError

IDLE_SECONDS = 30 * 60  # A visit ends after this long without an event.


class Split(NamedTuple):
    histories: Log  # It keeps the whole catalogue, and lacks the users who were dropped.
    targets: np.ndarray  # int32[U, count]: their items, oldest first, and then -1
    delays: np.ndarray  # float64[U, count]: their times less that of the history's last event


def split_log(log: Log, count: int, least: int, split: str = "last", gap: int = 0) -> Split:
    """Holds out up to `count` events of each user. Whatever follows those is used nowhere.

    Args:
        least: a user with fewer targets than this, or with no history, is dropped.
        split: `last` holds out the last events, but at most half of a user's. `visit` starts at
            the user's last visit, and an ISO date starts at that moment for everyone.
        gap: how many events between the history and the targets are used nowhere.
    """
    if split == "last":
        held = np.maximum(np.minimum(count, log.lengths // 2), least)
        history = log.lengths - held - gap
    else:
        history = _before_last_visit(log) if split == "visit" else _before_date(log, split)
        held = np.minimum(count, log.lengths - history - gap)
    if not (kept := (history > 0) & (held >= least)).any():
        raise UserError(_why_nobody_is_left(log, history > 0, held >= least, least, split, gap))

    in_history = kept[log.user] & (log.position < history[log.user])
    histories = dataclasses.replace(
        log,
        item=log.item[in_history],
        time=log.time[in_history],
        offset=offsets(history[kept]),
        user_ids=log.user_ids[kept],
        profile=rows_of(log.profile, kept),
        columns=rows_of(log.columns, in_history),
        user_columns=rows_of(log.user_columns, kept),
    )
    ends = (log.offset[:-1] + history)[kept, None]
    is_held = np.arange(count) < held[kept, None]
    places = np.where(is_held, ends + gap + np.arange(count), 0)
    delays = np.where(is_held, log.time[places] - log.time[ends - 1], np.nan)
    return Split(histories, np.where(is_held, log.item[places], -1).astype(np.int32), delays)


def users_with_two_visits(log: Log, least: int) -> int:
    """How many have an earlier visit, and at `least` this many events in their last."""
    before = _before_last_visit(log)
    return int(np.count_nonzero((before > 0) & (log.lengths - before >= least)))


def _before_last_visit(log: Log) -> np.ndarray:
    """int[U]: how many events each user has before their last visit."""
    _require_dates(log, "visit")
    starts_visit = np.diff(log.time, prepend=log.time[0]) >= IDLE_SECONDS
    return np.maximum.reduceat(log.position * starts_visit, log.offset[:-1])


def _before_date(log: Log, date: str) -> np.ndarray:
    _require_dates(log, date)
    moment = datetime.datetime.fromisoformat(date).replace(tzinfo=datetime.UTC)
    return np.bincount(log.user[log.time < moment.timestamp()], minlength=log.num_users)


def _require_dates(log: Log, split: str) -> None:
    if not log.dated:
        raise UserError(
            f"--split={split} needs dates or Unix times, and this log's times only give an order. "
            "If they are dates, set --time_format. Otherwise use --split=last, with a --gap."
        )


def _why_nobody_is_left(
    log: Log, has_history: np.ndarray, has_targets: np.ndarray, least: int, split: str, gap: int
) -> str:
    if split == "last":
        remedy = "Lower --gap or" if gap else "Use --audit_items=0 or"
        return (
            f"None of the {log.num_users:,} users has a history left before their held-out events"
            f"{f' and a gap of {gap:,}' if gap else ''}. That takes {least + gap + 1:,} events or "
            f"more, and the longest user has {log.lengths.max():,}. {remedy} use a longer log."
        )
    counts = (
        f"Of {log.num_users:,} users, {has_history.sum():,} have an event before it and "
        f"{has_targets.sum():,} have {least + gap:,} or more from there on, but none has both."
    )
    if split == "visit":
        return f"--split=visit cuts at each user's last visit. {counts} Use --split=last."
    first, middle, last = (
        np.datetime64(int(time), "s").astype("datetime64[D]")
        for time in np.quantile(log.time, [0, 0.8, 1])
    )
    return (
        f"--split={split} leaves nobody. {counts} The log runs from {first} to {last}, and four "
        f"fifths of its events come before {middle}. Pick a date within it, or use --split=last."
    )
