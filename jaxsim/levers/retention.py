"""Deletion takes time, or never happens."""

import jax
import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Uses, World
from jaxsim.setting import setting
from jaxsim.setting_types import or_word, whole

NEVER, FOREVER = -1, 2**31 - 1


class Retention(Lever):
    """Keeps a withdrawn segment in training for some epochs. Serving from it stops at once.

    Users choose by an option's own cost, but their reported reward bears that of all that is held.
    The state (int32[U, S]) is the last epoch in which each segment was given for training.
    """

    retention: int = setting(
        0,
        or_word(whole(0), "forever"),
        "How many epochs a withdrawn segment stays in training.",
    )

    def __post_init__(self) -> None:
        if isinstance(self.retention, str) and self.retention == "forever":
            object.__setattr__(self, "retention", FOREVER)

    def init(self, world: World) -> jax.Array:
        return jnp.full(world.sizes.events.shape, NEVER)

    def set_uses(self, state: jax.Array, uses: Uses, world: World) -> tuple[jax.Array, Uses]:
        # A user who leaves takes their data along.
        given = jnp.where(
            world.present[:, None], jnp.where(uses.trained, world.epoch, state), NEVER
        )
        retained = (given != NEVER) & (world.epoch - given <= self.retention) & ~uses.trained
        return given, uses.replace(
            trained=uses.trained | retained,
            charged=uses.charged | retained,
            overlooked=uses.overlooked | (retained & ~uses.charged),
        )
