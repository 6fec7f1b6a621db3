"""How much better each user could have done with their best option, the model held fixed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.core.fitting import ModelCache, fit
from jaxsim.core.keys import Purpose, key_for
from jaxsim.core.params import Params
from jaxsim.core.ranking import Evaluation
from jaxsim.core.records import Served, UserRecord, select_epochs
from jaxsim.core.rewards import (
    all_take,
    cold_ranks,
    option_rewards,
    options_to_weigh,
    settle,
    trial,
)
from jaxsim.core.stacking import fixed_width, map_stacked
from jaxsim.core.views import platform_view, training_events
from jaxsim.data.events import Events
from jaxsim.levers.chain import States
from jaxsim.platforms import program
from jaxsim.recommenders.base import Model
from jaxsim.users.policy import Offer

MODELS = 3  # The options are scored under the models of this many of the last retrainings.
SMALL_MENU = 8  # options. Up to here, compiling a program for the whole table takes too long.


class EndedRun(NamedTuple):
    params: Params
    state: Any  # the State after the last epoch
    recent: UserRecord  # the epochs that the result averages, oldest first
    models: dict[int, Model]  # by their epoch: those that are still at hand. Others are refitted.


class _Training(NamedTuple):
    """What the platform trained on in an epoch."""

    epoch: int
    view: Events
    popularity: jax.Array


def regrets(devices: Sequence[Any], runs: Sequence[EndedRun]) -> list[np.ndarray]:
    """float64[U] for each run of one batch. An accelerator refits their models in stacks."""
    if fixed_width(devices) > 1:  # A stack rounds otherwise, and a resumed run has only refits.
        runs = [run._replace(models={}) for run in runs]
    trainings = [_last_trainings(run) for run in runs]
    calls = (
        (run.params.recommender, key_for(run.params.key, Purpose.TRAINING, epoch), view)
        for run, of_run in zip(runs, trainings, strict=True)
        for epoch, view, _ in of_run
        if epoch not in run.models
    )
    refits = map_stacked(fit, calls, devices)

    def rewards(run: EndedRun, training: _Training) -> np.ndarray:
        model = run.models[training.epoch] if training.epoch in run.models else next(refits)[0]
        return _option_rewards(devices, run, training, model)

    return [
        _regret(run, [rewards(run, training) for training in of_run])
        for run, of_run in zip(runs, trainings, strict=True)
    ]


def _last_trainings(run: EndedRun) -> list[_Training]:
    """There are none if no user has a choice, as regret is then 0."""
    params = run.params
    if (np.asarray(params.offer.allowed).sum(axis=1) == 1).all():
        return []
    epochs = np.arange(-len(run.recent.choice), 0) + int(run.state.epoch)
    trainings = []
    for row in np.flatnonzero(epochs % params.retrain_every == 0)[-MODELS:]:
        trained = select_epochs(run.recent, row).trained_segments(np.asarray(params.menu.options))
        trainings.append(_Training(int(epochs[row]), *_view_and_popularity(params, trained)))
    return trainings


def _regret(run: EndedRun, tables: list[np.ndarray]) -> np.ndarray:
    params, choices = run.params, np.asarray(run.recent.choice)
    if not tables:
        return np.zeros(len(params.group))
    rewards = np.mean(tables, axis=0, dtype=float).T  # [U, K]
    levers, missed = jax.device_put(run.state.levers), []
    for epoch, choice in enumerate(choices, int(run.state.epoch) - len(choices)):
        best = np.where(_allowed(params, np.int32(epoch), levers), rewards, -np.inf).max(axis=1)
        missed.append(np.maximum(best - rewards[np.arange(len(choice)), choice], 0))
    present = True if run.recent.present is None else np.asarray(run.recent.present)
    return np.where(present, missed, 0).mean(axis=0)


def _allowed(params: Params, epoch: np.int32, levers: States) -> jax.Array:
    """bool[U, K]: the options that the levers, in their last state, allow in this epoch."""
    offer = _offer(params, epoch, levers) if params.levers.overrides("offer") else params.offer
    return offer.allowed


@program
def _offer(params: Params, epoch: jax.Array, levers: States) -> Offer:
    return params.levers.offer(levers, params.offer, params.world(epoch, levers))


def _option_rewards(
    devices: Sequence[Any], run: EndedRun, training: _Training, model: Model
) -> np.ndarray:
    """float32[K, U]: the reward that each option would have paid each user under `model`.

    A small menu is ranked option by option, by the program that the calibration has compiled, and
    so is any menu on an accelerator, which stacks those calls. The table is the same.
    """
    params, levers, epoch = run.params, jax.device_put(run.state.levers), np.int32(training.epoch)
    cache = ModelCache(model, training.popularity, jax.device_put(epoch))
    if len(params.menu.options) > SMALL_MENU and fixed_width(devices) == 1:
        return np.asarray(_table(params, epoch, levers, cache)).T
    options = np.arange(len(params.menu.options), dtype=np.int32)
    model_inputs = params.evaluation, params.recommender, model, training.popularity, params.events
    rankings = ((*model_inputs, *_trial(params, epoch, levers, option)) for option in options)
    cold = _cold_ranks(params, cache) if params.levers.needs_cold else None
    served = (Served(ranks, cold) for ranks in map_stacked(Evaluation.rank, rankings, devices))
    pairs = zip(options, served, strict=True)
    return np.array([np.asarray(_reward(params, epoch, levers, *pair)) for pair in pairs])


@program
def _view_and_popularity(params: Params, trained: jax.Array) -> tuple[Events, jax.Array]:
    view = platform_view(training_events(params), params.menu, trained)
    return view, view.item_counts()


@program
def _trial(params: Params, epoch: jax.Array, levers: States, option: jax.Array) -> tuple[Any, ...]:
    """The last arguments of `Evaluation.rank`, if every user took `option`."""
    view, pinned = trial(params, epoch, levers, option)
    return view, options_to_weigh(params)[:, option], pinned


@program
def _reward(
    params: Params, epoch: jax.Array, levers: States, option: jax.Array, served: Served
) -> jax.Array:
    world = params.world(epoch, levers)
    return settle(params, world, all_take(params, world, levers, option), served).felt


_table = program(option_rewards)
_cold_ranks = program(cold_ranks)
