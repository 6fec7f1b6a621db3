"""Streams events from JSON Lines, such as Yelp's reviews, and keeps only their ids and times."""

import bisect
import codecs
import json
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.json

from jaxsim.data.event_table import event_columns, rows_of
from jaxsim.data.log import Rows
from jaxsim.data.tables import COLUMN_NAMES, Table
from jaxsim.errors import UserError

BLOCK_BYTES = 2**23
MAX_LINE_BYTES = 2**24
TYPES = {int: pa.int64(), float: pa.float64()}


def stream_events(stream: IO[bytes], name: str, max_bytes: int) -> Rows:
    """`max_bytes` limits what is kept, not the file."""
    schema, blocks, kept = None, [], 0
    for lines, numbers in _blocks(stream, name):
        schema = schema or _schema(lines[0], f"{name}, line {numbers[0]}")
        blocks.append(_parse(lines, numbers, schema, name).cleaned(list(COLUMN_NAMES)))
        kept += sum(column.nbytes for column in blocks[-1].columns.values())
        if kept > max_bytes:
            raise UserError(
                f"{name} holds over {max_bytes:,} bytes of ids and times, the limit. "
                "Pass a part of it."
            )
    if not blocks:
        raise UserError(f"{name} is empty. Pass a file of events.")
    columns = {
        role: pa.chunked_array([chunk for block in blocks for chunk in block.columns[role].chunks])
        for role in COLUMN_NAMES
    }
    return rows_of(Table(name, columns, np.concatenate([block.line for block in blocks])))


def _blocks(stream: IO[bytes], name: str) -> Iterator[tuple[list[bytes], np.ndarray]]:
    """The lines that are not blank, a block at a time, and their numbers."""
    first = 1
    while block := stream.read(BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES + 1):
        lines = block.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n").split(b"\n")
        if len(lines[-1]) > MAX_LINE_BYTES:
            raise UserError(
                f"{name}, line {first + len(lines) - 1}: over {MAX_LINE_BYTES:,} bytes, the limit. "
                "Save the file with one JSON object a line."
            )
        if filled := [at for at, line in enumerate(lines) if line and not line.isspace()]:
            yield [lines[at] for at in filled], first + np.array(filled)
        first += len(lines)


def _schema(line: bytes, where: str) -> pa.Schema:
    """The keys of user, item and time, with the types that they have in the first record."""
    try:
        record = json.loads(line.decode())
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError(
            f"{where} is no JSON object; it starts with {line[:30]!r}. "
            "Save the file in UTF-8, with one object a line."
        )
    keys = list(record)
    if (columns := event_columns(keys, where)) is None:
        raise UserError(
            f"{where} lacks user_id, business_id or date; it has {', '.join(keys)[:80]}. "
            "Pass Yelp's review file, or name the keys user, item and time."
        )
    wanted = (keys[place] for place in columns.values())
    return pa.schema((key, TYPES.get(type(record[key]), pa.string())) for key in wanted)


def _parse(lines: list[bytes], numbers: np.ndarray, schema: pa.Schema, name: str) -> Table:
    if (table := _records(lines, schema)) is None:
        bad = bisect.bisect(
            range(len(lines)), False, key=lambda at: _records(lines[: at + 1], schema) is None
        )
        raise UserError(
            f"{name}, line {numbers[bad]}: {lines[bad][:60]!r} is not one JSON object in UTF-8, "
            f"with {', '.join(schema.names)} as in the first line. Mend or remove it, or get a "
            "whole copy of the file."
        )
    columns = (column.cast(pa.string()) for column in table.columns)
    return Table(name, dict(zip(COLUMN_NAMES, columns, strict=True)), numbers)


def _records(lines: list[bytes], schema: pa.Schema) -> pa.Table | None:
    """None unless every line is one record that has all of the schema's keys."""
    text = b"\n".join(lines)
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(text),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    whole = table.num_rows == len(lines) and not any(column.null_count for column in table.columns)
    return table if whole else None
