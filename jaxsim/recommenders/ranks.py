"""Ranks held-out items by counting higher scores, and turns ranks into utilities."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.errors import UserError
from jaxsim.recommenders.negatives import NO_ITEM, PendingDraw, draw_negatives
from jaxsim.recommenders.utilities import Utility, ndcg

# Returns scores [C, n] from users [C] and items [C, n]. If the items are None, it scores all.
Scorer = Callable[[jax.Array, jax.Array | None], jax.Array]

CHUNK_SCORES = 2**22
CHUNK_USERS = 128
CHUNK_EVENTS = 2**13
# Scoring a sampled item gathers its embedding, which takes about this many scores' memory.
SAMPLED_SCORE_SIZE = 16


class Ranks(struct.PyTreeNode):
    """The ranks of T targets for each of U users. The first three fields are [U, T].

    With ties, a target is equally likely to have any rank from `higher + 1` to `higher + tied`.
    """

    higher: jax.Array  # int32: the number of items that score higher
    tied: jax.Array  # int32: items with the same score, the target too; 0 if it is not ranked
    diverged: jax.Array  # bool: one of the user's scores was NaN
    top: jax.Array | None = None  # int32[U, k]: the best items, and NO_ITEM where they run out


def blank_ranks(targets: jax.Array, top: int = 0) -> Ranks:
    """Those of users who were not ranked."""
    zeros = jnp.zeros(targets.shape, jnp.int32)
    return Ranks(zeros, zeros, zeros > 0, jnp.full((len(targets), top), NO_ITEM) if top else None)


def expected_utility(ranks: Ranks, num_items: int, utility: Utility = ndcg) -> jax.Array:
    """float32[U, T]: the mean utility over the tied ranks, and NaN where a score was NaN."""
    by_rank = jnp.asarray(utility(jnp.arange(1, num_items + 1)), jnp.float32)
    if by_rank.shape != (num_items,):
        raise UserError(f"The utility gave the shape {by_rank.shape}. Give a value for each rank.")
    total = jnp.cumulative_sum(by_rank, include_initial=True)
    shared = (total[ranks.higher + ranks.tied] - total[ranks.higher]) / jnp.maximum(ranks.tied, 1)
    # A difference of cumulative sums has rounding error, so an untied rank is looked up directly.
    value = jnp.where(ranks.tied == 1, by_rank[ranks.higher], shared)
    return jnp.where(ranks.diverged, jnp.nan, value)


def rank_targets(
    score: Scorer,
    targets: jax.Array,
    num_items: int,
    *,
    seen: Events | None = None,
    negatives: jax.Array | PendingDraw | None = None,
    wanted: jax.Array | None = None,
    top: int = 0,
    shuffle_zeros: bool = False,
    chunk_users: int | None = None,
) -> Ranks:
    """Ranks each of `targets` (int32[U, T]) separately, for a chunk of users at a time.

    Args:
        seen: each user's items that are left out of the ranking.
        negatives: the items to rank against, drawn from exactly those that are not in `seen`.
            A `PendingDraw` is drawn here. If None, a target is ranked against all items.
        wanted: bool[U], the users to rank. The others are not scored, and get `tied` = 0.
        top: how many of each user's best unseen items to keep, from among all items. Of items
            with equal scores the first are kept, unless `shuffle_zeros` and they score 0.
    """
    if isinstance(negatives, PendingDraw):
        assert seen is not None
        negatives = draw_negatives(negatives.key, seen, negatives.count)
    num_users = len(targets)
    size = num_items if negatives is None else SAMPLED_SCORE_SIZE * negatives.shape[1]
    size = max(size, num_items) if top else size
    chunk = min(num_users, chunk_users or max(1, min(CHUNK_USERS, CHUNK_SCORES // size)))
    wanted = jnp.ones(num_users, bool) if wanted is None else wanted
    (queue,) = jnp.nonzero(wanted, size=num_users + chunk, fill_value=num_users)
    if seen is not None:
        owner = seen.user
        place = jnp.full(num_users + 1, -1).at[queue].max(jnp.arange(len(queue)))[owner]

    def rank_chunk(index: jax.Array, ranks: Ranks) -> Ranks:
        slots = jax.lax.dynamic_slice_in_dim(queue, index * chunk, chunk)
        users = jnp.minimum(slots, num_users - 1)
        unseen: jax.Array | bool = True
        if negatives is None or top:
            scores = score(users, None)
            chex.assert_shape(scores, (chunk, num_items))
            unseen = True if seen is None else _unseen(seen, place, index * chunk, users)
        if negatives is None:
            competes = unseen if isinstance(unseen, bool) else unseen[:, None]
            found = _count(jnp.take_along_axis(scores, targets[users], axis=1), scores, competes)
        else:
            found = _among_negatives(score, users, targets[users], negatives[users])
        if top:
            scores = scores + _tiny_noise(users, num_items) if shuffle_zeros else scores
            found = found.replace(top=_best(jnp.where(unseen, scores, -jnp.inf), top))
        return jax.tree.map(lambda old, new: old.at[slots].max(new, mode="drop"), ranks, found)

    chunks = -(-jnp.sum(wanted) // chunk)
    ranks = jax.lax.fori_loop(0, chunks, rank_chunk, blank_ranks(targets, top))
    if seen is None:
        return ranks
    is_target = seen.item[:, None] == targets.at[owner].get(mode="clip")
    left_out = (
        jnp.zeros_like(ranks.tied).at[owner].add(is_target.astype(jnp.int32), mode="drop") > 0
    )
    return ranks.replace(tied=jnp.where(left_out, 0, ranks.tied))


def _best(scores: jax.Array, count: int) -> jax.Array:
    """int32[C, count]: the items with the highest `scores` [C, I], none of them at -inf."""
    padding = max(0, count - scores.shape[1])
    scores = jnp.pad(scores.astype(jnp.float32), ((0, 0), (0, padding)), constant_values=-jnp.inf)
    best, items = jax.lax.top_k(scores, count)
    return jnp.where(best > -jnp.inf, items, NO_ITEM)


def _tiny_noise(users: jax.Array, num_items: int) -> jax.Array:
    """float32[C, I]: fixed for each user, and so small that it reorders only scores of 0."""
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(0), users)
    return 1e-25 * jax.vmap(lambda key: jax.random.uniform(key, (num_items,)))(keys)


def _among_negatives(
    score: Scorer, users: jax.Array, targets: jax.Array, negatives: jax.Array
) -> Ranks:
    scores = score(users, jnp.concatenate([targets, jnp.maximum(negatives, 0)], axis=1))
    target_scores, negative_scores = jnp.split(scores, [targets.shape[1]], axis=1)
    is_target = negatives[:, None] == targets[..., None]  # [C, T, n + 1]
    is_spare = jnp.arange(negatives.shape[1]) == negatives.shape[1] - 1
    dropped = jnp.where(is_target.any(axis=-1, keepdims=True), is_target, is_spare)
    ranks = _count(target_scores, negative_scores, ~dropped & (negatives != NO_ITEM)[:, None])
    return ranks.replace(tied=ranks.tied + 1)


def _count(target_scores: jax.Array, scores: jax.Array, competes: jax.Array | bool) -> Ranks:
    """Ranks `target_scores` [C, T] among the `scores` [C, n] where `competes` [C, T or 1, n]."""
    others, target = scores[:, None], target_scores[..., None]
    return Ranks(
        higher=jnp.sum(competes & (others > target), axis=-1, dtype=jnp.int32),
        tied=jnp.sum(competes & (others == target), axis=-1, dtype=jnp.int32),
        diverged=jnp.isnan(target_scores) | jnp.isnan(scores).any(axis=-1, keepdims=True),
    )


def _unseen(seen: Events, place: jax.Array, first: jax.Array, users: jax.Array) -> jax.Array:
    """Returns which items each of `users` has no event of in `seen`, as bool[C, I].

    `users` are consecutive in the queue of users to rank, from position `first`. `place` (int32[N])
    is the queue position of each event's user. Events are read in blocks, to bound the memory.
    """
    start, stop = seen.offset[users[0]], seen.offset[users[-1] + 1]

    def mark(block: jax.Array, unseen: jax.Array) -> jax.Array:
        slot = start + block * CHUNK_EVENTS + jnp.arange(CHUNK_EVENTS)
        row = jnp.where((slot < stop) & (place[slot] >= first), place[slot] - first, len(users))
        return unseen.at[row, seen.item[slot]].min(False, mode="drop")

    blocks = -(-(stop - start) // CHUNK_EVENTS)
    return jax.lax.fori_loop(0, blocks, mark, jnp.ones((len(users), seen.num_items), bool))
