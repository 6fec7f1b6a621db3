"""What disclosing costs a user."""

from collections.abc import Callable

import jax

# shown (bool[U, S]), events in each segment (int32[U, S]) -> float32[U]
Cost = Callable[[jax.Array, jax.Array], jax.Array]


def disclosed_share(shown: jax.Array, sizes: jax.Array) -> jax.Array:
    """Eq. 10: the share of the user's events that is disclosed."""
    return (shown * sizes).sum(axis=-1) / sizes.sum(axis=-1)
