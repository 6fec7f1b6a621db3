"""Finds the components that the settings name: built-in ones, or the user's `module:name`."""

import ast
import dataclasses
import functools
import importlib
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import jax
import numpy as np

from jaxsim.component import Component
from jaxsim.config.bound import Bound, Call
from jaxsim.config.fields import check_ranges, unused_flags, with_flags
from jaxsim.config.settings import Settings
from jaxsim.data.log import Log
from jaxsim.errors import UserError
from jaxsim.levers import LEVERS, Chain
from jaxsim.levers.base import Lever
from jaxsim.mechanisms import percentage, splits
from jaxsim.mechanisms.menu import Mechanism
from jaxsim.mechanisms.options import MENU, Option, parse_options
from jaxsim.programs import NOT_TRACED
from jaxsim.recommenders import RECOMMENDERS
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.utilities import UTILITIES
from jaxsim.setting import Scope, Setting, settings_declared_by
from jaxsim.setting_types import name_of, suggest
from jaxsim.users import POLICIES
from jaxsim.users.costs import COSTS
from jaxsim.users.policy import Policy

Built = TypeVar("Built", bound=Component)

# For each flag that names a component, the built-in ones by name.
BUILT_IN: dict[str, Mapping[str, Any]] = {
    "mechanism": percentage.MECHANISMS | splits.MECHANISMS,
    "cost": COSTS,
    "utility": UTILITIES,
    "population": {"groups": None},
    "policy": POLICIES,
    "lever": {},
    "model": RECOMMENDERS,
    "calibration_model": RECOMMENDERS,
}
# How many arguments the simulation passes to a function, before those that follow its name.
INPUTS = {"cost": 2, "utility": 1, "population": 2, "measure": 1}


@functools.cache
def component_settings() -> dict[str, Setting]:
    """The flags that the built-in components declare. One that is not given is None."""
    found = {}
    of_levers: dict[str, Any] = {"scope": Scope.LEVER, "paired": True, "same_cost": True}
    for classes, roles, remark in (
        (POLICIES.values(), {"scope": Scope.POLICY}, ""),
        (LEVERS, of_levers, ""),
        (RECOMMENDERS.values(), {"scope": Scope.MODEL}, " The model sets the default."),
    ):
        for built_in in classes:
            if switch := getattr(built_in, "switch", None):
                found[switch[0]] = dataclasses.replace(switch[1], **roles)
            for name, declared in settings_declared_by(built_in).items():
                meaning = declared.meaning + remark
                found[name] = dataclasses.replace(declared, default=None, meaning=meaning, **roles)
    return found


def with_built_in_names(declared: Mapping[str, Setting]) -> dict[str, Setting]:
    """`declared`, with the help of each flag that names a component listing the choices."""

    def listing(flag: str) -> Setting:
        meaning = f"{declared[flag].meaning} Takes {_choices(flag)}."
        return dataclasses.replace(declared[flag], meaning=meaning)

    return dict(declared) | {flag: listing(flag) for flag in BUILT_IN}


def find_function(settings: Settings, flag: str) -> Any:
    """The run's cost, utility or population."""
    function, arguments = look_up(flag, spec := getattr(settings, flag))
    bound = bind(flag, spec, function, arguments)
    return function if _is_ours(flag, function) and not arguments else bound


def find_mechanism(spec: Any) -> Mechanism:
    function, arguments = look_up("mechanism", spec)
    _check_call("mechanism", spec, function, [None, *arguments])

    def mechanism(histories: Log) -> Any:
        return function(histories, *arguments)

    # A trial on one event refuses a menu like separate:30 before any data is fetched or read.
    if any(function is ours for ours in percentage.MECHANISMS.values()):
        one, ids = np.zeros(1, np.int32), np.array([""], object)
        mechanism(Log(one, one, np.arange(2), ids, ids))
    return mechanism


def find_options(text: str) -> list[Option]:
    """The options of a `menu:` mechanism, with any functions of the user's imported."""
    return [
        option if option.select else option._replace(select=find_mechanism(option.text))
        for option in parse_options(text)
    ]


def find_policy(settings: Settings) -> Policy:
    policy = build("policy", settings.policy, Policy)
    return _with_flags(policy, "policy", settings, Scope.POLICY, Settings.recipe)


def find_recommender(settings: Settings) -> Recommender:
    recommender = build("model", settings.model, Recommender)
    if recommender.per_user_weights and settings.retrain_every > 1:
        raise UserError(
            f"{name_of(settings.model)} has weights for each user, so it cannot score a history "
            "that changed since it was trained. Leave out --retrain_every."
        )
    return _with_flags(recommender, "model", settings, Scope.MODEL, settings.recipe)


def flags_without_effect(settings: Settings) -> set[str]:
    """Those of the given flags that mean nothing to the run's model or policy."""
    model = build("model", settings.model, Recommender)
    policy = build("policy", settings.policy, Policy)
    of_model = unused_flags(model, _flags(settings, Scope.MODEL), settings.recipe)
    return {*of_model, *unused_flags(policy, _flags(settings, Scope.POLICY))}


