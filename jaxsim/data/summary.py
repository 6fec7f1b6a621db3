"""Describes a prepared log in numbers."""

import collections
import datetime
from typing import Any

import numpy as np

from jaxsim.data.log import Log

UNIX_EPOCH = datetime.datetime(1970, 1, 1)
CALENDAR_SECONDS = (-6e10, 2.5e11)


def describe(log: Log) -> dict[str, Any]:
    """Describes a log: how it was read, what was removed from it and what is left.

    Args:
        log: a log from `load`.

    Returns:
        the dictionary that `jaxsim data --json` prints.
    """
    same = np.r_[False, log.time[1:] == log.time[:-1], False]  # whether a time equals the last
    same[log.offset] = False
    categories = collections.Counter(
        name for names in ([] if log.categories is None else log.categories) for name in names
    )
    return (
        log.sizes
        | {
            "dropped": {},  # Only a log that was read from a table has the counts of `--where`.
            **log.reading,
            "shortest": int(log.lengths.min()),
            "longest": int(log.lengths.max()),
            "earliest": _shown(log.time.min().item(), log.dated),
            "latest": _shown(log.time.max().item(), log.dated),
            "equal_times": np.count_nonzero(same[1:] | same[:-1]) / log.num_events,
            "repeats": log.repeat_share(),
            "attributes": {name: len(set(column) - {""}) for name, column in log.profile.items()},
            "event_columns": {name: _about(column) for name, column in log.columns.items()},
            "user_columns": {name: _about(column) for name, column in log.user_columns.items()},
            "users_with_profile": int(log.has_attribute.any(axis=1).sum()),
            "categories": dict(categories.most_common()),
            "items_with_category": sum(map(bool, [] if log.categories is None else log.categories)),
            "fingerprint": log.fingerprint(),
        }
    )


def _about(column: np.ndarray) -> dict[str, Any]:
    is_text = column.dtype == object
    filled = column[column != "" if is_text else ~np.isnan(column)]
    values = len(set(filled) if is_text else np.unique(filled))
    kind = "text" if is_text else "numbers"
    return {"kind": kind, "values": values, "gaps": len(column) - len(filled)}


def _shown(time: float, dated: bool) -> str | float:
    if not dated or not CALENDAR_SECONDS[0] < time < CALENDAR_SECONDS[1]:
        return time
    return (UNIX_EPOCH + datetime.timedelta(seconds=time)).isoformat(" ", "seconds")
