"""From lists of values to the runs of a sweep."""

import dataclasses
import itertools
import math
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from jaxsim.config.declarations import check_settings, declarations, switched_off
from jaxsim.config.settings import Settings
from jaxsim.errors import UserError
from jaxsim.setting import Scope
from jaxsim.setting_types import (
    COMPONENT,
    MEASURES,
    NAMES,
    PATH,
    PER_GROUP,
    PER_SEGMENT,
    TEXT,
    SettingType,
    as_text,
    name_of,
)

MAX_RUNS = 10_000
ALWAYS_LABELLED = ("mechanism", "model", "seed")


@dataclasses.dataclass(frozen=True)
class Point:
    given: dict[str, Any]  # one run's settings
    labels: dict[str, Any]  # what tells it from the others, as JSON values
    # Settings that its reruns for the robustness table keep. With None it gets no reruns.
    kept_in_reruns: tuple[str, ...] | None = ()


def expand(grid: Mapping[str, Any]) -> list[Point]:
    """Every combination. A setting goes only to the runs in which it has an effect."""
    if grid.get("seeds") is not None and grid.get("seed") is not None:
        raise UserError("Give --seeds or --seed, not both.")
    named = {"seed" if name == "seeds" else name: v for name, v in grid.items() if v is not None}
    check_settings(Scope.RUN, dict.fromkeys(named))
    defaults = {name: getattr(Settings, name) for name in ALWAYS_LABELLED}
    axes = {name: values_of(name, value) for name, value in (defaults | named).items()}
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise UserError(f"That is {count:,} runs, past the limit of {MAX_RUNS:,}. Sweep less.")

    combinations = [dict(zip(axes, one, strict=True)) for one in itertools.product(*axes.values())]
    unused = [_unused({name: axes[name][one[name]] for name in axes}) for one in combinations]
    # A setting that has an effect in no run stays in, so that it is refused as in a single run.
    for_none = set.intersection(*unused)
    shown = [name for name in axes if name in ALWAYS_LABELLED or len(axes[name]) > 1]
    points = {}
    for labels, idle in zip(combinations, unused, strict=True):
        kept = [name for name in axes if name not in idle - for_none]
        given = {name: axes[name][labels[name]] for name in kept}
        labels = {name: labels[name] for name in shown if name in kept}
        points[repr(labels)] = Point(given, labels)
    return list(points.values())


def command_line(words: list[str], data: str | None, grid: Mapping[str, Any]) -> str:
    """The command for `grid`. What only Python can give stands as a word in capitals."""
    flags = [f"--data={data or 'YOUR_LOG'}"]
    for name, value in grid.items():
        if value is not None:
            values = values_of("seed" if name == "seeds" else name, value)
            texts = [_flag_text(label, one) for label, one in values.items()]
            flags.append(f"--{name}={','.join(texts)}")
    return shlex.join(["jaxsim", *words, *flags])


def _flag_text(label: Any, value: Any) -> str:
    if isinstance(value, str | int | float) or (
        isinstance(value, tuple) and label == as_text(value)
    ):
        return as_text(value)
    return f"MODULE:{label}"


def values_of(name: str, value: Any) -> dict[Any, Any]:
    """The checked values that a sweep gives this setting, by their labels."""
    setting_type = declarations()[name].type
    if setting_type is COMPONENT and isinstance(value, Mapping):
        found = {str(label): component for label, component in value.items()}
    else:
        found = {}
        for one in _listed(setting_type, value):
            one = check_settings(Scope.RUN, {name: one}).get(name, declarations()[name].default)
            label = name_of(one) if setting_type in (COMPONENT, MEASURES) else one
            label = as_text(label) if isinstance(label, tuple) else label
            if (
                label in found
                and setting_type is COMPONENT
                and found[label] is not one
                and label != one
            ):
                raise UserError(f"Two values of {name} are called {label}. Name them in a dict.")
            found[label] = one
    if not found:
        raise UserError(f"--{name} has no value. Give it one, or leave it out.")
    return found


def _listed(setting_type: SettingType, value: Any) -> list[Any]:
    if setting_type is MEASURES:  # Every run gets all of them.
        return [value]
    if isinstance(value, str):
        return (
            [value] if setting_type in (PATH, TEXT) else [word.strip() for word in value.split(",")]
        )
    if not isinstance(value, Iterable):
        return [value]
    values = list(value)
    # One population is itself a list of numbers, and one choice of columns a list of names.
    if setting_type in (PER_GROUP, PER_SEGMENT) and not any(
        isinstance(one, Iterable) for one in values
    ):
        return [values]
    return (
        [values]
        if setting_type is NAMES and all(isinstance(one, str) for one in values)
        else values
    )


def _unused(given: dict[str, Any]) -> set[str]:
    """Those of one run's settings that its switches, its model or its policy would ignore."""
    from jaxsim.config.registry import flags_without_effect  # A report needs this module, no JAX.

    checked = check_settings(Scope.RUN, given)
    return {*switched_off(checked), *flags_without_effect(Settings.of(**checked))}
