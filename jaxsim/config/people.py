"""A run's population: drawn, measured, taken from a Rasch fit, or given by the user's function."""

import dataclasses
import functools
import inspect
from typing import Any

import numpy as np

from jaxsim.config import plug_ins, registry
from jaxsim.config.bound import Bound, Call
from jaxsim.config.holdout import Holdout
from jaxsim.config.settings import DRAWN_BY, Settings
from jaxsim.config.snapshot import Snapshot
from jaxsim.core.keys import Purpose, key_for
from jaxsim.limits import MAX_GROUPS
from jaxsim.nudging.model import read_model
from jaxsim.programs import NOT_TRACED, hash_of
from jaxsim.users.measured import groups_in, weights_in
from jaxsim.users.population import (
    Population,
    by_weights,
    draw_groups,
    group_names,
    groups_by_weight,
    weights_from_appetites,
)

HASH_DIGITS = 12


@dataclasses.dataclass(frozen=True)
class People:
    """What is known of the users before their gains are."""

    population: Population
    group_names: tuple[str, ...]
    group: np.ndarray  # int32[U]. A population of the user's gives its own, once it has the gains.
    weight: np.ndarray | None  # float64[U]: each user's w, or None for a population of the user's
    indifferent: np.ndarray  # bool[U]
    identity: dict[str, Any]  # the entries that it adds to the run's identity, or replaces


def find_population(settings: Settings) -> Bound | None:
    """The user's function, if there is one."""
    if settings.population == Settings.population:
        return None
    function, arguments = registry.look_up("population", settings.population)
    if _needs_users(call := Call(function, tuple(arguments))):
        return Bound(call, _programs=NOT_TRACED)
    return registry.find_function(settings, "population")


def make_people(snapshot: Snapshot, holdout: Holdout, function: Bound | None) -> People:
    settings, users = holdout.settings, holdout.histories
    if function is not None:
        return _of_function(snapshot, holdout, function)

    key, identity = key_for(holdout.key, Purpose.GROUPS), dict[str, Any]()
    if name := settings.weight_column:
        weight = weights_in(users, name)
        identity["weight_column"] = _with_hash(name, weight)
    elif path := settings.weights_from:
        fit = snapshot.once(("weights_from", path), lambda: read_model(path))
        weight = weights_from_appetites(key, fit.prior_variance, users.num_users)
        identity["weights_from"] = fit.fingerprint[:HASH_DIGITS]
    if settings.has_measured_weights:
        names, group = groups_by_weight(weight)
        identity |= dict.fromkeys(DRAWN_BY)
    else:
        shares = settings.shares or (1.0,) * len(settings.weights)
        group = np.asarray(draw_groups(key, shares, users.num_users))
        names, weight = group_names(settings.weights), np.array(settings.weights)[group]
    if name := settings.group_column:
        names, group = groups_in(users, name)
        identity["group_column"] = _with_hash(name, names, group.tolist())

    group, weight = group.astype(np.int32), settings.weight_factor * weight
    population = functools.partial(by_weights, group, weight, settings.privacy_scale)
    indifferent = (weight == 0) & (settings.indifferent_users == "disclose")
    return People(population, names, group, weight, indifferent, identity)


def _of_function(snapshot: Snapshot, holdout: Holdout, function: Bound) -> People:
    count, call = holdout.histories.num_users, function.target
    if _needs_users(call):
        given = Call(functools.partial(call.function, users=holdout.histories), call.arguments)
        # Runs on the same histories get the same object, so that it is traced only once.
        target = snapshot.once((call, holdout.settings.of_histories()), lambda: given)
        function = function.replace(target=target)
    population, digest = plug_ins.fixed_population(snapshot, function, count)
    names, group = group_names((1,) * MAX_GROUPS), np.zeros(count, np.int32)
    return People(population, names, group, None, group > 0, {"population_digest": digest})


def _needs_users(call: Call) -> bool:
    """Whether it lacks just an argument `users`, which no function that runs without it does."""
    try:
        signature = inspect.signature(call.function)
        signature.bind(None, None, *call.arguments, users=None)
        return signature.parameters["users"].default is inspect.Parameter.empty
    except (TypeError, ValueError, KeyError):
        return False


def _with_hash(name: str, *values: Any) -> str:
    """How an identity knows a column: by what it holds for the run's users, and not by its file."""
    return f"{name} ({hash_of(*values)[:HASH_DIGITS]})"
