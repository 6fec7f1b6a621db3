"""Traces the user's components for a run, and hashes what they compute."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.config.bound import Bound
from jaxsim.config.holdout import Holdout
from jaxsim.config.registry import component_settings
from jaxsim.config.snapshot import Snapshot
from jaxsim.core.fitting import fit
from jaxsim.core.measures import INFERENCE, Measure
from jaxsim.core.params import Params
from jaxsim.core.records import Served, UserRecord
from jaxsim.core.state import state_without_model
from jaxsim.core.step import choose, disclose, learn, observe
from jaxsim.core.user_results import full_results
from jaxsim.errors import UserError
from jaxsim.levers import Chain
from jaxsim.programs import afresh, hash_of, is_plug_in
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.utilities import ndcg
from jaxsim.setting import Scope
from jaxsim.users import EpsilonGreedy
from jaxsim.users.costs import Cost, Sizes, checked_cost, linear_cost
from jaxsim.users.policy import Offer
from jaxsim.users.population import Population, draw

# A policy, lever, cost or measure is traced to another program for each shape of menu. To be
# recognized in runs of different menus, it is also traced for a menu of this shape.
REFERENCE_OPTIONS, REFERENCE_SEGMENTS = 5, 4
GAIN_PROBES = 8


def traced_model(
    snapshot: Snapshot, recommender: Recommender, holdout: Holdout, list_length: int = 0
) -> Recommender:
    inputs = holdout.key, holdout.events, holdout.evaluation.replace(list_length=list_length)
    return snapshot.traced([holdout.adapt(recommender)], _fit_and_rank, inputs)[0]


def traced_cost(snapshot: Snapshot, cost: Cost, sizes: Sizes) -> Cost:
    return snapshot.traced([cost], _charge, sizes)[0]


def traced_users(snapshot: Snapshot, params: Params) -> Params:
    """`params` with the programs of its policy, its utility and its levers."""
    components = params.policy, params.utility, *params.levers.levers
    return _with_components(params, *snapshot.traced(components, _play, _bare(params)))


def traced_measure(snapshot: Snapshot, measure: Measure, params: Params) -> Measure:
    (function,) = snapshot.traced([measure.function], _measure, _for(measure, params, params))
    return dataclasses.replace(measure, function=function)


def fixed_population(snapshot: Snapshot, population: Bound, users: int) -> tuple[Population, str]:
    """A population that cannot change under the run, and a hash of what it computes."""
    key = jax.random.key(0)
    (traced,) = snapshot.traced([population], _populate, (key, np.zeros(users, np.float32)))
    if traced._programs.digest:
        return traced, traced._programs.digest

    # It cannot be traced, as it works on the gains with NumPy. So its answers must stand for it.
    live = population.replace(_programs=None)
    planned = snapshot.once((population, users), lambda: _answers(live, key, users))

    def checked(its_key: jax.Array, gain: jax.Array) -> Any:
        with afresh():
            found = live(its_key, gain)
        if _answers(live, key, users) != planned:
            raise UserError(
                "Your population gives other values than when this run was planned. Draw only "
                "with its key, and leave the files that it reads as they are until the run ends."
            )
        return found

    return checked, planned


def digests(snapshot: Snapshot, params: Params, calibration_model: Recommender) -> dict[str, str]:
    """The entries that the user's components add to a run's identity.

    `FLAG_digest` is the same in all runs with that component, so that a report can compare them.
    `programs` covers what depends on this run's menu.
    """
    reference = _bare(_with_reference_menu(params))

    def alone(policy: Any = reference.policy, *levers: Any) -> list[Any]:
        return snapshot.traced([policy, ndcg, *levers], _play, reference)

    levers = list(filter(is_plug_in, params.levers.levers))
    found = {
        "model_digest": _digest([params.recommender], Scope.MODEL),
        "calibration_model_digest": _digest([calibration_model]),
        "utility_digest": _digest([params.utility]),
        "cost_digest": _digest([traced_cost(snapshot, params.cost, reference.sizes)]),
        "policy_digest": _digest(alone(params.policy), Scope.POLICY),
        "lever_digest": _digest(alone(reference.policy, lever)[-1] for lever in levers),
        "programs": _digest([params.cost, params.policy, *levers]),
    }
    return {name: digest for name, digest in found.items() if digest}


def described(snapshot: Snapshot, measure: Measure, params: Params) -> dict[str, str]:
    """A measure as results describe it. `source` and `program` are hashes, as in `digests`."""
    inputs = _for(measure, params, _with_reference_menu(params))
    # One of ours is known by its words, and that of `--infer` also by the users' classes.
    ours = hash_of(measure.name, measure.meaning)
    classes = params.attribute if measure.name == INFERENCE else None
    return {
        "label": measure.label,
        "unit": measure.unit,
        "meaning": measure.meaning,
        "source": _digest(snapshot.traced([measure.function], _measure, inputs)) or ours,
        "program": _digest([measure.function]) or hash_of(ours, classes),
    }


def first_record(params: Params) -> UserRecord:
    """The record of a first epoch in which the platform gives arbitrary ranks."""
    state, evaluation = state_without_model(params), params.evaluation
    cold = evaluation.without_audit().blank_ranks() if params.levers.needs_cold else None
    disclosure, _ = disclose(state, params, choose(state, params))
    state, result = learn(
        state, params, disclosure, Served(evaluation.blank_ranks(), cold), jnp.int32(0)
    )
    if params.policy.sees_every_option:
        observe(state, params, params.offer.cost)
    return result.users


def _digest(components: Iterable[Any], flags: Scope | None = None) -> str:
    """Of the user's among `components`, with their numbers. It is empty if there are none.

    The fields that are `flags` are left out. An identity lists those by name, so that a report
    can tell which of them was swept.
    """
    listed = {name for name, declared in component_settings().items() if declared.scope == flags}
    hashes = []
    for one in filter(is_plug_in, components):
        numbers = [
            leaf for path, leaf in jax.tree.leaves_with_path(one) if path[0].name not in listed
        ]
        hashes.append(hash_of(one._programs.digest, one._facts, *numbers))
    return hash_of(*hashes) if hashes else ""


def _answers(population: Population, key: jax.Array, users: int) -> str:
    """A hash of the groups and λ on fixed gains, which are 0 or of either sign and any size."""
    wave = np.arange(GAIN_PROBES * users) * 0.6180339887498949 % 1 * 2 - 1
    gains = np.where(np.arange(len(wave)) % 7 == 0, 0, wave**3).astype(np.float32)
    with afresh(), jax.default_device(jax.local_devices(backend="cpu")[0]):
        drawn = [draw(population, key, gain) for gain in gains.reshape(GAIN_PROBES, users)]
    return hash_of(*jax.tree.leaves(drawn))


def _with_reference_menu(params: Params) -> Params:
    """Only the shapes of the result mean anything."""
    users, options, segments = len(params.group), REFERENCE_OPTIONS, REFERENCE_SEGMENTS
    allowed, sizes = np.ones((users, options), bool), np.ones((users, segments), np.int32)
    costs = allowed.astype(np.float32)
    return params.replace(
        menu=params.menu.replace(options=np.ones((options, segments), bool), valid=allowed),
        sizes=Sizes(sizes, sizes),  # type: ignore[arg-type]
        offer=Offer(allowed, costs, params.offer.size, costs),  # type: ignore[arg-type]
        cost=linear_cost,
    )


def _bare(params: Params) -> Params:
    return _with_components(params, EpsilonGreedy(np.float32(0)), ndcg)  # type: ignore[arg-type]


def _with_components(params: Params, policy: Any, utility: Any, *levers: Any) -> Params:
    return params.replace(policy=policy, utility=utility, levers=Chain(levers))


def _fit_and_rank(inputs: Any, recommender: Recommender) -> Any:
    key, events, evaluation = inputs
    model, _ = fit(recommender, key, events)
    ranked = evaluation, evaluation.without_audit()  # Informed users rank the second.
    return [one.rank(recommender, model, events.item_counts(), events, events) for one in ranked]


def _charge(sizes: Sizes, cost: Cost) -> jax.Array:
    return checked_cost(cost, sizes.events > 0, sizes)


def _play(params: Params, *components: Any) -> UserRecord:
    return first_record(_with_components(params, *components))


def _for(measure: Measure, params: Params, other: Params) -> tuple[Params, Params]:
    """The inputs of `_measure`. The second has the length of the lists that `measure` gets."""
    evaluation = other.evaluation.replace(list_length=measure.list_length)
    return params, other.replace(evaluation=evaluation)


def _measure(inputs: tuple[Params, Params], function: Bound) -> None:
    """A measure of one run's record, as if the run had the other's menu."""
    record, other = first_record(inputs[0]), inputs[1]
    record = record.replace(shown=None, trained=None, served=None)
    function(full_results(other, jnp.int32(0), record, other.evaluation.list_length))


def _populate(inputs: Any, population: Population) -> Any:
    return population(*inputs)
