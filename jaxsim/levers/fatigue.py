"""Changing a setting is a bother."""

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever, Outcome, World
from jaxsim.users.policy import Offer

NONE_YET = -1


class Fatigue(Lever):
    switching_cost: float = 0.0  # the gain in an option's value that a change needs

    def init(self, world: World) -> jax.Array:
        return jnp.full(len(world.group), NONE_YET)

    def offer(self, state: jax.Array, offer: Offer, world: World) -> Offer:
        is_last = jnp.arange(len(world.options)) == state[:, None]
        inertia = self.switching_cost * (is_last & ~world.indifferent[:, None])
        return offer.replace(bonus=offer.bonus + inertia)

    def settle(self, state: jax.Array, outcome: Outcome, world: World) -> tuple[jax.Array, Outcome]:
        return outcome.greedy, outcome
