"""Finds the columns that `--event_columns` names, and tells whether each holds numbers or text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from jaxsim.data import columns
from jaxsim.data.log import AS_TEXT
from jaxsim.data.numbers import THOUSANDS, column_numbers, matches
from jaxsim.data.tables.table import Places, Table
from jaxsim.errors import UserError

GAP = r"^(|na|n/a|#n/a|nan|null|none|<na>|\\n|-|\?)$"  # how programs write a missing number
CODE = r"^(0\d+|\d{16,})$"  # As a number, it would lose its zeros or its last digits.


def kept_places(table: Table, roles: Places, wanted: Sequence[str]) -> dict[str, int]:
    """Returns the place of each wanted column, by its name in `Log.columns`."""
    names = (name.removesuffix(AS_TEXT) for name in wanted)
    places = {name: columns.place_of(table, roles, name, "--event_columns") for name in names}
    for name, place in places.items():
        if name in (*columns.NAMES, columns.CLOCK) or place in roles.values():
            raise UserError(
                f"--event_columns cannot keep {name!r}, as a log has its user, item and time "
                "already. Leave it out, or if it is another column, give its number from 1."
            )
    return places


def typed(where: str, name: str, value: np.ndarray, texts: pa.Array, as_text: bool) -> np.ndarray:
    """Returns a column as float64 with NaN for a gap, or else as text with "".

    Args:
        where: the table's name, for a message.
        value: int[N], each row's index into the column's distinct `texts`.
        as_text: whether even numbers stay text.
    """
    numbers, is_gap = column_numbers(texts), matches(texts, GAP)
    for number, word in enumerate(("false", "true")):
        numbers[matches(texts, f"^{word}$")] = number
    rows = np.bincount(value, minlength=len(texts))
    numeric_rows = rows[~np.isnan(numbers) | matches(texts, THOUSANDS)].sum()
    if as_text or matches(texts, CODE).any() or 2 * numeric_rows < rows[~is_gap].sum():
        return texts.to_numpy(zero_copy_only=False)[value]
    if len(unclear := np.flatnonzero(np.isnan(numbers) & ~is_gap)):
        raise UserError(
            f"{where}: {name} holds numbers, but {texts[unclear[0]].as_py()[:60]!r} is not plainly "
            f"one (rows like it: {rows[unclear].sum():,}). Write it as in 1250 or 1.25, drop such "
            f"rows with --where, or keep the column as text with --event_columns={name}{AS_TEXT}."
        )
    return numbers[value]
