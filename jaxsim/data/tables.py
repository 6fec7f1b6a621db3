"""Parses a table of events: MovieLens's own files, or a CSV with a header."""

import bisect
import csv
import dataclasses
import itertools
import re
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxsim.data.log import Rows
from jaxsim.errors import UserError

COLUMN_NAMES = {
    "user": ("user", "userid"),
    "item": ("item", "itemid", "movieid"),
    "time": ("time", "timestamp"),
}
HEADER_SEARCH_LINES = 20
ROUNDED_TIME = r"^\d(\.\d{1,5})?E\+\d+$"  # 1.5463E+12
TIME_TYPES = (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))


@dataclasses.dataclass(frozen=True)
class Layout:
    delimiter: str
    fields: int
    columns: tuple[int, ...]  # where user, item and time are
    header_lines: int = 0


MOVIELENS_LAYOUTS = {
    "u.data": Layout("\t", 4, (0, 1, 3)),
    "ratings.dat": Layout(":", 7, (0, 2, 6)),  # The parser reads `::` as an empty field.
}


def parse_table(content: bytes, name: str) -> Rows:
    """The events in `content`. `name` is the file's, for its layout and for messages."""
    if not content.strip():
        raise UserError(f"{name} is empty. Pass a file of events.")
    try:
        start = content.decode("utf-8-sig")[: 2**16]
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not UTF-8 text ({error}). Save it as a CSV in UTF-8.") from None
    layout = MOVIELENS_LAYOUTS.get(PurePath(name).name.lower().removesuffix(".gz"))
    layout = layout or _layout_from_header(start, name)
    columns, line = _read_columns(content, layout, name)

    missing = np.stack([pc.equal(column, "").to_numpy(zero_copy_only=False) for column in columns])
    filled = ~missing.all(axis=0)
    if not filled.any():
        raise UserError(f"{name} has no events below its header. Pass a file of events.")
    if (incomplete := filled & missing.any(axis=0)).any():
        row = incomplete.argmax()
        absent = list(COLUMN_NAMES)[missing[:, row].argmax()]
        raise UserError(f"{name}, line {line[row]}: no {absent}. Fill it in or remove the line.")

    user, item, time = (column.filter(filled) for column in columns)
    user, item = user.dictionary_encode(), item.dictionary_encode()
    return Rows(
        user=user.indices.to_numpy(),
        item=item.indices.to_numpy(),
        time=_parse_times(time, line[filled], name),
        user_ids=user.dictionary.to_numpy(zero_copy_only=False),
        item_ids=item.dictionary.to_numpy(zero_copy_only=False),
    )


def _layout_from_header(start: str, name: str) -> Layout:
    lines = re.split(r"\r\n|\r|\n", start)[:HEADER_SEARCH_LINES]
    for (number, line), delimiter in itertools.product(enumerate(lines, 1), ",;\t|"):
        fields = next(csv.reader([line], delimiter=delimiter), [])
        fields = [re.sub(r"[\s_]", "", field).lower() for field in fields]
        matches = [
            [place for place, field in enumerate(fields) if field in names]
            for names in COLUMN_NAMES.values()
        ]
        if all(matches):
            if any(len(places) > 1 for places in matches):
                raise UserError(
                    f"{name}, line {number}: two columns could be the same one of user, item and "
                    "time. Rename the one that is not."
                )
            return Layout(delimiter, len(fields), tuple(place for (place,) in matches), number)
    raise UserError(
        f"{name} has no header that names user, item and time; it starts with {start[:30]!r}. "
        "Save it as a CSV in UTF-8 whose first line is user,item,time. MovieLens's own files "
        "must keep their names."
    )


def _read_columns(content: bytes, layout: Layout, name: str) -> tuple[list[pa.Array], np.ndarray]:
    """User, item and time as text, so that `007` and `NA` stay as they are, and each row's line."""
    blank, malformed = [], []

    def on_wrong_length(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(layout.delimiter + " \t"):
            malformed.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    names = [str(place) for place in range(layout.fields)]
    wanted = [names[place] for place in layout.columns]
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
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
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
            "closed. Save it with one event a line."
        )
    return [pc.utf8_trim_whitespace(table[column]).combine_chunks() for column in wanted], line


def _parse_times(text: pa.Array, line: np.ndarray, name: str) -> np.ndarray:
    """Times in 64 bits: 32 would merge seconds, and overflow on milliseconds."""

    def refuse(row: int, reason: str) -> UserError:
        return UserError(f"{name}, line {line[row]}: the time {text[row].as_py()!r} {reason}")

    for kind in TIME_TYPES:
        if (times := _cast(text, kind)) is not None:
            break
    else:
        readable = (
            bisect.bisect(range(len(text)), False, key=lambda row: _fails(text[: row + 1], kind))
            for kind in TIME_TYPES
        )
        raise refuse(max(readable), "is unreadable. Write all as numbers, or all as ISO dates.")
    if pa.types.is_timestamp(kind):
        return times.cast(pa.int64()).to_numpy() / 1e6
    if pa.types.is_floating(kind):
        if (row := pc.index(pc.is_finite(times), False).as_py()) >= 0:
            raise refuse(row, "is not a finite number. Mend or remove the line.")
        if (row := pc.index(pc.match_substring_regex(text, ROUNDED_TIME), True).as_py()) >= 0:
            raise refuse(row, "was rounded by a spreadsheet. Export the times with every digit.")
    return times.to_numpy()


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _fails(text: pa.Array, kind: pa.DataType) -> bool:
    return _cast(text, kind) is None
