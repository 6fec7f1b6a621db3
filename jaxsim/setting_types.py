"""The types of settings: how a flag's text or a Python value is checked, and shown as text."""

import dataclasses
import datetime
import difflib
import functools
import numbers
import os
from collections.abc import Callable, Iterable
from typing import Any

from jaxsim.errors import UserError
from jaxsim.limits import MAX_GROUPS, MAX_SEGMENTS


@dataclasses.dataclass(frozen=True)
class SettingType:
    expected: str  # in words, for help and error messages
    cast: Callable[[Any], Any]  # It raises ValueError or TypeError for a value that is not valid.
    numeric: bool = False


def _checked(value: Any, valid: bool) -> Any:
    if not valid:
        raise ValueError(value)
    return value


def whole(low: int, high: int = 2**31 - 1) -> SettingType:
    def cast(value: Any) -> int:
        number = int(_checked(value, isinstance(value, str | numbers.Integral)))
        return _checked(number, low <= number <= high)

    return SettingType(f"a whole number from {low:,} to {high:,}", cast, numeric=True)


def real(low: float, high: float) -> SettingType:
    def cast(value: Any) -> float:
        return _checked(float(value), low <= float(value) <= high)

    return SettingType(f"a number from {low:g} to {high:g}", cast, numeric=True)


def one_of(choices: Iterable[str]) -> SettingType:
    return SettingType(
        f"one of {', '.join(choices)}", lambda value: _checked(value, value in choices)
    )


def or_word(numbers: SettingType, word: str) -> SettingType:
    def cast(value: Any) -> Any:
        return word if isinstance(value, str) and value == word else numbers.cast(value)

    return SettingType(f"{numbers.expected}, or {word}", cast, numeric=True)


def _numbers(low: float, most: int, value: Any) -> tuple[float, ...]:
    parts = value.split("/") if isinstance(value, str) else value
    parts = [parts] if isinstance(parts, numbers.Real) else list(parts)
    return tuple(map(real(low, 1e9).cast, _checked(parts, 1 <= len(parts) <= most)))


def _names(value: Any) -> tuple[str, ...]:
    parts = value.split("/") if isinstance(value, str) else value
    names = tuple(sorted(set(map(_name, parts))))
    return _checked(names, bool(names))


def _name(value: Any) -> str:
    name = str.strip(value).lower()
    return _checked(name, bool(name))


def _switch(value: Any) -> bool:
    word = str(value).lower()
    return _checked(word, word in ("true", "1", "false", "0")) in ("true", "1")


def _split(value: Any) -> str:
    """A date becomes ISO text in UTC, which is also the zone of one that names none."""
    if value in ("last", "visit"):
        return value
    moment = datetime.datetime.fromisoformat(str(value))
    if moment.tzinfo is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment.isoformat().removesuffix("T00:00:00")


def _measures(value: Any) -> Any:
    """Text with + between the measures, or a tuple if some are objects."""
    measures = tuple(value) if isinstance(value, list | tuple) else (value,)
    if all(isinstance(measure, str) for measure in measures):
        return "+".join(measures).replace(",", "+")
    return measures


NAME = SettingType("a column's name", _name)
NAMES = SettingType("names with / between, as in age/sex", _names)
PATH = SettingType("a path", os.fspath)
TEXT = SettingType("text", lambda value: str(_checked(value, isinstance(value, str | int))))
PER_GROUP = SettingType(
    f"up to {MAX_GROUPS} numbers from 0 to 1e9 with / between, as in 0/1/10",
    functools.partial(_numbers, 0, MAX_GROUPS),
    numeric=True,
)
PER_SEGMENT = SettingType(
    "numbers with / between", functools.partial(_numbers, -1e9, MAX_SEGMENTS), numeric=True
)
SPLIT = SettingType("last, visit, or a date such as 2024-03-01 or 2024-03-01T12:00", _split)
SWITCH = SettingType("true or false", _switch)
# The registry looks these up.
COMPONENT = SettingType("a name, or module:name", lambda value: value)
MEASURES = SettingType("names, with + between several", _measures)


def cast(name: str, setting_type: SettingType, value: Any) -> Any:
    try:
        return None if value is None else setting_type.cast(value)
    except (TypeError, ValueError):
        given = (
            "a table, which only jaxsim.load takes" if hasattr(value, "columns") else repr(value)
        )
        raise UserError(f"--{name} must be {setting_type.expected}, not {given}.") from None


def as_text(value: Any) -> str:
    """A setting's value as it is written in a flag."""
    if isinstance(value, tuple | list):
        return "/".join(map(as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def name_of(component: Any) -> str:
    """What results call a component that was given as text, as an object or as a list of them."""
    if isinstance(component, str):
        return component
    if isinstance(component, list | tuple):
        return "+".join(map(name_of, component)) or "none"
    if isinstance(component, functools.partial):
        return name_of(component.func)
    return getattr(component, "__name__", type(component).__name__)


def suggest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
