"""`jaxsim.check`: tries each of a user's components alone, on a small log, and says what to fix."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.config.declarations import declarations
from jaxsim.config.experiment import Experiment, make_experiment
from jaxsim.config.loading import Data, load_with, settings_for
from jaxsim.core.faults import check_epochs
from jaxsim.core.stacking import layout, stack
from jaxsim.core.state import initial_state
from jaxsim.core.step import step
from jaxsim.errors import UserError, explain
from jaxsim.jax_settings import standard_jax_settings
from jaxsim.programs import call
from jaxsim.recommenders.base import check_scores
from jaxsim.recommenders.ranks import Ranks, expected_utility
from jaxsim.setting import Scope
from jaxsim.users.costs import checked_cost

SMALL = "synthetic:30/100/2400"
NEUTRAL = {"model": "popularity", "calibration_model": "popularity"}
EPOCHS = 12
TRACING = (
    "It uses a traced value as a Python or NumPy one, as in an `if`. Use jax.numpy, and jnp.where "
    "for a choice."
)
SHAPE = (
    "It takes an array's shape from a traced value. If that is one of its fields, declare it with "
    "flax.struct.field(pytree_node=False, default=...)."
)


@standard_jax_settings()
def check(data: Data | None = None, **given: Any) -> dict[str, Any]:
    """Finds wrong shapes, retracing and values that are not finite, as `jaxsim check` does.

    Args:
        data: the log to try the components on. By default a small synthetic one.
        **given: any of `mechanism`, `cost`, `population`, `policy`, `model`, `utility`, `lever` and
            `measure`, and other settings of `run` that they need.

    Returns:
        `passed`, the kinds of component that are sound; and `failed`, what to fix for each other.
    """
    named = {kind: given.pop(kind) for kind in CHECKS if given.get(kind) is not None}
    if not named:
        raise UserError(f"Name a component to check, with any of --{', --'.join(CHECKS)}.")
    if data is None:
        data, given = SMALL, {"categories": True} | given
    log = load_with(data, settings_for(data, Scope.RUN, given | named))
    failed: dict[str, str] = {}
    # Settings of a model or policy go only to the one that was named.
    owner = {name: KIND_OF_SCOPE.get(declarations()[name].scope) for name in given}
    owner["recipe"] = "model"
    for kind, component in named.items():
        flags = {name: value for name, value in given.items() if owner[name] in (None, kind)}
        # A measure may read a lever's metrics, and any component may be meant for one menu.
        needed = ["mechanism", "lever"] if kind == "measure" else ["mechanism"]
        beside = {name: named[name] for name in needed if name in named.keys() - failed}
        settings = settings_for(log, Scope.RUN, NEUTRAL | flags | beside | {kind: component})
        try:
            first, second = (make_experiment(log, settings) for _ in range(2))
            CHECKS[kind](first)
            _check_repeatable(first, second)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            failed[kind] = f"{TRACING}\n{explain(error)}"
        except Exception as error:  # The user's code can raise anything.
            is_shape = isinstance(error, TypeError) and "concrete values" in str(error)
            failed[kind] = f"{SHAPE}\n{explain(error)}" if is_shape else explain(error)
    return {"passed": [kind for kind in named if kind not in failed], "failed": failed}


def _require(condition: Any, fix: str) -> None:
    if not condition:
        raise UserError(fix)


def _finite(tree: Any) -> bool:
    leaves = (leaf for leaf in jax.tree.leaves(tree) if jnp.issubdtype(leaf.dtype, jnp.inexact))
    return all(np.isfinite(leaf).all() for leaf in leaves)


def _check_repeatable(first: Experiment, second: Experiment) -> None:
    _require(
        first.identity["menu"] == second.identity["menu"],
        "It gives another menu each time, so no run could resume. Seed its random draws.",
    )
    _require(
        (first.identity, first.described_measures) == (second.identity, second.described_measures),
        "It computes something else each time, so no run could resume. Seed its random draws, or "
        "draw with the key that it is given.",
    )
    _require(
        layout(first.uncalibrated) == layout(second.uncalibrated),
        "A static field differs each time that it is built, so every run would be traced again. "
        "Make it a number, or something that compares equal, such as a top-level function.",
    )


def _cost(experiment: Experiment) -> None:
    params = experiment.uncalibrated
    none, everything = (
        jax.jit(checked_cost, static_argnums=0)(
            params.cost, np.full(params.sizes.events.shape, shown), params.sizes
        )
        for shown in (False, True)
    )
    _require(_finite((none, everything)), "It is not finite for none or all. Guard each division.")
    _require((everything > none).all(), "Disclosing all must cost every user more than nothing.")


def _population(experiment: Experiment) -> None:
    gain = np.resize(np.array([0, 0.5, -0.5, 0.01], np.float32), len(experiment.uncalibrated.group))
    experiment.draw_population(gain)


def _utility(experiment: Experiment) -> None:
    params, higher = experiment.uncalibrated, jnp.arange(experiment.holdout.events.num_items)
    ranks = Ranks(higher, jnp.ones_like(higher), higher < 0)
    values = jax.jit(expected_utility, static_argnums=(1, 2))(ranks, len(higher), params.utility)
    _require(_finite(values), "It is not finite at every rank. Ranks count from 1.")


def _epochs(experiment: Experiment) -> None:
    """Plays some epochs. The step itself checks shapes and types, while it is traced."""
    experiment.record_shapes()
    params = experiment.calibrate()
    state, meter = jax.jit(initial_state)(params), experiment.meter(params)
    traced = step.trace(state, params)
    _check_no_callback(traced)
    if meter.custom:
        _check_no_callback(
            jax.jit(meter.by_user).trace(params, state.epoch, traced.out_info[1].users)
        )
    for epoch in range(EPOCHS):
        state, result = step(state, params)
        results = stack([result])
        check_epochs(epoch, results.faults, meter.by_epoch_and_user(params, epoch, results.users))
        _require(
            _finite((state.policy, state.levers)),
            f"Its state is not finite after epoch {epoch}. Guard each division and logarithm.",
        )


def _check_no_callback(traced: jax.stages.Traced) -> None:
    program = str(traced.jaxpr)
    _require(
        "callback" not in program and "debug_print" not in program,
        "It calls back to Python in every epoch, which is slow and turns the compilation cache "
        "off. Remove that, such as jax.debug.print.",
    )


def _model(experiment: Experiment) -> None:
    events, params = experiment.holdout.events, experiment.uncalibrated
    users, position = jnp.arange(events.num_users), experiment.holdout.histories.position
    items = (users[:, None] + jnp.arange(3)) % events.num_items

    @jax.jit
    def scores(recommender: Any, view: Any) -> tuple[jax.Array, jax.Array]:
        fitted = call(recommender, "fit", params.key, view)
        _require(
            isinstance(fitted, tuple) and hasattr(fitted[-1], "passes"),
            "fit must give the model and a jaxsim.FitInfo.",
        )
        score = functools.partial(call, recommender, "score", fitted[0], view, users)
        every, picked = score(None), score(items)
        check_scores(every, (len(users), events.num_items))
        check_scores(picked, items.shape)
        return every, picked

    _check_no_callback(scores.trace(params.recommender, events))
    for case, kept in {
        "everything is disclosed": position >= 0,
        "nobody discloses": position < 0,
        "some users have an empty history": np.asarray(events.user) % 2 == 0,
        "each user discloses one event": position == 0,
    }.items():
        every, picked = scores(params.recommender, events.select(kept))
        _require(
            _finite((every, picked)),
            f"Its scores are not finite when {case}. Guard each division, as by jnp.maximum(n, 1).",
        )
        _require(
            np.allclose(picked, jnp.take_along_axis(every, items, 1), rtol=1e-2, atol=1e-2),
            "It scores `items` otherwise than it scores them among all. Give the same scores.",
        )


CHECKS: dict[str, Callable[[Experiment], None]] = {
    "mechanism": lambda experiment: None,  # Building the experiment checks its menu.
    "cost": _cost,
    "population": _population,
    "utility": _utility,
    "policy": _epochs,
    "lever": _epochs,
    "measure": _epochs,
    "model": _model,
}
KIND_OF_SCOPE = {Scope.MODEL: "model", Scope.POLICY: "policy"}
