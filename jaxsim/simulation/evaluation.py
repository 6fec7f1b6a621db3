"""The users' side of an epoch: where their held-out items stand in the lists that they get."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.recommenders.base import Model, Recommender
from jaxsim.recommenders.popularity import Popularity
from jaxsim.recommenders.ranking import Ranks, rank_targets

SEEN_FILTERS = ("all", "disclosed", "none")
COLD_STARTS = ("popularity", "model", "random")


class Evaluation(struct.PyTreeNode):
    """Nothing in here reaches training."""

    targets: jax.Array  # int32[U, T]: column 0 pays the reward, and column 1 is the audit item
    negatives: jax.Array | None  # int32[U, n + 1]; None ranks among all items
    seen_filter: str = struct.field(pytree_node=False)
    cold_start: str = struct.field(pytree_node=False)

    def rank(
        self,
        recommender: Recommender,
        model: Model,
        popularity: jax.Array,
        histories: Events,
        view: Events,
    ) -> Ranks:
        """Scores each user from `view`, and those who have nothing in it by the cold start."""
        # Equal scores are worth the mean over all ranks, which is a random list's expected worth.
        cold_list = popularity if self.cold_start == "popularity" else jnp.zeros_like(popularity)

        def score(users: jax.Array, items: jax.Array | None) -> jax.Array:
            scores = recommender.score(model, view, users, items)
            if self.cold_start == "model":
                return scores
            cold_scores = Popularity().score(cold_list, view, users, items)
            return jnp.where(view.lengths[users, None] == 0, cold_scores, scores)

        seen = {"all": histories, "disclosed": view, "none": None}[self.seen_filter]
        return rank_targets(
            score, self.targets, view.num_items, seen=seen, negatives=self.negatives
        )
