"""Plays epochs of one run, or of several at once, in compiled chunks. It touches no file."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import regret
from jaxsim.core.fitting import ModelCache, empty_cache, fit
from jaxsim.core.params import Params
from jaxsim.core.ranking import Evaluation
from jaxsim.core.records import Disclosure, EpochResult, Request, Served, select_epochs
from jaxsim.core.stacking import compiled_call_each, stack
from jaxsim.core.state import State
from jaxsim.core.step import choose, disclose, learn, step, weigh_options
from jaxsim.platforms import program
from jaxsim.recommenders.base import Model

MAX_CHUNK_EPOCHS = 128
CHUNK_BYTES = 4e6  # of results, for each run


class Batch:
    """Runs that advance together from one epoch. This class plays a lone run by `step`."""

    models: Sequence[tuple[int, Model]] = ()  # the last ones with their epochs, if any are kept

    def __init__(self, params: Params, state: State) -> None:
        self._step: Callable[..., Any] = step
        self._params: Any = params
        self._state: Any = jax.device_put(state)
        self._capacity = chunk_capacity([params])

    def programs(self) -> list[jax.stages.Traced]:
        """What `advance` will run, traced, so that it can be checked and compiled beforehand."""
        return [compiled_chunk.trace(*self.chunk_arguments(1))]

    def chunk_arguments(self, epochs: int) -> tuple[Any, ...]:
        return self._step, self._capacity, self._state, self._params, np.int32(epochs)

    def advance(self, epochs: int) -> list[EpochResult]:
        """Plays up to `epochs`. Gives each run's results on the host, with an axis of epochs."""
        epochs = min(epochs, self._capacity)
        self._state, results = compiled_chunk(*self.chunk_arguments(epochs))
        return [select_epochs(one, slice(epochs)) for one in self._by_run(results)]

    def states(self) -> list[State]:
        """Each run's state on the host, without its model."""
        return self._by_run(self._state.replace(cache=None))

    @property
    def cache(self) -> ModelCache | None:
        """The models that the runs keep between retrainings, on the device."""
        return self._state.cache

    @cache.setter
    def cache(self, cache: ModelCache) -> None:
        self._state = self._state.replace(cache=cache)

    def _by_run(self, tree: Any) -> list[Any]:
        return [jax.device_get(tree)]


class SeparateTraining(Batch):
    """A lone run of a neural model or the user's, with training and ranking as separate programs.

    Training takes most of the time to compile. Apart from the rest of the step, it is compiled only
    once for the calibration, for regret and for every menu of a sweep. An epoch of such a model is
    so long that calling four programs in it costs nothing.
    """

    def programs(self) -> list[jax.stages.Traced]:
        begin = _begin.trace(self._state, self._params)
        disclosure, request, popularity = begin.out_info
        train = compiled_call_each.trace(fit, [_training_call(request)])
        ((model, _),) = train.out_info
        cache = ModelCache(model, popularity, jax.ShapeDtypeStruct((), np.int32))  # type: ignore[arg-type]
        ranking = _ranking_call(self._params, request, cache)
        rank = compiled_call_each.trace(Evaluation.rank, [ranking])
        programs, served = [begin], Served(*rank.out_info)
        if request.needs_cold:
            programs.append(_rank_cold.trace(*_without_view(ranking)))
            served = served.replace(cold=programs[-1].out_info)
        state = self._state.replace(cache=None)
        programs.append(_learn.trace(state, self._params, disclosure, served, np.int32(0)))
        if self._params.policy.sees_every_option:
            programs.append(_weigh_options.trace(state, self._params, cache))
        return [*programs, rank, train]

    def advance(self, epochs: int) -> list[EpochResult]:
        return [stack([self._play_epoch() for _ in range(min(epochs, self._capacity))])]

    def _play_epoch(self) -> EpochResult:
        """The five steps of `core.step.step`, with "retrain now?" decided on the host."""
        state, params, passes = self._state, self._params, 0
        epoch, cache = int(state.epoch), state.cache
        cycle_start = epoch - epoch % params.retrain_every
        disclosure, request, popularity = _begin(state, params)
        if cache is None or int(cache.trained_at) != cycle_start:
            ((model, info),) = compiled_call_each(fit, [_training_call(request)])
            cache = ModelCache(model, popularity, jax.device_put(np.int32(cycle_start)))
            self.models = [*self.models, (cycle_start, model)][-regret.MODELS :]
            passes = int(info.passes) if epoch == cycle_start else 0
        ranking = _ranking_call(params, request, cache)
        (ranks,) = compiled_call_each(Evaluation.rank, [ranking])
        served = Served(ranks, _rank_cold(*_without_view(ranking)) if request.needs_cold else None)
        state, result = _learn(
            state.replace(cache=None), params, disclosure, served, np.int32(passes)
        )
        if params.policy.sees_every_option:
            state = _weigh_options(state, params, cache)
        self._state = state.replace(cache=cache if params.retrain_every > 1 else None)
        return jax.device_get(result)


def with_empty_cache(params: Params, state: State) -> State:
    """`state` with room for a model, if its run keeps one."""
    if params.retrain_every == 1:
        return state
    return state.replace(cache=_empty_cache(params.recommender, params.key, params.events))


def chunk_capacity(runs: Sequence[Params]) -> int:
    """The most epochs in a chunk. A user's record has about 32 bytes, besides masks and a list."""

    def user_bytes(run: Params) -> int:
        masks = 3 if run.levers.overrides("set_uses") else 1
        return 32 + masks * run.menu.options.shape[1] + 4 * run.evaluation.list_length

    epoch_bytes = max(len(run.group) * user_bytes(run) for run in runs)
    return int(np.clip(CHUNK_BYTES // epoch_bytes, 1, MAX_CHUNK_EPOCHS))


def chunk(
    step: Callable[..., Any], capacity: int, state: Any, params: Any, epochs: jax.Array
) -> tuple[Any, Any]:
    """A rollout whose length is an argument, so that one program serves chunks of every length.

    The results have `capacity` rows, of which the first `epochs` are filled.
    """

    def play(row: jax.Array, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        state, result = step(carry[0], params)
        put = functools.partial(jax.lax.dynamic_update_index_in_dim, index=row, axis=0)
        return state, jax.tree.map(put, carry[1], result)

    _, shapes = jax.eval_shape(step, state, params)
    blank = jax.tree.map(lambda leaf: jnp.zeros((capacity, *leaf.shape), leaf.dtype), shapes)
    return jax.lax.fori_loop(0, epochs, play, (state, blank))


compiled_chunk = program(chunk, static_argnums=(0, 1))
_empty_cache = program(empty_cache)
_learn = program(learn)
_rank_cold = program(Evaluation.rank_cold)
_weigh_options = program(weigh_options)


@program
def _begin(state: State, params: Params) -> tuple[Disclosure, Request, jax.Array]:
    disclosure, request = disclose(state, params, choose(state, params))
    return disclosure, request, request.training.item_counts()


def _training_call(request: Request) -> tuple[Any, ...]:
    return request.recommender, request.key, request.training


def _ranking_call(params: Params, request: Request, cache: ModelCache) -> tuple[Any, ...]:
    model_inputs = request.recommender, cache.model, cache.popularity
    everyone = np.ones(len(params.group), bool)
    return request.evaluation, *model_inputs, params.events, request.view, everyone, request.pinned


def _without_view(ranking: tuple[Any, ...]) -> tuple[Any, ...]:
    """From the arguments of `Evaluation.rank` to those of `rank_cold`."""
    return ranking[:-3]
