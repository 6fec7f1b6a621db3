"""What disclosing costs a user."""

from collections.abc import Callable

import jax
from flax import struct


class Sizes(struct.PyTreeNode):
    """What each user has in each segment. Both fields are int32[U, S]."""

    events: jax.Array
    attributes: jax.Array


# shown (bool[U, S]), sizes -> float32[U]
Cost = Callable[[jax.Array, Sizes], jax.Array]


def linear_cost(shown: jax.Array, sizes: Sizes) -> jax.Array:
    """Eq. 9 with β = 1 / history length. Without profiles it is Eq. 10, the disclosed share."""
    return (shown * (sizes.events + sizes.attributes)).sum(axis=-1) / sizes.events.sum(axis=-1)
