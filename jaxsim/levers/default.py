"""Opt-in and opt-out: some users never leave the default."""

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, World
from jaxsim.setting import setting
from jaxsim.setting_types import one_of, real
from jaxsim.users.policy import Offer

OPT_IN_FOR_HALF = {"default_option": "none", "attention": 0.5}


class Default(Lever):
    """Holds the inattentive users to the option that discloses least, or most."""

    default_option: str = setting(
        "none",
        one_of(("none", "full")),
        "Opt-in or opt-out: what inattentive users disclose.",
        static=True,
        implies=OPT_IN_FOR_HALF,
    )
    attention: float = setting(
        0.5,
        real(0, 1),
        "The share of users who can leave the default. With --default_option, by default 0.5.",
        implies=OPT_IN_FOR_HALF,
    )

    def init(self, world: World) -> dict[str, jax.Array]:
        options = {"none": world.least_option, "full": world.fullest_option}
        return {"option": options[self.default_option]}

    def attentive(self, world: World) -> jax.Array:
        """bool[U]: the users who choose. A higher `attention` adds to the same users."""
        users = len(world.group)
        return jax.random.permutation(world.init_key, users) < jnp.round(self.attention * users)

    def offer(self, state: dict[str, jax.Array], offer: Offer, world: World) -> Offer:
        is_default = jnp.arange(len(world.options)) == state["option"][:, None]
        chooses = self.attentive(world) | world.indifferent
        return offer.replace(allowed=jnp.where(chooses[:, None], offer.allowed, is_default))

    def settle(
        self, state: dict[str, jax.Array], outcome: Outcome, world: World
    ) -> tuple[dict[str, jax.Array], Outcome]:
        metrics = outcome.metrics | {"attentive": self.attentive(world)}
        return state, outcome.replace(metrics=metrics)
