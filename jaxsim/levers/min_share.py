"""Service in return for data."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Lists, World
from jaxsim.setting import setting
from jaxsim.setting_types import real

ROUNDING = 1 + 1e-6  # In float32, 0.7 times 10 events could fall just short of 7.


class MinShare(Lever):
    """Gives the cold-start list to each user who discloses less than a share of their events."""

    min_share: float = setting(
        0.0, real(0, 1), "A user who discloses less of their events gets the cold-start list."
    )

    def set_lists(self, state: Any, lists: Lists, shown: jax.Array, world: World) -> Lists:
        events = world.sizes.events
        # It is rounded down to whole events, so that any quarter of a history meets 0.25.
        needed = jnp.floor(self.min_share * events.sum(axis=1) * ROUNDING)
        return lists.replace(cold=lists.cold | ((shown * events).sum(axis=1) < needed))
