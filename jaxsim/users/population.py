"""Who the users are: their groups, and how much privacy weighs with each."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.errors import UserError
from jaxsim.limits import MAX_GROUPS, MAX_WEIGHT

# From a key and each user's gain from disclosing, for a unit of cost, to each user's group and λ.
Population = Callable[[jax.Array, jax.Array], tuple[Any, Any]]

THIRDS = ("at_zero", "lower_third", "middle_third", "upper_third")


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


def groups_by_weight(weight: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """Names, and each user's group: one for each w if there are few, or else w = 0 and thirds.

    Users with the same w always share a group, so the thirds may be uneven.
    """
    weights, group = np.unique_inverse(weight)
    if len(weights) <= MAX_GROUPS:
        return group_names(weights.tolist()), group
    tops = [0, *np.quantile(weight[weight > 0], [1 / 3, 2 / 3])]
    return THIRDS, np.searchsorted(tops, weight)


def weights_from_appetites(key: jax.Array, variance: float, num_users: int) -> np.ndarray:
    """float64[U]: exp(-β) with a median of 1, for appetites β that are normal, in logits.

    The mean of β cancels. Its quantiles are dealt out, so every seed has the same set of weights.
    """
    from scipy.special import ndtri

    appetite = np.sqrt(variance) * ndtri((np.arange(num_users) + 0.5) / num_users)
    weights = np.minimum(np.exp(-appetite), MAX_WEIGHT)
    return weights[np.asarray(jax.random.permutation(key, num_users))]


def by_weights(
    group: np.ndarray, weight: np.ndarray, scale: str, key: jax.Array, gain: jax.Array
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 13, with each user's `own` gain, or with the mean gain as a `common` scale.

    λ is floored at 0, or a user would be paid to disclose where the cold start serves better.
    """
    gains = np.asarray(gain)
    unit = gains if scale == "own" else gains.mean(dtype=float).astype(np.float32)
    return group, weight.astype(np.float32) * np.maximum(unit, 0)


def is_clearly_positive(gain: np.ndarray) -> bool:
    """Whether the 95% interval of the users' mean gain lies above 0."""
    return len(gain) > 1 and bool(gain.mean() > 1.96 * gain.std(ddof=1) / np.sqrt(len(gain)))


def draw(population: Population, key: jax.Array, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Calls `population`, and checks the groups and λ that it gives."""
    found = population(key, jnp.asarray(gain))
    if not isinstance(found, tuple) or [np.shape(column) for column in found] != [gain.shape] * 2:
        raise UserError(
            f"The population must give (group, lambda), each of the shape {gain.shape}."
        )
    group, privacy_lambda = np.asarray(found[0]), np.asarray(found[1], np.float32)
    if group.dtype.kind not in "biu" or group.min() < 0 or group.max() >= MAX_GROUPS:
        raise UserError(f"The population's groups must be integers from 0 to {MAX_GROUPS - 1}.")
    if not (np.isfinite(privacy_lambda) & (privacy_lambda >= 0)).all():
        raise UserError("Lambda must be finite and at least 0, also where the gain is 0 or below.")
    return group.astype(np.int32), privacy_lambda
