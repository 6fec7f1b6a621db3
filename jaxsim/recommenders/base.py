"""What the simulation asks of a recommender."""

from typing import Any, ClassVar

import jax
from flax import struct

from jaxsim.data.events import Events
from jaxsim.errors import UserError

Model = Any  # Any pytree of arrays.


class FitInfo(struct.PyTreeNode):
    passes: jax.Array  # int32[]: passes over the training events, 0 for a closed form


class Recommender(struct.PyTreeNode):
    """Both methods run inside the compiled step, and see only what was disclosed."""

    # A user who discloses fewer events gets the cold-start list.
    min_events: ClassVar[int] = 1
    # Whether `score` has a list for such a user. If not, --cold_start=model means popularity.
    has_cold_start: ClassVar[bool] = True
    # Weights of a user's own cannot follow a changed history, so they rule out --retrain_every.
    per_user_weights: ClassVar[bool] = False
    reads_profiles: ClassVar[bool] = True
    # The fields that each --recipe changes.
    recipes: ClassVar[dict[str, dict[str, Any]]] = {}

    def fit(self, key: jax.Array, view: Events) -> tuple[Model, FitInfo]:
        """Trains from scratch."""
        raise NotImplementedError

    def score(
        self, model: Model, view: Events, users: jax.Array, items: jax.Array | None
    ) -> jax.Array:
        """float32[C, n]: the scores of `items` (int32[C, n]) for `users`; of all items if None."""
        raise NotImplementedError


def check_scores(scores: jax.Array, shape: tuple[int, ...]) -> None:
    """A wrong shape could broadcast, and give wrong ranks in silence."""
    if scores.shape != shape:
        raise UserError(
            f"The recommender's score gave the shape {scores.shape}, not {shape}. Give a row for "
            "each of `users`, with a score for each of its `items`, or for all if that is None."
        )
