"""Opt-in and opt-out: some users never leave the default."""

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever, Outcome, World
from jaxsim.users.policy import Offer


class Default(Lever):
    opt_out: bool = False  # whether the default is the option that discloses most, or least
    attention: float = 0.5  # the share of users who choose

    def init(self, world: World) -> dict[str, jax.Array]:
        users = len(world.group)
        amount = (world.sizes.events + world.sizes.attributes) @ world.options.T
        order = jnp.where(world.offer.allowed, jnp.where(self.opt_out, amount, -amount), -(2**30))
        attentive = jax.random.permutation(world.key, users) < jnp.round(self.attention * users)
        return {"attentive": attentive, "option": order.argmax(axis=1)}

    def offer(self, state: dict[str, jax.Array], offer: Offer, world: World) -> Offer:
        is_default = jnp.arange(len(world.options)) == state["option"][:, None]
        chooses = state["attentive"] | world.indifferent
        return offer.replace(allowed=jnp.where(chooses[:, None], offer.allowed, is_default))

    def settle(
        self, state: dict[str, jax.Array], outcome: Outcome, world: World
    ) -> tuple[dict[str, jax.Array], Outcome]:
        return state, outcome.replace(metrics=outcome.metrics | {"attentive": state["attentive"]})
