"""Randomized response on each event's item."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.data.events import Events
from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, World
from jaxsim.setting import setting
from jaxsim.setting_types import one_of, real
from jaxsim.users.policy import Offer


class Noise(Lever):
    """Replaces some of each user's items with random ones, which lowers the privacy cost too."""

    privacy_epsilon: float = setting(
        8.0,
        real(0, 1e6),
        "Randomize each event's item, with local privacy at this epsilon.",
        implies={"noise_reaches": "training"},
    )
    noise_reaches: str = setting(
        "training",
        one_of(("training", "both")),
        "Whether lists are made from noised histories too. By default only training is noised.",
        static=True,
        if_absent="both",
        needs="privacy_epsilon",
    )

    def kept_share(self, world: World) -> jax.Array:
        """The chance that an event keeps its item: e^ε / (e^ε + I - 1)."""
        return 1 / (1 + (world.num_items - 1) * jnp.exp(-self.privacy_epsilon))

    def perturb(self, events: Events, world: World) -> Events:
        return self.noised(events, world) if self.noise_reaches == "both" else events

    def perturb_training(self, events: Events, world: World) -> Events:
        return self.noised(events, world) if self.noise_reaches == "training" else events

    def noised(self, events: Events, world: World) -> Events:
        coin, step = jax.random.split(world.key)
        kept = jax.random.bernoulli(coin, self.kept_share(world), events.item.shape)
        other = events.item + jax.random.randint(step, events.item.shape, 1, world.num_items)
        return events.replace(item=jnp.where(kept, events.item, other % world.num_items))

    def offer(self, state: Any, offer: Offer, world: World) -> Offer:
        return offer.replace(cost=offer.cost * self.kept_share(world))

    def settle(self, state: Any, outcome: Outcome, world: World) -> tuple[Any, Outcome]:
        return state, outcome.replace(cost=outcome.cost * self.kept_share(world))
