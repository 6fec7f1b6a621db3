"""Parses delimited text into columns: MovieLens's own files, or a CSV with a header."""

import csv
import dataclasses
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxsim.errors import UserError

# The second set of names counts only where none of the first is there.
COLUMN_NAMES: dict[str, list[tuple[str, ...]]] = {
    "user": [("user", "userid")],
    "item": [("item", "itemid", "movieid"), ("businessid",)],
    "time": [("time", "timestamp"), ("date",)],
}
HEADER_SEARCH_LINES = 20

# A line's fields, and where it is -> the place of each wanted column, or None if it is no header
HeaderReader = Callable[[Sequence[str], str], dict[str, int] | None]


@dataclasses.dataclass(frozen=True)
class Table:
    """Values are text, so that `007` and `NA` stay as they are."""

    name: str  # the file's, for messages
    columns: dict[str, pa.ChunkedArray]
    line: np.ndarray  # int[rows]: each row's line in the file

    def cleaned(self, required: Sequence[str]) -> "Table":
        """Without outer spaces and empty rows. Every other row must have the `required` values."""
        columns = {key: pc.utf8_trim_whitespace(column) for key, column in self.columns.items()}
        missing = {key: pc.equal(column, "").to_numpy() for key, column in columns.items()}
        filled = ~np.all(list(missing.values()), axis=0)
        for key in required:
            for line in self.line[filled & missing[key]][:1]:
                raise UserError(
                    f"{self.name}, line {line}: no {key}. Fill it in or remove the line."
                )
        columns = {key: column.filter(filled) for key, column in columns.items()}
        return Table(self.name, columns, self.line[filled])


@dataclasses.dataclass(frozen=True)
class Layout:
    delimiter: str
    fields: int
    columns: dict[str, int]  # where each wanted column is
    header_lines: int = 0


def plain_name(field: str) -> str:
    return re.sub(r"[\s_]", "", field).lower()


def find_column(role: str, fields: Sequence[str]) -> list[int]:
    """The places of the `fields` that are named like a column of user, item or time."""
    plain = [plain_name(field) for field in fields]
    found = ([at for at, field in enumerate(plain) if field in tier] for tier in COLUMN_NAMES[role])
    return next(filter(None, found), [])


def parse_table(
    content: bytes, name: str, known: Mapping[str, Layout], read_header: HeaderReader, example: str
) -> Table:
    """A file whose name is not among the `known` needs a header, such as `example`."""
    if not content.strip():
        raise UserError(f"{name} is empty. Pass a file that has rows.")
    try:
        start = content.decode("utf-8-sig")[: 2**16]
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not UTF-8 text ({error}). Save it as a CSV in UTF-8.") from None
    layout = known.get(PurePath(name).name.lower().removesuffix(".gz"))
    if layout := layout or _layout_from_header(start, name, read_header):
        return _read_columns(content, layout, name)
    raise UserError(
        f"{name} has no header like {example}; it starts with {start[:30]!r}. Save it as a CSV in "
        "UTF-8 with such a first line. MovieLens's own files must keep their names."
    )


def _layout_from_header(start: str, name: str, read_header: HeaderReader) -> Layout | None:
    lines = re.split(r"\r\n|\r|\n", start)[:HEADER_SEARCH_LINES]
    for (number, line), delimiter in itertools.product(enumerate(lines, 1), ",;\t|"):
        fields = next(csv.reader([line], delimiter=delimiter), [])
        if columns := read_header(fields, f"{name}, line {number}"):
            return Layout(delimiter, len(fields), columns, number)
    return None


def _read_columns(content: bytes, layout: Layout, name: str) -> Table:
    blank, malformed = [], []

    def on_wrong_length(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(layout.delimiter + " \t"):
            malformed.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    names = [str(place) for place in range(layout.fields)]
    wanted = {column: names[place] for column, place in layout.columns.items()}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            # With threads, a bad row would have no number.
            pyarrow.csv.ReadOptions(
                use_threads=False, skip_rows=layout.header_lines, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                ignore_empty_lines=False,
                invalid_row_handler=on_wrong_length,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(wanted.values()),
                column_types=dict.fromkeys(names, pa.string()),
            ),
        )
    except pa.ArrowInvalid as error:
        if malformed:
            raise UserError(
                f"{name}, line {malformed[0].number}: {malformed[0].text[:60]!r} has too "
                f"{'few' if malformed[0].actual_columns < layout.fields else 'many'} fields. "
                "Mend or remove the line, or get a whole copy of the file."
            ) from error
        raise UserError(f"Cannot read {name} ({error}). Save it as a CSV in UTF-8.") from error

    breaks = content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    last_line = breaks + (content[-1] not in b"\r\n")
    line = np.setdiff1d(np.arange(layout.header_lines, last_line) + 1, blank, assume_unique=True)
    # The parser lets an unclosed quote swallow the rows after it.
    if len(line) != table.num_rows:
        raise UserError(
            f"{name} has a quoted value that runs over a line break, or a quote that is never "
            "closed. Save it with one row a line."
        )
    return Table(name, {column: table[place] for column, place in wanted.items()}, line)
