"""Advice to hold a segment back: the second paper inside the first."""

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, World
from jaxsim.nudging import adviser
from jaxsim.setting import Setting, setting
from jaxsim.setting_types import PER_SEGMENT, SWITCH, real

State = tuple[adviser.Belief, dict[str, jax.Array]]
ON = {"nudges": True}


class Nudge(Lever):
    """Advises holding back each segment whose δ is above the adviser's estimate of an appetite.

    Each user answers by their true appetite, which is fixed, and which the adviser cannot see.
    """

    switch = "nudges", Setting(SWITCH, "Advise users to hold back.", default=False, if_absent=False)

    sensitivities: tuple[float, ...] = setting(
        (), PER_SEGMENT, "One for each segment, or one for all. By default the paper's.", implies=ON
    )
    appetite: float = setting(
        0.5, real(0, 1), "The users' mean appetite, by default 0.5.", implies=ON
    )
    appetite_spread: float = setting(
        0.25, real(0, 10), "The standard deviation of their appetites, by default 0.25.", implies=ON
    )

    def init(self, world: World) -> State:
        none = jnp.zeros(len(world.group))
        belief = adviser.Belief(none + self.appetite, none + self.appetite_spread**2)
        return belief, {"nudges_shown": none, "nudges_accepted": none}

    def true_appetite(self, world: World) -> jax.Array:
        """float32[U]: each user's β, drawn once for a seed."""
        deviation = self.appetite_spread * jax.random.normal(world.init_key, world.group.shape)
        return jnp.clip(self.appetite + deviation, 0, 1)

    def disclose(self, state: State, shown: jax.Array, world: World) -> tuple[State, jax.Array]:
        sensitivity = adviser.of_segments(self.sensitivities, shown.shape[1])
        at_stake = shown & (world.sizes.events + world.sizes.attributes > 0)
        nudged = at_stake & adviser.nudges(state[0], sensitivity)
        accepted = nudged & adviser.would_accept(world.key, self.true_appetite(world), sensitivity)
        marks = {"nudges_shown": nudged, "nudges_accepted": accepted}
        counts = {name: marked.sum(axis=1, dtype=jnp.float32) for name, marked in marks.items()}
        return (adviser.updated(state[0], sensitivity, nudged, accepted), counts), shown & ~accepted

    def settle(self, state: State, outcome: Outcome, world: World) -> tuple[State, Outcome]:
        appetites = {"current_appetite": state[0].mean, "true_appetite": self.true_appetite(world)}
        return state, outcome.replace(metrics=outcome.metrics | state[1] | appetites)
