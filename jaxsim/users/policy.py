"""What the simulation asks of a user's policy."""

from typing import Any, ClassVar

import jax
from flax import struct

from jaxsim.component import Component

PolicyState = Any  # Any pytree of arrays.


class Offer(struct.PyTreeNode):
    """The options before one user. It is all that a policy knows of the platform."""

    allowed: jax.Array  # bool[K]: the options that may be chosen now
    cost: jax.Array  # float32[K]: each option's privacy cost, before λ
    size: jax.Array  # int32[]: how many options this user's menu has
    bonus: jax.Array | float = (
        0.0  # float32[K]: added to each option's value before the best is picked
    )


class Policy(Component):
    """How a user chooses. It is written for one user, in JAX: the step maps it over all of them.

    Its annotated fields are its numeric settings.
    """

    # If True, `observe` is told what every option would have paid under each model.
    sees_every_option: ClassVar[bool] = False
    _FACTS: ClassVar[tuple[str, ...]] = ("sees_every_option",)

    def init(self, offer: Offer) -> PolicyState:
        """The user's state: any pytree of arrays. It is checkpointed."""
        raise NotImplementedError

    def select(
        self, state: PolicyState, key: jax.Array, epoch: jax.Array, offer: Offer
    ) -> tuple[jax.Array, jax.Array]:
        """The option taken, and the one that the user thinks best. Both must be allowed.

        Where they differ, the choice counts as exploration. `epoch` counts from the user's
        arrival, or from the last change that a lever announced to them.
        """
        raise NotImplementedError

    def update(self, state: PolicyState, choice: jax.Array, reward: jax.Array) -> PolicyState:
        """The next state, with the same shapes and types."""
        raise NotImplementedError
