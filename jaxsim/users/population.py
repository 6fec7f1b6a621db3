"""Who the users are: their groups, and how much privacy weighs with each."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np


def group_names(weights: Sequence[float]) -> tuple[str, ...]:
    """The paper's names where the weights have its pattern, and else numbers."""
    if len(weights) == 3 and 0 == weights[0] < weights[1] <= weights[2]:
        return ("non_sensitive", "normal", "sensitive")
    return tuple(f"group{number}" for number in range(1, len(weights) + 1))


def draw_groups(key: jax.Array, shares: Sequence[float], num_users: int) -> jax.Array:
    """int32[U]: groups whose sizes follow `shares` as closely as whole users allow."""
    edges = np.round(np.cumsum(shares) / np.sum(shares) * num_users)
    in_order = np.searchsorted(edges, np.arange(num_users), side="right")
    return jax.random.permutation(key, in_order.astype(np.int32))


def sensitivity(weight: jax.Array, gain: jax.Array, full_cost: jax.Array) -> jax.Array:
    """λ of Eq. 13, from U(D) - U(∅) and C(D) - C(∅).

    It is floored at 0: a user whom the cold-start list serves better would be paid to disclose.
    """
    return weight * jnp.maximum(gain, 0) / full_cost
