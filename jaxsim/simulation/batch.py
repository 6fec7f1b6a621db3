"""Many runs in one program: stacked under `vmap`, and sharded over devices."""

import functools
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsim.data.events import Events
from jaxsim.simulation.step import (
    EpochResult,
    Platform,
    Run,
    State,
    blank_platform,
    initial_state,
    step,
)
from jaxsim.users.costs import linear_cost

RUNS, EVERY_DEVICE = PartitionSpec("runs"), PartitionSpec()
# The epoch is never batched: `vmap` would turn "retrain now?" into always retraining.
PLATFORM_AXES: Any = Platform(0, 0, None)  # type: ignore[arg-type]
PLATFORM_SPECS: Any = Platform(RUNS, RUNS, EVERY_DEVICE)  # type: ignore[arg-type]
# One run keeps a core busy, and under `vmap` every run waits for the slowest.
CPU_RUNS_PER_DEVICE = 1
ACCELERATOR_RUNS_PER_DEVICE = 16


def default_batch_size(devices: Sequence[Any]) -> int:
    on_cpu = devices[0].platform == "cpu"
    return len(devices) * (CPU_RUNS_PER_DEVICE if on_cpu else ACCELERATOR_RUNS_PER_DEVICE)


def stacking_key(run: Run) -> Hashable:
    """Runs on one log that agree in this can share a batch.

    Their menus may differ in size, unless a lever or a cost would see the padding.
    """
    menu = run.menu.options if run.levers or run.cost is not linear_cost else ()
    shaped = run.evaluation, run.policy, run.recommender, run.levers, menu
    return jax.tree.structure(_unnamed(run)), tuple(map(np.shape, jax.tree.leaves(shaped)))


class Batch:
    """Steps `runs` on from their `states`. A lone run takes the plain step."""

    def __init__(
        self,
        events: Events,
        runs: Sequence[Run],
        states: Sequence[State],
        devices: Sequence[Any],
    ) -> None:
        self._shapes = [jax.eval_shape(lambda state=state: state) for state in states]
        if len(runs) == 1:
            self._step: Any = step
            self.events, self.run, self._state = events, runs[0], states[0]
            self.platform = blank_platform(events, self.run)
            return
        mesh = Mesh(np.array(devices[: len(runs)]), ("runs",))
        padded = _padded([_unnamed(run) for run in runs])
        grown = [
            jax.tree.map(_paste, initial_state(run), state)
            for run, state in zip(padded, states, strict=True)
        ]

        def place(tree: Any, spec: PartitionSpec) -> Any:
            return jax.device_put(tree, NamedSharding(mesh, spec))

        def stack(trees: Sequence[Any]) -> Any:
            filled = [*trees, *[trees[-1]] * (-len(trees) % mesh.size)]  # as many for each device
            return place(jax.tree.map(lambda *leaves: jnp.stack(leaves), *filled), RUNS)

        self._step = _sharded_step(mesh, runs[0].retrain_every > 1)
        self.events, self.run = place(events, EVERY_DEVICE), stack(padded)
        self._state, self.platform = stack(grown), None
        if (blank := blank_platform(events, padded[0])) is not None:
            model, popularity = stack([(blank.model, blank.popularity)] * len(runs))
            self.platform = Platform(model, popularity, place(blank.trained_at, EVERY_DEVICE))

    def trace(self) -> jax.stages.Traced:
        return self._step.trace(self.events, np.int32(0), self.run, self._state, self.platform)

    def advance(self, epoch: int) -> list[EpochResult]:
        """One epoch of every run. The outcomes are on the host."""
        self._state, platform, outcome = self._step(
            self.events, np.int32(epoch), self.run, self._state, self.platform
        )
        self.platform = None if self.platform is None else platform
        return self._unstacked(outcome)

    def timed_advance(self, epoch: int) -> list[tuple[EpochResult, float]]:
        """Each outcome with its share of the seconds."""
        began = time.perf_counter()
        outcomes = self.advance(epoch)
        seconds = (time.perf_counter() - began) / len(outcomes)
        return [(outcome, seconds) for outcome in outcomes]

    def states(self) -> list[State]:
        """On the host and without padding, as each run alone would have it."""
        return [
            jax.tree.map(lambda leaf, like: leaf[_corner(like.shape)], state, shapes)
            for state, shapes in zip(self._unstacked(self._state), self._shapes, strict=True)
        ]

    def _unstacked(self, tree: Any) -> list[Any]:
        tree, count = jax.device_get(tree), len(self._shapes)
        if count == 1:
            return [tree]
        return [jax.tree.map(lambda leaf, at=at: leaf[at], tree) for at in range(count)]


@functools.cache
def _sharded_step(mesh: Mesh, keeps_model: bool) -> Callable[..., Any]:
    """Each device loops on its own runs, and waits for no other until the epoch ends."""
    axes, specs = (PLATFORM_AXES, PLATFORM_SPECS) if keeps_model else (None, None)
    stacked = jax.vmap(step, (None, None, 0, 0, axes), (0, PLATFORM_AXES, 0))
    sharded = jax.shard_map(
        stacked,
        mesh=mesh,
        in_specs=(EVERY_DEVICE, EVERY_DEVICE, RUNS, RUNS, specs),
        out_specs=(RUNS, PLATFORM_SPECS, RUNS),
        check_vma=False,
    )
    return jax.jit(sharded, donate_argnums=4)


def _unnamed(run: Run) -> Run:
    return run.replace(group_names=())


def _padded(runs: list[Run]) -> list[Run]:
    """With menus of one size. An added option is not allowed, and an added segment is empty."""

    def largest(*leaves: jax.Array) -> np.ndarray:
        return np.zeros(np.max([leaf.shape for leaf in leaves], axis=0), leaves[0].dtype)

    menus = [{"menu": run.menu, "sizes": run.sizes, "offer": run.offer} for run in runs]
    blank = jax.tree.map(largest, *menus)
    return [
        run.replace(**jax.tree.map(_paste, blank, menu))
        for run, menu in zip(runs, menus, strict=True)
    ]


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(size) for size in shape)


def _paste(large: Any, small: Any) -> np.ndarray:
    pasted = np.array(large)
    pasted[_corner(small.shape)] = small
    return pasted
