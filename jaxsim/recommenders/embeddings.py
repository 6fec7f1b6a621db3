"""Looks rows up in a table of embeddings, with a gradient that repeats exactly on a GPU."""

import jax
import jax.numpy as jnp

from jaxsim.platforms import by_platform

LARGEST_SUM = 2.0**30  # Half of what an int32 holds, which leaves room for rounding.
SMALLEST_UNIT = 1e-36  # Avoids a division by zero where a row's gradient is all zeros.


@jax.custom_vjp
def look_up(table: jax.Array, index: jax.Array) -> jax.Array:
    """`table[index]`: float32[..., H] from a table [R, H] and int32[...]."""
    return table[index]


def add_as_floats(table: jax.Array, index: jax.Array, rows: jax.Array) -> jax.Array:
    """Returns an array like `table`, whose row r is the sum of the `rows` with `index` r."""
    return jnp.zeros_like(table).at[index].add(rows)


def add_as_integers(table: jax.Array, index: jax.Array, rows: jax.Array) -> jax.Array:
    """Computes the same sums as `add_as_floats`, in fixed point.

    A GPU's threads add in whatever order they arrive, which changes a sum of floats but not one of
    integers. Each row of the table gets the finest unit in which its sum cannot overflow.
    """
    largest = jnp.zeros(len(table), rows.dtype).at[index].max(jnp.abs(rows).max(axis=-1))
    count = jnp.zeros(len(table), jnp.int32).at[index].add(1)
    unit = jnp.maximum(largest * (count / LARGEST_SUM), SMALLEST_UNIT)[:, None]
    whole = jnp.round(rows / unit[index]).astype(jnp.int32)
    return jnp.zeros(table.shape, jnp.int32).at[index].add(whole) * unit


def add_rows(table: jax.Array, index: jax.Array, rows: jax.Array) -> jax.Array:
    """Computes those sums in the form that repeats exactly on the device at hand."""
    return by_platform(table, index, rows, plain=add_as_floats, gpu=add_as_integers)


def _forward(table: jax.Array, index: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    return table[index], (table, index)


def _backward(saved: tuple[jax.Array, jax.Array], d_rows: jax.Array) -> tuple[jax.Array, None]:
    return add_rows(*saved, d_rows), None


look_up.defvjp(_forward, _backward)
