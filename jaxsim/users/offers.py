"""From a menu to what each user is offered."""

import functools

import jax
import jax.numpy as jnp

from jaxsim.users.costs import Cost, Sizes
from jaxsim.users.policy import Offer

PROFILE_MARGIN = 0.01  # What the profile must add to an option's value to be preferred (§4.3).


@functools.partial(jax.jit, static_argnames="cost")
def make_offers(
    options: jax.Array, valid: jax.Array, sizes: Sizes, forced: jax.Array, cost: Cost
) -> Offer:
    """Users who are `forced` (bool[U]) disclose the most events, and choose only on the profile."""

    def price(option: jax.Array) -> tuple[jax.Array, ...]:
        shown = jnp.broadcast_to(option, sizes.events.shape)
        events, attributes = ((shown * s).sum(axis=1) for s in (sizes.events, sizes.attributes))
        return cost(shown, sizes), events, attributes > 0

    costs, events, has_profile = (table.T for table in jax.lax.map(price, options))

    def most_events(among: jax.Array) -> jax.Array:
        best = jnp.argmax(jnp.where(among, events, -1), axis=1, keepdims=True)
        return among & (jnp.arange(len(options)) == best)

    fullest = most_events(valid & has_profile) | most_events(valid & ~has_profile)
    return Offer(
        allowed=jnp.where(forced[:, None], fullest, valid),
        cost=costs,
        size=valid.sum(axis=1),
        bonus=has_profile * jnp.float32(-PROFILE_MARGIN),
    )
