"""Holds events in NumPy arrays: `Rows` as they were read, and the `Log` prepared from them."""

import dataclasses
import hashlib
import json
from typing import Any, ClassVar, TypeVar

import numpy as np

from jaxsim.errors import UserError

AS_TEXT = ":text"  # After a name in `--event_columns`, it keeps even numbers as text.
Profile = dict[str, np.ndarray]  # attribute -> object[U] of str: each user's value, or "" if none
ByEvent = dict[str, np.ndarray]  # name -> float64[N] with NaN for a gap, or object[N] with ""
ByName = TypeVar("ByName", bound=dict[str, np.ndarray])


class EventColumns(dict[str, np.ndarray]):
    """Columns by their names in lower case. Asking for one that is absent says how to get it."""

    flag: ClassVar[str] = "--event_columns"

    def __missing__(self, name: str) -> np.ndarray:
        if name.lower() in self:
            return self[name.lower()]
        raise UserError(f"The log has kept no column {name!r}. Load it with {self.flag}={name}.")


class UserColumns(EventColumns):
    flag = "--private_columns"


@dataclasses.dataclass(frozen=True)
class Rows:
    """Events in the order of their source, before any are sorted or filtered out."""

    user: np.ndarray  # int[N], index into user_ids
    item: np.ndarray  # int[N], index into item_ids
    time: np.ndarray  # int64 or float64 [N]
    user_ids: np.ndarray  # object[U] of str
    item_ids: np.ndarray  # object[I] of str
    profile: Profile = dataclasses.field(default_factory=dict)
    categories: np.ndarray | None = None  # object[I] of tuples of str
    per_second: int | None = 1  # units of `time` in a second, or None if times only give an order
    reading: dict[str, Any] = dataclasses.field(default_factory=dict)  # how a table was understood
    columns: ByEvent = dataclasses.field(default_factory=dict)
    user_columns: Profile = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Log:
    """A prepared log: the events that passed the filter, by user and from oldest to newest.

    User u's events are at positions `offset[u]` to `offset[u + 1] - 1`. `columns` has those of
    `--event_columns`: floats with NaN for a gap, or text with "". `user_columns` has, as text, the
    attributes that are read for a population or for `--infer`, which no recommender gets.
    """

    item: np.ndarray  # int32[N]: each event's item, as an index into `item_ids`
    time: np.ndarray  # [N]: seconds since 1970 if `dated`, and else the source's own numbers
    offset: np.ndarray  # int32[U + 1]: the position at which each user's events start
    user_ids: np.ndarray  # object[U] of str: each user's id in the source
    item_ids: np.ndarray  # object[I] of str: each item's id in the source
    profile: Profile = dataclasses.field(default_factory=dict)  # attribute -> object[U] of str
    categories: np.ndarray | None = None  # object[I]: a tuple of each item's category names
    dated: bool = True  # whether the times are dates, and do not just give an order
    reading: dict[str, Any] = dataclasses.field(default_factory=dict)  # how the source was read
    prepared_with: dict[str, Any] = dataclasses.field(default_factory=dict)  # the data settings
    source: str | None = None  # the value of `--data` that names this log's source
    columns: ByEvent = dataclasses.field(default_factory=EventColumns)  # name -> [N], as kept
    user_columns: Profile = dataclasses.field(default_factory=UserColumns)  # name -> object[U]

    @property
    def num_users(self) -> int:
        return len(self.user_ids)

    @property
    def num_items(self) -> int:
        return len(self.item_ids)

    @property
    def num_events(self) -> int:
        return len(self.item)

    @property
    def sizes(self) -> dict[str, int]:
        return {"users": self.num_users, "items": self.num_items, "events": self.num_events}

    @property
    def users_read(self) -> int:
        """The number of users in the source, before filtering and sampling."""
        return self.reading.get("read", self.sizes)["users"]

    @property
    def lengths(self) -> np.ndarray:
        """int[U]: each user's number of events."""
        return np.diff(self.offset)

    @property
    def user(self) -> np.ndarray:
        """int[N]: each event's user."""
        return np.repeat(np.arange(self.num_users), self.lengths)

    @property
    def position(self) -> np.ndarray:
        """int[N]: each event's place in its user's sequence, from 0."""
        return np.arange(self.num_events) - self.offset[self.user]

    @property
    def has_attribute(self) -> np.ndarray:
        """bool[U, A]: whether each user has a value for each attribute."""
        present = [column != "" for column in self.profile.values()]
        return np.array(present, bool).reshape(-1, self.num_users).T

    def repeat_share(self) -> float:
        """Returns the share of events whose item the same user has had before."""
        pairs = np.sort(self.user * self.num_items + self.item)
        return np.count_nonzero(pairs[1:] == pairs[:-1]) / self.num_events

    def fingerprint(self) -> str:
        """Returns a hash of the events, ids and profiles, whatever file they came from."""
        digest = hashlib.sha256(json.dumps([list(self.user_ids), list(self.item_ids)]).encode())
        for array, kind in ((self.offset, "<i8"), (self.item, "<i8"), (self.time, "<f8")):
            digest.update(array.astype(kind).data)
        for attribute, column in self.profile.items():
            digest.update(json.dumps([attribute, *column]).encode())
        return digest.hexdigest()


def columns_taken(labels: dict[str, str]) -> str:
    """Puts a reading's `columns` in words: which column of the table was taken for what."""
    return ", ".join(f"{role}: {label}" for role, label in labels.items())


def rows_of(columns: ByName, rows: np.ndarray) -> ByName:
    """Returns a copy of these `rows` of each column. They are indices or a mask."""
    return type(columns)({name: column[rows] for name, column in columns.items()})


def offsets(lengths: np.ndarray) -> np.ndarray:
    """Returns where each sequence starts when they are laid end to end, and then their total."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
