"""Gathers the declarations of all settings, and checks given values against them."""

import functools
from collections.abc import Mapping
from typing import Any

from jaxsim.config.settings import GENERAL, PRESETS, USER_COLUMN_FLAGS
from jaxsim.errors import UserError
from jaxsim.setting import Scope, Setting
from jaxsim.setting_types import COMPONENT, cast, suggest


@functools.cache
def declarations(scope: Scope = Scope.RUN) -> dict[str, Setting]:
    """The settings that a command of this scope takes, by name."""
    declared = GENERAL
    if scope >= Scope.MODEL:  # Components import JAX, which reading a log does not need.
        from jaxsim.config import registry

        declared = registry.with_built_in_names(GENERAL) | registry.component_settings()
    return {name: one for name, one in declared.items() if one.scope <= scope}


def declaration(name: str) -> Setting | None:
    """One setting's. It imports the components only if `name` may be one of their flags."""
    return GENERAL.get(name) or declarations().get(name)


def check_settings(scope: Scope, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, cast and checked, with what it implies and its preset. None counts as not given."""
    declared, checked = declarations(scope), {}
    implied: dict[str, Any] = {}
    for name, value in given.items():
        if name not in declared:
            raise UserError(f"There is no setting '{name}' here.{suggest(name, declared)}")
        if value is not None:
            checked[name] = cast(name, declared[name].type, value)
    for name in checked:
        implied.update(_implied_by(name, declared[name], checked))
    preset = PRESETS.get(checked.get("preset", ""), {})
    return {name: value for name, value in preset.items() if name in declared} | implied | checked


def switched_off(checked: Mapping[str, Any]) -> dict[str, str]:
    """The given settings that need a switch which was turned off, each with that switch."""
    return {
        name: switch
        for name in checked
        if (declared := declaration(name)) and declared.type is not COMPONENT
        for switch in _implied_by(name, declared, checked)
        if checked.get(switch) is False
    }


def reads_private_columns(given: Mapping[str, Any]) -> bool:
    """Whether the user table has a use besides profiles, so that giving one does not imply them."""
    return any(given.get(name) for name in (*USER_COLUMN_FLAGS, "private_columns"))


def _implied_by(name: str, declared: Setting, checked: Mapping[str, Any]) -> Mapping[str, Any]:
    if name == "user_table" and reads_private_columns(checked):
        return {}
    return declared.implies if declared.implies_when(checked[name]) else {}
