"""Finds the delimiter and the header of delimited text."""

import collections
import csv
import dataclasses
import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxsim.data.tables import limits
from jaxsim.data.tables.table import SAMPLE_ROWS, IsHeader
from jaxsim.data.tables.text import Text
from jaxsim.errors import UserError

DELIMITERS = {"::": "::", "\t": "tabs", ",": "commas", ";": "semicolons", "|": "|", " ": "spaces"}
STAND_IN = "\x1f"  # for ::, as the parsers take one character


class Record(NamedTuple):
    last_line: int
    fields: list[str]


@dataclasses.dataclass(frozen=True)
class Layout:
    delimiter: str
    fields: Sequence[str]  # all empty where there is no header
    header_lines: int = 0  # with any title

    def for_parser(self, text: str) -> tuple[str, str]:
        """The text and its delimiter."""
        if len(self.delimiter) == 1:
            return text, self.delimiter
        return text.replace(self.delimiter, STAND_IN), STAND_IN

    def first_records(self, text: Text) -> list[Record]:
        """Those after the header that are not empty."""
        lines = text.start.split("\n", SAMPLE_ROWS + self.header_lines)[:-1]
        start, delimiter = self.for_parser("\n".join(lines[self.header_lines :]))
        csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAXIMA["characters in a line"]))
        reader = csv.reader((f"{line}\n" for line in start.split("\n")), delimiter=delimiter)
        records = (Record(reader.line_num, [field.strip() for field in row]) for row in reader)
        return [record for record in records if any(record.fields)]


def find_layout(text: Text, is_header: IsHeader) -> Layout:
    splits = {delimiter: Layout(delimiter, ()).first_records(text) for delimiter in DELIMITERS}
    headers = [
        (delimiter, records[:at], record, records[at + 1 : at + 2])
        for delimiter, records in splits.items()
        for at, record in enumerate(records[:1] if delimiter == " " else records)
        if len(record.fields) > 1 and is_header(record.fields)
    ]
    # A title may read like a header, but is not as wide as the row after it.
    fitting = [own for own in headers if all(len(r.fields) == len(own[2].fields) for r in own[3])]
    for delimiter, above, record, below in (fitting + headers)[:1]:
        _check_title(above, below, text.name)
        return Layout(delimiter, record.fields, record.last_line)

    # No names that we know: take the delimiter that gives the most rows of one width.
    def fit(delimiter: str) -> tuple[bool, bool, int, int]:
        widths = collections.Counter(len(record.fields) for record in splits[delimiter])
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        return width > 1, delimiter != " ", count, width

    width = fit(delimiter := max(splits, key=fit))[-1]
    rows = [record for record in splits[delimiter] if len(record.fields) == width]
    if not rows:
        raise UserError(f"{text.name} starts with {SAMPLE_ROWS} empty rows. Remove them.")
    shapes = [_shape(record) for record in rows]
    if not any(shapes[0]) and any(map(all, zip(*shapes[1:], strict=True))):  # words over numbers
        return Layout(delimiter, rows[0].fields, rows[0].last_line)
    return Layout(delimiter, [""] * width)


def _check_title(above: list[Record], below: list[Record], name: str) -> None:
    """Sorting a sheet can move its header down, and the rows above it are no title."""
    for record in above if below else ():
        if _shape(record) == _shape(below[0]) and any(_shape(record)) and all(record.fields):
            raise UserError(
                f"{name}, line {record.last_line}: a row stands above the header. "
                "Move the header to the top."
            )


def _shape(record: Record) -> list[bool]:
    """Which fields start as numbers and dates do."""
    return [bool(re.match(r"[-+.]?\d", field)) for field in record.fields]
