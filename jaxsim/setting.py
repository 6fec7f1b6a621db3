"""How a setting is declared: once, as a dataclass field that carries its type and its roles."""

import dataclasses
import enum
from collections.abc import Callable, Mapping
from typing import Any

from jaxsim.setting_types import SettingType


class Scope(enum.IntEnum):
    """What a setting acts on. A command takes the settings of one scope and of those before it."""

    LOG = 0  # how a log is read and filtered
    DATA = 1  # what is held out of it
    MODEL = 2  # a field of the recommender
    TRAIN = 3  # any other setting of a single fit
    POLICY = 4  # a field of the policy
    LEVER = 5  # a field of a built-in lever
    RUN = 6  # any other setting of a simulation


@dataclasses.dataclass(frozen=True)
class Setting:
    """A flag of the commands, which is also a keyword of the library."""

    type: SettingType
    meaning: str  # for --help
    scope: Scope = Scope.RUN
    default: Any = None
    # Values that other settings get when this one is given, unless they are given too.
    implies: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    implies_when: Callable[[Any], bool] = lambda value: True
    # A flag without which this one has no effect. It is then refused, and in no run's identity.
    needs: str | None = None

    # False if the results do not depend on it, or only through the data's hash or other settings.
    identifies: bool = True
    # True if a run folder notes it although it does not identify the run.
    recorded: bool = False
    # The value that a stored run has if it lacks this setting. A folder's name leaves it out, so
    # a release can add a setting, with this as its behaviour until then, and rename no folder.
    if_absent: Any = None
    # True if runs that differ only in it have the same users and groups, so a report can pair them.
    paired: bool = False
    # True if an epoch takes about as long whatever its value, so a sweep needs one trial for all.
    same_cost: bool = False


def setting(
    default: Any, type: SettingType, meaning: str, *, static: bool = False, **roles: Any
) -> Any:
    """Declares a dataclass field that is also a flag, under the field's name.

    Args:
        static: for a component's field that decides shapes or code. The others are traced, so
            runs that differ in them share a compilation.
        **roles: the other fields of `Setting`.
    """
    declared = Setting(type, meaning, default=default, **roles)
    metadata = {"pytree_node": not static, "setting": declared, "type": type}
    return dataclasses.field(default=default, metadata=metadata)


def bounded(default: Any, type: SettingType) -> Any:
    """Declares a component's traced field that has a range, but no flag."""
    return dataclasses.field(default=default, metadata={"type": type})


def settings_declared_by(dataclass: type) -> dict[str, Setting]:
    return _declared_by(dataclass, "setting")


def types_declared_by(dataclass: type) -> dict[str, SettingType]:
    """Of the fields that are flags, and of those that are only `bounded`."""
    return _declared_by(dataclass, "type")


def _declared_by(dataclass: type, key: str) -> dict[str, Any]:
    """By name. A subclass that only changes a default keeps its base's declaration."""
    return {
        name: field.metadata[key]
        for base in reversed(dataclass.__mro__)
        for name, field in vars(base).get("__dataclass_fields__", {}).items()
        if key in field.metadata
    }
