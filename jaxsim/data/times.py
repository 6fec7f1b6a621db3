"""Turns a column of text into times."""

import bisect

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxsim.errors import UserError

ROUNDED_TIME = r"^\d(\.\d{1,5})?E\+\d+$"  # 1.5463E+12
TIME_TYPES = (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))


def parse_times(text: pa.ChunkedArray, line: np.ndarray, name: str) -> np.ndarray:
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


def _cast(text: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _fails(text: pa.ChunkedArray, kind: pa.DataType) -> bool:
    return _cast(text, kind) is None
