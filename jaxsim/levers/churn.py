"""Users leave."""

from typing import ClassVar

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, World
from jaxsim.setting import setting
from jaxsim.setting_types import real, whole

State = dict[str, jax.Array]

ROUNDING = 1e-6


class Churn(Lever):
    """Lets each user whose recent reward is below the cold start's leave for good, by chance."""

    needs_cold: ClassVar[bool] = True

    churn: float = setting(
        0.0,
        real(0, 1),
        "The chance of leaving in an epoch, for a user whose recent reward is below the cold "
        "start's.",
    )
    churn_window: int = setting(
        10,
        whole(1, 1000),
        "With --churn, how many epochs count as recent. By default 10.",
        static=True,
        needs="churn",
    )

    def init(self, world: World) -> State:
        users = len(world.group)
        return {"left": jnp.zeros(users, bool), "surplus": jnp.zeros((self.churn_window, users))}

    def set_presence(self, state: State, present: jax.Array, world: World) -> jax.Array:
        return present & ~state["left"]

    def end_epoch(self, state: State, outcome: Outcome, world: World) -> State:
        assert outcome.cold_utility is not None
        newest = jnp.where(world.present, outcome.reward - outcome.cold_utility, 0)
        surplus = jnp.vstack([state["surplus"][1:], newest])
        unhappy = world.present & (surplus.mean(axis=0) < -ROUNDING)
        leaves = unhappy & jax.random.bernoulli(world.key, self.churn, unhappy.shape)
        return {"left": state["left"] | leaves, "surplus": surplus}