def find_calibration_model(settings: Settings) -> Recommender:
    return build("calibration_model", settings.calibration_model, Recommender)


def find_levers(settings: Settings) -> Chain:
    """The built-in levers whose flags were given, and then the user's."""
    given, levers = settings.of_components, []
    for built_in in LEVERS:
        values = {name: given[name] for name in settings_declared_by(built_in) if name in given}
        switch = getattr(built_in, "switch", None)
        if given.get(switch[0]) if switch else values:
            levers.append(built_in(**values))
    return Chain((*levers, *(build("lever", spec, Lever) for spec in each_spec(settings.lever))))


def each_spec(spec: Any) -> list[Any]:
    """The levers or measures of one flag, which are joined by + in text, or are a list."""
    specs = re.split(r"\+(?=[^\W\d])", spec) if isinstance(spec, str) else spec
    return [one for one in (specs if isinstance(specs, list | tuple) else [specs]) if one != "none"]


def with_array_leaves(component: Any) -> Any:
    """Turns Python's numbers into arrays of fixed types, so that runs share a compilation."""
    return jax.tree.map(lambda leaf: jax.device_put(np.asarray(leaf)), component)


def look_up(flag: str, spec: Any) -> tuple[Any, list[Any]]:
    """The object and the arguments that `name[:arguments]` or `module:name[:arguments]` names.

    A `spec` that is no text is the object itself.
    """
    if not isinstance(spec, str):
        return spec, []
    built_in = BUILT_IN.get(flag, {})
    head, _, rest = spec.partition(":")
    if head == MENU and head in built_in and rest:
        return built_in[head], find_options(rest)
    if head in built_in:
        is_path = head == "table" and rest  # Its slashes do not separate arguments.
        return built_in[head], [rest] if is_path else _arguments(rest)
    name, _, rest = rest.partition(":")
    if not name.isidentifier():
        raise UserError(
            f"There is no --{flag}={spec}.{suggest(head, built_in)} Use {_choices(flag)}."
        )
    try:
        module = importlib.import_module(head)
    except Exception as error:  # The user's own file can raise anything.
        raise UserError(
            f"Cannot import '{head}' for --{flag}={spec} ({type(error).__name__}: {error}). "
            "Name a file that runs, without its .py, in this folder or on PYTHONPATH."
        ) from error
    if not hasattr(module, name):
        raise UserError(f"Module {head} defines no '{name}'.{suggest(name, vars(module))}")
    return getattr(module, name), _arguments(rest)


def build(flag: str, spec: Any, base: type[Built]) -> Built:
    """An instance of the policy, model or lever that `spec` names."""
    component, arguments = look_up(flag, spec)
    is_ours = _is_ours(flag, component)
    if callable(component):
        _check_call(flag, spec, component, arguments)
        component, arguments = component(*arguments), []
    if not isinstance(component, base) or arguments:
        raise UserError(
            f"--{flag}={name_of(spec)} must be a subclass of jaxsim.{base.__name__}, "
            "or an instance of one with no arguments after it."
        )
    if any(np.asarray(leaf).dtype.kind not in "biuf" for leaf in jax.tree.leaves(component)):
        raise UserError(
            f"--{flag}={name_of(spec)} has a field that is no number. Give it a number, or declare "
            "the field with flax.struct.field(pytree_node=False)."
        )
    check_ranges(component, f"--{flag}={name_of(spec)}")
    return component.replace(_programs=None if is_ours else NOT_TRACED)


def _is_ours(flag: str, found: Any) -> bool:
    return any(found is ours for ours in BUILT_IN.get(flag, {}).values())


def _choices(flag: str) -> str:
    return f"{', '.join(BUILT_IN.get(flag, ())) or 'none'}, or module:name for your own"


def _arguments(text: str) -> list[Any]:
    def literal(word: str) -> Any:
        try:
            return ast.literal_eval(word)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return word

    return [literal(word) for word in text.split("/")] if text else []


def bind(flag: str, spec: Any, function: Any, arguments: list[Any]) -> Bound:
    _check_call(flag, spec, function, [None] * INPUTS[flag] + arguments)
    programs = None if _is_ours(flag, function) else NOT_TRACED
    return Bound(Call(function, tuple(arguments)), _programs=programs)


def _check_call(flag: str, spec: Any, function: Callable, arguments: list[Any]) -> None:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError) as error:
        raise UserError(
            f"Cannot call --{flag}={name_of(spec)}: {error}. "
            "Arguments follow a colon, as in latest:16."
        ) from None


def _with_flags(
    component: Built, flag: str, settings: Settings, scope: Scope, recipe: str
) -> Built:
    found, arguments = look_up(flag, spec := getattr(settings, flag))
    named = inspect.signature(found).bind(*arguments).arguments if arguments else {}
    return with_flags(component, name_of(spec), named, _flags(settings, scope), recipe)


def _flags(settings: Settings, scope: Scope) -> dict[str, Any]:
    given = settings.of_components.items()
    return {name: value for name, value in given if component_settings()[name].scope == scope}
