"""A breach, after which privacy weighs more."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import World
from jaxsim.setting import setting
from jaxsim.setting_types import real, whole

FACTOR = 2.0


class Breach(Lever):
    """Multiplies every λ from one epoch on, and announces that to all users."""

    breach_at: int = setting(
        0,
        whole(0, 10**6),
        "From this epoch on, multiply every lambda by --breach_factor.",
        implies={"breach_factor": FACTOR},
    )
    breach_factor: float = setting(
        FACTOR,
        real(0, 1e6),
        "With --breach_at, what it multiplies lambda by. By default 2.",
        needs="breach_at",
    )

    @property
    def changes_at(self) -> int:
        return 0 if self.breach_factor == 1 else self.breach_at

    def set_lambda(self, state: Any, privacy_lambda: jax.Array, world: World) -> jax.Array:
        return privacy_lambda * jnp.where(world.epoch >= self.breach_at, self.breach_factor, 1)

    def announce_change(self, state: Any, told: jax.Array, world: World) -> jax.Array:
        return told | ((world.epoch == self.breach_at) & (self.breach_factor != 1))
