"""What every candidate would give each user under one model. Only this file knows the step's parts.

Each candidate is put into the same small menu, so that one set of programs serves them all.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.config.experiment import Experiment
from jaxsim.core.fitting import ModelCache, fit
from jaxsim.core.measures import Measure, Shown, measures_shown
from jaxsim.core.meter import Meter
from jaxsim.core.params import Params
from jaxsim.core.ranking import Evaluation
from jaxsim.core.records import Served
from jaxsim.core.rewards import all_take, cold_ranks, settle, trial
from jaxsim.core.stacking import compiled_call_each, map_stacked, stack
from jaxsim.core.state import State, state_without_model
from jaxsim.core.step import choose, disclose
from jaxsim.data.events import Events
from jaxsim.data.log import Log
from jaxsim.mechanisms.menu import Menu
from jaxsim.platforms import program
from jaxsim.runner.chunk import Leaves, first_state
from jaxsim.users.bandits import best
from jaxsim.users.offers import make_offers
from jaxsim.users.policy import Offer

# Nothing, the candidate and everything. The second segment holds the candidate's events.
FRAME_OPTIONS = np.array([[0, 0], [0, 1], [1, 1]], bool)


class Table(NamedTuple):
    """Every array is [C, U]. Where there are profiles, each user discloses theirs if that pays."""

    value: Any  # what a user chooses by: the reward, with any bonus
    allowed: Any  # False where w = 0 or a lever holds the user to another option
    cost: Any
    measures: dict[str, Any]


class TableTask(NamedTuple):
    """A worker's task. Its parameters come without their events."""

    played: Params  # of the run whose next model is to be used
    state: Leaves  # that run's last state
    frame: Params  # of the same settings and seed, with `frame` as the mechanism
    meter: Meter
    candidates: np.ndarray  # bool[C, N], of which the first is nothing


def frame(histories: Log) -> Menu:
    """The mechanism whose segments `candidate_table` fills anew for each candidate."""
    return Menu(np.zeros(histories.num_events, int), FRAME_OPTIONS)


def table_measures(experiment: Experiment) -> dict[str, Measure]:
    """The measures that the table has for such runs. Informed users never explore."""
    params, record = experiment.uncalibrated, experiment.record_shapes()
    names = jax.eval_shape(experiment.meter(params).by_user, params, np.int32(0), record)
    about = {"lever_metrics": record.metrics, "custom_measures": experiment.described_measures}
    measures = measures_shown(Shown.NOWHERE, about)
    return {one.name: one for one in measures if one.name in names.keys() - {"exploring"}}


def candidate_table(devices: list[Any], events: Events, task: TableTask) -> Table:
    """The levers start afresh for each candidate, as their states may have a menu's shape."""
    played, blank = task.played.replace(events=events), task.frame.replace(events=events)
    state = jax.tree.unflatten(jax.tree.structure(first_state.eval_shape(played)), task.state)
    key, training, popularity = _next_training(state, played)
    ((model, _),) = compiled_call_each(fit, [(played.recommender, key, training)])

    # A candidate has an option for each choice about the profile, and else just one.
    starts = np.arange(0, len(blank.menu.options), len(FRAME_OPTIONS), dtype=np.int32)
    cases = [
        (params, state.epoch, option)
        for number, params in enumerate(_framed(blank, held) for held in task.candidates)
        for option in starts + np.int32(number > 0)
    ]
    inputs = blank.evaluation, blank.recommender, model, popularity, events
    rankings = ((*inputs, *_trial(*case)) for case in cases)
    cache = ModelCache(model, popularity, state.epoch)
    cold = _cold_ranks(blank, cache) if blank.levers.needs_cold else None
    ranked = zip(cases, map_stacked(Evaluation.rank, rankings, devices), strict=True)
    rows = [jax.device_get(_row(task.meter, *case, Served(ranks, cold))) for case, ranks in ranked]
    by_profile = jax.tree.map(lambda x: x.reshape(-1, len(starts), x.shape[-1]), stack(rows))
    return jax.device_get(_with_best_profile(by_profile))


@program
def _next_training(state: State, params: Params) -> tuple[jax.Array, Events, jax.Array]:
    _, request = disclose(state, params, choose(state, params))
    return request.key, request.training, request.training.item_counts()


def _framed(blank: Params, held: np.ndarray) -> Params:
    """`blank`, with the events that are `held` (bool[N]) in its candidate's segment."""
    counts = np.diff(np.cumulative_sum(held, include_initial=True)[np.asarray(blank.events.offset)])
    in_segments = np.array(blank.sizes.events)
    in_segments[:, 0], in_segments[:, 1] = in_segments[:, 0] - counts, counts
    menu = blank.menu.replace(segment=held.astype(np.int32))
    sizes = blank.sizes.replace(events=in_segments)
    offer = make_offers(menu.options, menu.valid, sizes, blank.indifferent, blank.cost)
    return blank.replace(menu=menu, sizes=sizes, offer=offer)


_cold_ranks = program(cold_ranks)


@program
def _trial(params: Params, epoch: jax.Array, option: jax.Array) -> tuple[Any, ...]:
    """The last arguments of `Evaluation.rank`, if every user took `option`."""
    view, pinned = trial(params, epoch, state_without_model(params).levers, option)
    return view, jnp.ones(len(params.group), bool), pinned


@functools.partial(program, static_argnums=0)
def _row(
    meter: Meter, params: Params, epoch: jax.Array, option: jax.Array, served: Served
) -> Table:
    levers = state_without_model(params).levers
    world = params.world(epoch, levers)
    offer = params.levers.offer(levers, params.offer, world)
    _, record, felt, _ = settle(params, world, all_take(params, world, levers, option), served)
    value = felt + jnp.asarray(offer.bonus)[:, option]
    return Table(
        value=jnp.where(jnp.asarray(params.menu.valid)[:, option], value, -jnp.inf),
        allowed=offer.allowed[:, option],
        cost=offer.cost[:, option],
        measures=meter.by_user(params, epoch, record),
    )


@program
def _with_best_profile(table: Table) -> Table:
    """From [C, choices about the profile, U] to [C, U]."""
    can_take = table.allowed.any(axis=1, keepdims=True)
    choice = jax.vmap(best_rows)(table.value, table.allowed | ~can_take, table.cost)
    return jax.tree.map(lambda x: jnp.take_along_axis(x, choice[:, None], axis=1)[:, 0], table)


def best_rows(value: jax.Array, allowed: jax.Array, cost: jax.Array) -> jax.Array:
    """int32[U]: the row that each user takes of these [K, U], by the users' own rule for ties."""

    def of_user(value: jax.Array, allowed: jax.Array, cost: jax.Array) -> jax.Array:
        return best(value, Offer(allowed, cost, size=allowed.sum()))

    return jax.vmap(of_user, in_axes=1)(value, allowed, cost)
