"""A run's table of epochs, by column, and its text in `epochs.csv`."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsim.pages.table import FORMULA_STARTS

EpochTable = dict[str, np.ndarray]  # NaN where a measure was not yet, or no longer, asked for

WHOLE_NUMBERS = ("epoch", "passes")
# A column's name starts with its group's, which is the user's text. This mark before it keeps a
# spreadsheet from running it as a formula.
TEXT_MARK = "'"


def length(table: EpochTable) -> int:
    return len(table.get("epoch", ()))


def joined(tables: Sequence[EpochTable]) -> EpochTable:
    """One table under another, with the columns of all."""
    names = dict.fromkeys(name for table in tables for name in table)
    return {
        name: np.concatenate([t.get(name, np.full(length(t), np.nan)) for t in tables if length(t)])
        for name in names
    }


def as_csv(table: EpochTable, first_row: int = 0) -> bytes:
    """The rows from `first_row` on, with the header before row 0. NaN is an empty cell."""
    rows = zip(*(column[first_row:].tolist() for column in table.values()), strict=True)
    body = "".join(",".join(map(repr, row)) + "\n" for row in rows).replace("nan", "")
    return (body if first_row else _header(table) + body).encode()


def from_csv(content: bytes) -> EpochTable:
    """Raises ValueError if the text is no table of numbers."""
    header, *rows = list(csv.reader(io.StringIO(content.decode()))) or [[]]
    if not rows:
        return {}
    columns = np.array([[cell or "nan" for cell in row] for row in rows], float).T.copy()
    return {
        name.removeprefix(TEXT_MARK): column.astype(int) if name in WHOLE_NUMBERS else column
        for name, column in zip(header, columns, strict=True)
    }


def _header(table: EpochTable) -> str:
    names = (TEXT_MARK * name.startswith((*FORMULA_STARTS, TEXT_MARK)) + name for name in table)
    # Some spreadsheets cut at a semicolon too, and would see a new cell after it.
    quoting: Any = csv.QUOTE_ALL if ";" in "".join(table) else csv.QUOTE_MINIMAL
    csv.writer(line := io.StringIO(), lineterminator="\n", quoting=quoting).writerow(names)
    return line.getvalue()
