"""A finer menu takes the place of one switch."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import World
from jaxsim.setting import setting
from jaxsim.setting_types import whole
from jaxsim.users.policy import Offer


class Launch(Lever):
    """Offers only the least and the fullest option until the launch, which it announces."""

    launch_at: int = setting(
        0, whole(0, 10**6), "Until this epoch, offer only the least and the fullest option."
    )

    @property
    def changes_at(self) -> int:
        return self.launch_at

    def postponed(self, world: World) -> jax.Array:
        """bool[U, K]: the options that come with the launch."""
        option = jnp.arange(len(world.options))
        least, fullest = world.least_option[:, None], world.fullest_option[:, None]
        return world.offer.allowed & (option != least) & (option != fullest)

    def announce_change(self, state: Any, told: jax.Array, world: World) -> jax.Array:
        return told | ((world.epoch == self.launch_at) & self.postponed(world).any(axis=1))

    def offer(self, state: Any, offer: Offer, world: World) -> Offer:
        hidden = self.postponed(world) & (world.epoch < self.launch_at)
        # The size sets how long bandits explore.
        return offer.replace(allowed=offer.allowed & ~hidden, size=offer.size - hidden.sum(axis=1))
