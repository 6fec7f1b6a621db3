"""Keeps the rows of a log that meet the conditions of `--where`, and counts the others."""

import dataclasses
import datetime
import operator
import re
import shlex
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxsim.data import columns, conditions, dates
from jaxsim.data.conditions import Condition
from jaxsim.data.numbers import plain_numbers
from jaxsim.data.tables.table import Block, Places, Table, as_text
from jaxsim.data.times import Times
from jaxsim.errors import UserError

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SWITCHES = {"1": ("true", "True", "TRUE"), "0": ("false", "False", "FALSE")}
MOST_DECIMALS = 18


class Where:
    """The conditions on one table. `roles` has the places of its user, item and time columns."""

    def __init__(self, table: Table, roles: Places, hints: columns.Hints) -> None:
        self._table, self._roles, self._time_format = table, roles, hints.time_format
        parsed = [] if hints.where is None else conditions.parse(hints.where)
        self._places = {
            condition: columns.place_of(table, roles, condition.column, "--where")
            for condition in parsed
        }
        self.dropped = {condition.text: 0 for condition in parsed}
        self._last_dropped = ""

    @property
    def places(self) -> Places:
        """The columns that a block must have for `keep`."""
        return {self._table.label(place): place for place in self._places.values()}

    def on(self, place: int) -> list[Condition]:
        return [condition for condition, at in self._places.items() if at == place]

    def flag_with(self, place: int, test: str) -> str:
        """Returns the flag, as it is typed in a shell, with one more condition on this column."""
        name = re.sub(r":(token|float)$", "", self._table.fields[place])
        is_unique = columns.named(self._table.fields, "", name) == [place]
        is_plain = re.fullmatch(r"[\w .-]+", name) and is_unique
        added = f"{name if is_plain else place + 1}{test}"
        return "--where=" + shlex.quote(",".join([added, *self.dropped]))

    def keep(self, block: Block) -> Block:
        """Applies the conditions from left to right, so each sees only what the last one kept."""
        for condition, place in self._places.items():
            if not len(block):
                break
            values = text_of(block, self._table.label(place))
            met = self._meets(condition, place, block, values)
            if not met.all():
                self.dropped[condition.text] += len(met) - int(np.count_nonzero(met))
                value = values[int(met.argmin())].as_py()[:60]
                self._last_dropped = f"{condition.text!r} drops a row that has {value!r}"
                block = block.keep(met)
        return block

    def none_kept(self) -> UserError:
        return UserError(
            f"--where keeps none of the {sum(self.dropped.values()):,} rows of {self._table.name}. "
            f"For example, {self._last_dropped}. Change the conditions."
        )

    def _meets(self, condition: Condition, at: int, block: Block, values: pa.Array) -> np.ndarray:
        if condition.bound is None:
            if not condition.values:
                return np.ones(len(block), bool)
            is_id = at in (self._roles["user"], self._roles["item"])
            listed = is_in(values, condition.values if is_id else spellings(condition.values))
            return listed if condition.sign == "=" else ~listed
        # An empty cell is neither above nor below anything.
        met = pc.binary_length(values).to_numpy() > 0
        if not met.all():
            block, values = block.keep(met), values.filter(met)
        if not len(block):
            return met
        if isinstance(condition.bound, datetime.datetime):
            numbers = self._seconds(block, at, condition)
            met[met] = ORDERS[condition.sign](numbers, condition.bound.timestamp())
        else:
            met[met] = ORDERS[condition.sign](self._numbers(block, at, values), condition.bound)
        return met

    def _numbers(self, block: Block, place: int, values: pa.Array) -> np.ndarray:
        if (whole := dates.cast(values, pa.int64())) is not None:
            return whole.to_numpy()
        # Ratings and the like have few distinct values, and each is looked at only once.
        encoded = values.dictionary_encode()
        numbers = plain_numbers(encoded.dictionary)[encoded.indices.to_numpy()]
        if np.isnan(numbers[row := int(np.isnan(numbers).argmax())]):
            value = values[row].as_py()[:60]
            raise block.error(
                row,
                f"{value!r} in {self._table.label(place)} is not plainly a number, so --where "
                "cannot compare it with one. Compare dates with a date, such as 2024-01-25, or "
                f"drop such rows first: {self.flag_with(place, unlike(value))}",
            )
        return numbers

    def _seconds(self, block: Block, place: int, condition: Condition) -> np.ndarray:
        label, is_time = self._table.label(place), place == self._roles.get("time")
        times = Times(self._table.name, self._time_format if is_time else None)
        column = block.columns["time" if is_time else label]
        times.add(dataclasses.replace(block, columns={"time": column}))
        numbers, per_second, _ = times.finish()
        if per_second is None:
            raise UserError(
                f"{self._table.name}: {label} holds neither dates nor Unix times, so "
                f"{condition.text!r} cannot be tested. Compare it with a number."
            )
        return numbers / per_second


def text_of(block: Block, key: str) -> pa.Array:
    return as_text(block.columns[key], f"{block.where} {block.number[0]}: {key}")


def is_in(values: pa.Array, listed: Iterable[str]) -> np.ndarray:
    return pc.is_in(values, pa.array(listed, pa.string())).to_numpy(zero_copy_only=False)


def unlike(value: str) -> str:
    """Returns the end of a condition that drops the rows with this value."""
    is_plain = not re.search(r"""[,|=<>"']""", value)
    return f"!={value}" if is_plain else '!="{}"'.format(value.replace('"', '""'))


def spellings(values: Iterable[str]) -> set[str]:
    """Returns the values in each way that programs write them: 1 is also 1.0, 1,00 and True."""
    found = set()
    for value in values:
        found.add(value)
        value = {"true": "1", "false": "0"}.get(value.lower(), value)
        if number := re.fullmatch(r"(-?\d+)(?:\.(\d*?)0*)?", value):
            whole, decimals = number[1], number[2] or ""
            found |= set() if decimals else {whole, *SWITCHES.get(whole, ())}
            for count in range(len(decimals) or 1, MOST_DECIMALS + 1):
                marks = "." if count == 3 else ".,"  # 1,000 may be a thousand.
                found |= {whole + mark + decimals.ljust(count, "0") for mark in marks}
    return found
