"""Measures on the users' top ten items, which `--measure` asks for by name.

A pooled measure gives each user the statistic plus that user's first-order effect on it. Their mean
is the statistic, and their spread gives its interval.
"""

import jax
import jax.numpy as jnp

from jaxsim.core.measures import PERCENT, Measure
from jaxsim.core.user_results import UserResults

LIST_LENGTH = 10


def coverage(users: UserResults) -> jax.Array:
    exposure, num_items = _exposure(users), users.histories.num_items
    # Without a user, the items that only their list has would be lost.
    only_theirs = _summed_over_list(users, exposure == 1)
    return with_effects((exposure > 0).mean(), only_theirs / num_items, users.among)


def exposure_gini(users: UserResults) -> jax.Array:
    exposure = _exposure(users)
    total, weight = jnp.maximum(exposure.sum(), 1), 2 * _percentiles(exposure) - 1
    gini = (weight * exposure).sum() / total
    return with_effects(gini, _summed_over_list(users, weight - gini) / total, users.among)


def list_popularity(users: UserResults) -> jax.Array:
    listed = jnp.maximum((users.lists >= 0).sum(axis=1), 1)
    return _summed_over_list(users, _percentiles(users.histories.item_counts())) / listed


def with_effects(statistic: jax.Array, effects: jax.Array, among: jax.Array) -> jax.Array:
    """float32[U], from what each user `among` adds to a statistic of them all."""
    return statistic + among.sum() * effects - (effects * among).sum()


def share_below(values: jax.Array, among: jax.Array) -> jax.Array:
    """For each of `values`, the share of those `among` that are lower. Equal ones count half."""
    order = jnp.argsort(values)
    counts = jnp.cumulative_sum(among[order], dtype=jnp.int32, include_initial=True)
    below, up_to = (
        counts[jnp.searchsorted(values[order], values, side, method="scan_unrolled")]
        for side in ("left", "right")
    )
    return (below + up_to) / (2 * jnp.maximum(among.sum(), 1))


def _exposure(users: UserResults) -> jax.Array:
    """int32[I]: in how many of the lists each item stands."""
    counted = (users.lists >= 0) & users.among[:, None]
    blank = jnp.zeros(users.histories.num_items, jnp.int32)
    return blank.at[users.lists].add(counted.astype(jnp.int32))


def _summed_over_list(users: UserResults, by_item: jax.Array) -> jax.Array:
    return jnp.where(users.lists >= 0, by_item[users.lists], 0).sum(axis=1, dtype=jnp.float32)


def _percentiles(values: jax.Array) -> jax.Array:
    return share_below(values, jnp.ones(len(values), bool))


_MEASURES = [
    Measure(
        "coverage",
        "Coverage",
        PERCENT,
        coverage,
        "the share of items that stand in anyone's top ten",
        list_length=LIST_LENGTH,
        pooled=True,
    ),
    Measure(
        "exposure_gini",
        "Exposure Gini",
        PERCENT,
        exposure_gini,
        "how unequally the places in the top tens are shared among all items",
        list_length=LIST_LENGTH,
        pooled=True,
    ),
    Measure(
        "list_popularity",
        "List popularity",
        PERCENT,
        list_popularity,
        "the mean percentile of a user's top ten, by their events in all histories",
        list_length=LIST_LENGTH,
    ),
]
LIST_MEASURES = {measure.name: measure for measure in _MEASURES}
