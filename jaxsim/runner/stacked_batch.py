"""Many runs in one program: stacked under `vmap`, and sharded over devices."""

import collections
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsim.core.fitting import ModelCache
from jaxsim.core.params import Params
from jaxsim.core.records import EpochResult, Request
from jaxsim.core.stacking import layout, stack, unstack
from jaxsim.core.state import State
from jaxsim.core.step import choose, disclose, learn, recommend, retrain, weigh_options
from jaxsim.data.events import Events
from jaxsim.runner.batch import Batch, chunk_capacity, with_empty_cache

BY_RUN, ON_EVERY_DEVICE = PartitionSpec("runs"), PartitionSpec()
# No epoch is ever batched, as `vmap` would turn "retrain now?" into always retraining.
CACHE_AXES: Any = ModelCache(0, 0, None)  # type: ignore[arg-type]
CACHE_SPECS: Any = ModelCache(BY_RUN, BY_RUN, ON_EVERY_DEVICE)  # type: ignore[arg-type]


class StackedState(struct.PyTreeNode):
    epoch: jax.Array
    groups: list[State]  # each with an axis of runs, and with neither epoch nor cache
    cache: ModelCache | None  # of all runs


def stacking_key(params: Params) -> Hashable:
    """Runs on one log that agree in this can share a batch. It covers only the platform's work."""
    for_levers = params.levers.overrides("set_lists"), params.levers.needs_cold
    return params.retrain_every, for_levers, layout((params.recommender, params.evaluation))


class StackedBatch(Batch):
    """Several runs on the same events.

    Runs with one layout form a group. Each group's users choose and learn under a separate `vmap`,
    so no menu is padded. Training and ranking, nearly all of the work, are stacked over all runs.
    """

    def __init__(
        self, runs: Sequence[Params], states: Sequence[State], devices: Sequence[Any]
    ) -> None:
        mesh, alike = Mesh(np.array(devices[: len(runs)]), ("runs",)), collections.defaultdict(list)
        for place, params in enumerate(runs):
            alike[layout(params)].append(place)
        self._groups = list(alike.values())

        def by_group(trees: Sequence[Any], **left_out: None) -> list[Any]:
            return [
                stack([trees[at].replace(**left_out) for at in group]) for group in self._groups
            ]

        cache, specs = with_empty_cache(runs[0], states[0]).cache, None
        if cache is not None:
            models = stack([(cache.model, cache.popularity)] * _lanes(len(runs), mesh))
            cache, specs = cache.replace(model=models[0], popularity=models[1]), CACHE_SPECS
        state = StackedState(states[0].epoch, by_group(states, epoch=None), cache)
        everywhere = NamedSharding(mesh, ON_EVERY_DEVICE)
        cache_sharding = jax.tree.map(functools.partial(NamedSharding, mesh), specs)
        self._shardings = StackedState(everywhere, everywhere, cache_sharding)  # type: ignore
        self._step, self._capacity = stacked_step(mesh), chunk_capacity(runs)
        self._params = jax.device_put((runs[0].events, by_group(runs, events=None)), everywhere)
        self._state = state

    def chunk_arguments(self, epochs: int) -> tuple[Any, ...]:
        # A state that XLA had spread over the devices in another way would be compiled for anew.
        self._state = jax.device_put(self._state, self._shardings)
        return super().chunk_arguments(epochs)

    def states(self) -> list[State]:
        epoch = jax.device_get(self._state.epoch)
        return [state.replace(epoch=epoch) for state in self._by_run(self._state.groups, axis=0)]

    def _by_run(self, tree: Any, axis: int = 1) -> list[Any]:
        """From a stack for each group, whose runs lie along `axis`, to a pytree for each run."""
        by_place: dict[int, Any] = {}
        for group, stacked in zip(self._groups, jax.device_get(tree), strict=True):
            stacked = jax.tree.map(lambda leaf: np.moveaxis(leaf, axis, 0), stacked)
            by_place |= zip(group, unstack(stacked, len(group)), strict=True)
        return [by_place[place] for place in sorted(by_place)]


@functools.cache
def stacked_step(mesh: Mesh) -> Callable[..., Any]:
    return jax.jit(functools.partial(_step_groups, mesh))


def _step_groups(
    mesh: Mesh, state: StackedState, params: tuple[Events, list[Params]]
) -> tuple[StackedState, list[EpochResult]]:
    """`step` for stacked groups of runs. Each device trains its own share of all the runs."""
    (events, groups), epoch, cache = params, state.epoch, state.cache

    @jax.vmap
    def begin(state: State, params: Params) -> Any:
        state, params = state.replace(epoch=epoch, cache=cache), params.replace(events=events)
        return disclose(state, params, choose(state, params))

    @jax.vmap
    def end(state: State, params: Params, model: Any, *outcomes: Any) -> tuple[State, EpochResult]:
        params = params.replace(events=events)
        state, result = learn(state.replace(epoch=epoch), params, *outcomes)
        state = weigh_options(state, params, ModelCache(model[0], model[1], trained_at=epoch))
        return state.replace(epoch=None), result

    disclosures, requests = zip(*map(begin, state.groups, groups), strict=True)
    ends = np.cumsum([len(group.key) for group in groups])
    repeats = _lanes(int(ends[-1]), mesh) - ends[-1]  # The last run fills the stack up.

    def joined(*leaves: jax.Array) -> jax.Array:
        return jnp.concatenate([*leaves, *[leaves[-1][-1:]] * repeats])

    axes, specs = (None, None) if cache is None else (CACHE_AXES, CACHE_SPECS)
    trained, served = jax.shard_map(
        jax.vmap(_serve, (None, None, 0, axes), (CACHE_AXES, 0)),
        mesh=mesh,
        in_specs=(ON_EVERY_DEVICE, ON_EVERY_DEVICE, BY_RUN, specs),
        out_specs=(CACHE_SPECS, BY_RUN),
        check_vma=False,
    )(events, epoch, jax.tree.map(joined, *requests), cache)

    ended = []
    for at, places in enumerate(map(slice, [0, *ends], ends)):
        of_all = (trained.model, trained.popularity), *served
        model, lists, passes = jax.tree.map(lambda leaf, places=places: leaf[places], of_all)
        ended.append(end(state.groups[at], groups[at], model, disclosures[at], lists, passes))
    states, results = map(list, zip(*ended, strict=True))
    return StackedState(epoch + 1, states, None if cache is None else trained), results


def _serve(events: Events, epoch: jax.Array, request: Request, cache: ModelCache | None) -> Any:
    cache, passes = retrain(epoch, request, cache)
    return cache, (recommend(events, request, cache), passes)


def _lanes(runs: int, mesh: Mesh) -> int:
    """The width of the stack, rounded up so that each device gets as many runs."""
    return runs + -runs % mesh.size
