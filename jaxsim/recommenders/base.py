"""What the simulation asks of a recommender."""

from typing import Any

import jax
from flax import struct

from jaxsim.data.events import Events

Model = Any  # Any pytree of arrays.


class FitInfo(struct.PyTreeNode):
    passes: jax.Array  # int32[]: passes over the training events, 0 for a closed form


class Recommender(struct.PyTreeNode):
    """Both methods run inside the compiled step, and see only what was disclosed."""

    def fit(self, key: jax.Array, view: Events) -> tuple[Model, FitInfo]:
        """Trains from scratch."""
        raise NotImplementedError

    def score(
        self, model: Model, view: Events, users: jax.Array, items: jax.Array | None
    ) -> jax.Array:
        """float32[C, n]: the scores of `items` (int32[C, n]) for `users`; of all items if None."""
        raise NotImplementedError
