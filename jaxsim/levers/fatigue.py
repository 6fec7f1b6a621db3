"""Changing a setting is a bother."""

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, World
from jaxsim.setting import setting
from jaxsim.setting_types import real
from jaxsim.users.policy import Offer

NONE_YET = -1


class Fatigue(Lever):
    """Keeps each user on the option that they last thought best, until another is far better."""

    switching_cost: float = setting(
        0.0, real(0, 1e6), "How much better another option must seem before a user changes to it."
    )

    def init(self, world: World) -> jax.Array:
        return jnp.full(len(world.group), NONE_YET)

    def offer(self, state: jax.Array, offer: Offer, world: World) -> Offer:
        is_last = jnp.arange(len(world.options)) == state[:, None]
        inertia = self.switching_cost * (is_last & ~world.indifferent[:, None])
        return offer.replace(bonus=offer.bonus + inertia)

    def settle(self, state: jax.Array, outcome: Outcome, world: World) -> tuple[jax.Array, Outcome]:
        return outcome.greedy, outcome
