"""The same list for everyone: the items with the most disclosed events."""

import jax
import jax.numpy as jnp

from jaxsim.data.events import Events
from jaxsim.recommenders.base import FitInfo, Recommender


class Popularity(Recommender):
    reads_profiles = False

    def fit(self, key: jax.Array, view: Events) -> tuple[jax.Array, FitInfo]:
        return view.item_counts(), FitInfo(passes=jnp.int32(0))

    def score(
        self, model: jax.Array, view: Events, users: jax.Array, items: jax.Array | None
    ) -> jax.Array:
        if items is None:
            return jnp.broadcast_to(model, (len(users), view.num_items))
        return model[items]
