"""The users' side of an epoch: where their held-out items stand in the lists that they get."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.programs import call
from jaxsim.recommenders.base import Model, Recommender, check_scores
from jaxsim.recommenders.negatives import NO_ITEM, PendingDraw
from jaxsim.recommenders.popularity import Popularity
from jaxsim.recommenders.ranks import Ranks, blank_ranks, expected_utility, rank_targets
from jaxsim.recommenders.utilities import Utility, ndcg

PINNED_SCORE = 1e38  # above any model's, and within float32


class Evaluation(struct.PyTreeNode):
    """The held-out items, and the rules for ranking them. None of it reaches training."""

    # int32[U, T]: the items that pay the reward, and then the audit items. A user who has fewer of
    # either has NO_ITEM in the other places.
    targets: jax.Array
    negatives: jax.Array | PendingDraw | None  # int32[U, n + 1]; None ranks among all items
    seen_filter: str = struct.field(pytree_node=False)
    cold_start: str = struct.field(pytree_node=False)
    reward_items: int = struct.field(pytree_node=False, default=1)
    list_length: int = struct.field(pytree_node=False, default=0)  # the top items to keep

    def without_audit(self) -> "Evaluation":
        """Only what rewards need, so also without lists."""
        return self.replace(targets=self.targets[:, : self.reward_items], list_length=0)

    def blank_ranks(self) -> Ranks:
        return blank_ranks(self.targets, self.list_length)

    def worth(self, ranks: Ranks, num_items: int, utility: Utility = ndcg) -> jax.Array:
        """float32[U, 2]: the mean utility of the rewarded items, and of the audit items if any."""
        real = self.targets != NO_ITEM
        values = jnp.where(real, expected_utility(ranks, num_items, utility), 0)
        roles = slice(self.reward_items), slice(self.reward_items, None)
        means = [values[:, at].sum(1) / real[:, at].sum(1) for at in roles if real[:, at].size]
        return jnp.stack(means, axis=1)

    def rank(
        self,
        recommender: Recommender,
        model: Model,
        popularity: jax.Array,
        histories: Events,
        view: Events,
        wanted: jax.Array | None = None,
        pinned: jax.Array | None = None,
    ) -> Ranks:
        """Ranks each user's held-out items by the model's scores of what is disclosed, `view`.

        A user who disclosed too little gets the cold-start list. The whole `histories` serve only
        to leave out the items that a user has seen. `wanted` (bool[U]) may spare some users, and
        `pinned` (int32[U, P]) are items to put first.
        """
        # Equal scores are worth the mean over all ranks, which is a random list's expected worth.
        cold_list = jnp.zeros_like(popularity) if self.cold_start == "random" else popularity

        def by_model(users: jax.Array, items: jax.Array | None) -> jax.Array:
            scores = call(recommender, "score", model, view, users, items)
            check_scores(scores, (len(users), view.num_items) if items is None else items.shape)
            if self._cold_list_is_models(recommender):
                return scores
            cold_scores = Popularity().score(cold_list, view, users, items)
            is_cold = view.lengths[users, None] < recommender.min_events
            return jnp.where(is_cold, cold_scores, scores)

        def score(users: jax.Array, items: jax.Array | None) -> jax.Array:
            scores = by_model(users, items)
            if pinned is None:
                return scores
            items = jnp.arange(view.num_items) if items is None else items
            for place in reversed(range(pinned.shape[1])):
                is_pinned = (items == pinned[users, place, None]) & ~jnp.isnan(scores)
                scores = jnp.where(is_pinned, PINNED_SCORE / (place + 1), scores)
            return scores

        return rank_targets(
            score,
            jnp.maximum(self.targets, 0),
            view.num_items,
            seen={"all": histories, "disclosed": view, "none": None}[self.seen_filter],
            negatives=self.negatives,
            wanted=wanted,
            top=self.list_length,
            shuffle_zeros=self.cold_start == "random",
        )

    def rank_cold(
        self, recommender: Recommender, model: Model, popularity: jax.Array, histories: Events
    ) -> Ranks:
        """Ranks the rewarded items in the list that each user would get for disclosing nothing."""
        if not self._cold_list_is_models(recommender):
            recommender, model = Popularity(), popularity  # It spares the model's scores.
        nothing = jax.tree.map(jnp.zeros_like, histories)
        return self.without_audit().rank(recommender, model, popularity, histories, nothing)

    def _cold_list_is_models(self, recommender: Recommender) -> bool:
        return self.cold_start == "model" and recommender.has_cold_start
