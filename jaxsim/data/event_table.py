"""Reads a table of events into `Rows`, keeping only the columns that are asked for."""

import dataclasses
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxsim.data import not_events
from jaxsim.data.columns import CLOCK, Hints, event_columns, starts_with_column_numbers
from jaxsim.data.event_columns import kept_places, typed
from jaxsim.data.log import AS_TEXT, Rows
from jaxsim.data.tables import limits
from jaxsim.data.tables.table import Block, Places, Table
from jaxsim.data.times import ROUNDED, Times
from jaxsim.data.where import Where, text_of
from jaxsim.errors import UserError

FIRST_ROWS = 5
BATCH_BYTES = 2**25


class Distinct:
    """Gives each distinct text of one column a number, as the blocks of a table arrive.

    Numbering a batch hashes all the known texts again. So blocks wait until they outweigh the
    known texts, which keeps the total time linear.
    """

    def __init__(self, key: str, name: str) -> None:
        self._key, self._name = key, name
        self._known = pa.array([], pa.string())
        self._waiting: list[pa.Array] = []
        self._numbers: list[np.ndarray] = []

    def add(self, block: Block) -> None:
        self._waiting.append(self._text(block))
        if sum(ids.nbytes for ids in self._waiting) > max(BATCH_BYTES, 4 * self._known.nbytes):
            self._number()

    def numbered(self) -> tuple[np.ndarray, pa.Array]:
        """Returns each row's number, and the text that each number stands for."""
        self._number()
        numbers, self._numbers = np.concatenate(self._numbers), []
        return numbers, self._known

    def _text(self, block: Block) -> pa.Array:
        return text_of(block, self._key)

    def _number(self) -> None:
        if self._waiting:
            ids = pa.chunked_array([self._known, *self._waiting]).dictionary_encode()
            self._numbers += [chunk.indices.to_numpy() for chunk in ids[len(self._known) :].chunks]
            self._known, self._waiting = ids.chunks[-1].dictionary, []
            limits.check("bytes of distinct ids", self._known.nbytes, self._name)


class Ids(Distinct):
    """The users or the items, of which none may be missing or rounded."""

    def __init__(self, role: str, name: str, if_missing: str) -> None:
        super().__init__(role, name)
        self._if_missing = if_missing

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        numbers, ids = self.numbered()
        if len(rounded := ids.filter(pc.match_substring_regex(ids, ROUNDED))):
            raise UserError(
                f"{self._name}: the {self._key} {rounded[0]} was rounded by a spreadsheet, which "
                "merges ids. Export that column as text."
            )
        return numbers, ids.to_numpy(zero_copy_only=False)

    def _text(self, block: Block) -> pa.Array:
        return block.required(self._key, self._if_missing)


def read_rows(table: Table, hints: Hints) -> Rows:
    """Reads every event of `table`. Each column is converted on a thread of its own."""
    not_events.check_lines(table)
    roles = event_columns(table, hints)
    where = Where(table, roles, hints)
    kept = kept_places(table, roles, wanted := hints.event_columns or ())

    def if_missing(role: str) -> str:
        return f"Fill it in, or drop such rows with {where.flag_with(roles[role], '!=')}."

    users, items = (Ids(role, table.name, if_missing(role)) for role in ("user", "item"))
    times = None if hints.in_order else Times(table.name, hints.time_format, if_missing("time"))
    others = {name: Distinct(name, table.name) for name in kept}
    readers: list[Any] = [users, items, *([times] if times else []), *others.values()]
    first = None
    with ThreadPoolExecutor(len(readers)) as threads:
        adding: Iterator[None] = iter(())
        for block in _event_blocks(table, roles, kept, where):
            list(adding)  # Wait for the previous block, added while this one was parsed.
            adding = threads.map(lambda reader, block=block: reader.add(block), readers)
            first = first or _first_rows(block)
        list(adding)
        if not first and any(where.dropped.values()):
            raise where.none_kept()
        if not first:
            raise UserError(f"{table.name} has no events. Pass a table of events.")
        (user, user_ids), (item, item_ids) = threads.map(Ids.finish, (users, items))
    not_events.check_item_lists(table.name, item_ids, len(user) == len(user_ids))
    not_events.check_placeholders(table.name, "user", roles["user"], user, user_ids, where)
    not_events.check_placeholders(table.name, "item", roles["item"], item, item_ids, where)
    if times is None:
        time, per_second, spelling = np.arange(len(user)), None, "the order of the rows"
    else:
        time, per_second, spelling = times.finish()
        not_events.check_earliest(times, per_second, roles["time"], where)
    reading = {
        "form": table.form,
        "header": table.has_header and not table.names_supplied,
        "columns": {role: table.label(place) for role, place in roles.items()},
        "times": spelling,
        "first_rows": first,
        "dropped": where.dropped,
    }
    columns = {
        name: typed(table.name, name, *reader.numbered(), as_text=name + AS_TEXT in wanted)
        for name, reader in others.items()
    }
    events = user, item, time, user_ids, item_ids
    return Rows(*events, per_second=per_second, reading=reading, columns=columns)


def _event_blocks(table: Table, roles: Places, kept: Places, where: Where) -> Iterator[Block]:
    """Yields the user, item, time and `kept` columns of the rows that `where` keeps."""
    labels = not_events.label_places(table, roles, where)
    skips_a_row = starts_with_column_numbers(table, roles)
    for block in table.blocks({**roles, **kept, **where.places, **labels}):
        not_events.check_cells(block, table, roles)
        not_events.check_last_row(block, table, roles)
        if skips_a_row:
            block, skips_a_row = block.keep(np.arange(len(block)) > 0), False
        if len(block := where.keep(_with_clock(block))):
            not_events.check_labels(block, labels, where)
            columns = {key: block.columns[key] for key in (*roles, *kept) if key != CLOCK}
            yield dataclasses.replace(block, columns=columns)


def _with_clock(block: Block) -> Block:
    """Joins a separate time of day, if the block has one, to its column of dates."""
    if CLOCK not in block.columns:
        return block
    date = block.text("time")
    time = pc.binary_join_element_wise(date, block.text(CLOCK), " ")
    columns = {**block.columns, "time": pc.if_else(pc.equal(date, ""), "", time)}
    return dataclasses.replace(block, columns=columns)


def _first_rows(block: Block) -> list[dict[str, str]]:
    top = block.keep(np.arange(len(block)) < FIRST_ROWS)
    return pa.table({key: text_of(top, key) for key in top.columns}).to_pylist()
