"""Cuts the stream of (item, next item) pairs into batches of rows."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.data.events import Events
from jaxsim.recommenders.training import Shuffle


class Pairs(NamedTuple):
    """Time comes first: each field is [row length, rows]."""

    item: jax.Array
    target: jax.Array
    restart: jax.Array  # bool: a new user starts here
    real: jax.Array  # bool: not padding


def next_item_batches(events: Events, rows: int, row_length: int) -> Shuffle:
    """Rows run across users, so none is padded and the steps follow the number of events."""
    size, user = len(events.item), events.user
    slot = jnp.arange(size)
    has_next = events.real & (slot + 1 < events.offset.at[user + 1].get(mode="clip"))
    is_first = slot == events.offset[user]
    source = events.replace(item=slot).select(has_next)
    count, most_rows = source.offset[-1], size // row_length + 2

    def shuffle(key: jax.Array) -> tuple[jax.Array, Callable[[jax.Array], Pairs]]:
        shift_key, order_key = jax.random.split(key)
        shift = jax.random.randint(shift_key, (), 0, row_length)  # Each pass cuts elsewhere.
        used_rows = jnp.where(count > 0, -(-(count + shift) // row_length), 0)
        unused = jnp.arange(most_rows) >= used_rows
        order = jnp.argsort(jax.random.uniform(order_key, (most_rows,)) + unused)
        steps = -(-used_rows // rows)

        def batch_at(step: jax.Array) -> Pairs:
            # Dealing rows out in turn leaves no last batch of a few events to jolt the weights.
            row = order.at[step + steps * jnp.arange(rows)].get(mode="fill", fill_value=most_rows)
            pair = row * row_length - shift + jnp.arange(row_length)[:, None]
            real = (pair >= 0) & (pair < count)
            slot = source.item[jnp.where(real, pair, 0)]
            return Pairs(events.item[slot], events.item[slot + 1], is_first[slot], real)

        return steps, batch_at

    return shuffle
