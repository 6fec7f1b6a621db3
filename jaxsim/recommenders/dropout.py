"""Dropout that spends eight random bits a unit, not 32, and takes a traced rate."""

import math

import jax
import jax.numpy as jnp


def dropout_scale(key: jax.Array, rate: float, shape: tuple[int, ...]) -> jax.Array:
    """What to multiply by: 0 or 1 / (1 - rate), with the rate rounded to a 256th."""
    size = math.prod(shape)
    draws = jax.random.bits(key, (-(-size // 4),), jnp.uint32).view(jnp.uint8)[:size]
    threshold = jnp.round(rate * 256)
    return (draws.reshape(shape) >= threshold) * (256 / (256 - threshold))
