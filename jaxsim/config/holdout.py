"""Splits a log into histories and held-out items, and settles how those items are ranked."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.config.private_columns import check_inferable
from jaxsim.config.registry import with_array_leaves
from jaxsim.config.settings import CUT_BY, Settings
from jaxsim.core.keys import Purpose, key_for
from jaxsim.core.ranking import Evaluation
from jaxsim.data.events import Events, to_device
from jaxsim.data.log import Log, columns_taken
from jaxsim.data.splitting import split_log
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.negatives import NO_ITEM, PendingDraw, draw_negatives
from jaxsim.recommenders.training import GradientRecommender, Validation

MAX_REPEAT_SHARE = 0.05
MAX_ITEMS_RANKED_IN_FULL = 10_000
DEFAULT_EVAL_NEGATIVES = 1000


@dataclasses.dataclass(frozen=True)
class Holdout:
    settings: Settings  # with the seen filter and the number of negatives settled
    log: Log
    histories: Log
    events: Events  # the histories, on the device
    key: jax.Array
    evaluation: Evaluation
    delay: dict[str, float | None]  # from a history's last event to a target, as a median
    notes: tuple[str, ...]  # for the summary: each rule that the data decided, and why

    def adapt(self, recommender: Recommender) -> Recommender:
        """`recommender` with array fields, set to rank in validation as it will be ranked."""
        if isinstance(recommender, GradientRecommender):
            skip_seen = self.settings.seen_filter != "none"
            validation = Validation(skip_seen, self.settings.eval_negatives or 0)
            recommender = recommender.replace(validation=validation)
        return with_array_leaves(recommender)

    def describe(self, recommender: Recommender) -> dict[str, Any]:
        """What a summary says of the data and the ranking."""
        notes = list(self.notes)
        if self.log.profile and not recommender.reads_profiles:
            notes.append("This model makes no use of profiles, so disclosing one gains nothing.")
        return {
            "seed": self.settings.seed,
            "users": self.histories.num_users,
            "users_read": self.log.users_read,
            "dropped_users": self.log.num_users - self.histories.num_users,
            "items": self.log.num_items,
            **{name: getattr(self.settings, name) for name in CUT_BY},
            **self.delay,
            "seen_filter": self.settings.seen_filter,
            "eval_negatives": self.settings.eval_negatives,
            "profiles": list(self.log.profile),
            "notes": notes,
        }


def make_holdout(log: Log, settings: Settings) -> Holdout:
    counts = settings.reward_items, settings.audit_items
    roles = int(np.count_nonzero(counts))
    histories, held_out, delays = split_log(log, sum(counts), roles, settings.split, settings.gap)
    if settings.infer:
        check_inferable(histories, settings.infer)
    seen_filter, negatives, notes = settings.seen_filter, settings.eval_negatives, []
    if log.reading.get("guessed"):
        taken = columns_taken(log.reading["columns"])
        notes.append(f"The log has no header, and was read as {taken}.")
    if unwanted := sum(log.reading.get("dropped", {}).values()):
        notes.append(f"Rows of the log that --where dropped: {unwanted:,}.")
    if unlike := log.reading.get("unlike_duplicates"):
        notes.append(
            "Rows dropped for repeating an earlier row's user, item and time, although they differ "
            f"from it in --event_columns: {unlike:,}."
        )
    if settings.user_table and not settings.profiles:
        notes.append("Users disclose nothing from --user_table. With --profiles they could.")
    if dropped := log.num_users - histories.num_users:
        notes.append(
            f"Users dropped for having no history, or too few events after it: {dropped:,}."
        )
    if log.profile and (lacking := np.count_nonzero(~histories.has_attribute.any(axis=1))):
        notes.append(f"Users who have no profile to disclose: {lacking:,}.")
    if seen_filter is None:
        repeats = histories.repeat_share()
        seen_filter = "none" if repeats > MAX_REPEAT_SHARE else "all"
        if seen_filter == "none":
            notes.append(
                f"Seen items stay in the ranking, because {repeats:.0%} of the events repeat an "
                "item. --seen_filter=all leaves them out."
            )
    if negatives is None:
        negatives = DEFAULT_EVAL_NEGATIVES if log.num_items > MAX_ITEMS_RANKED_IN_FULL else 0
        if negatives:
            notes.append(
                f"NDCG is against {negatives:,} sampled items, because the catalogue has over "
                f"{MAX_ITEMS_RANKED_IN_FULL:,}. --eval_negatives=0 ranks among all."
            )

    events, key = to_device(histories), jax.random.key(np.uint32(settings.seed))
    targets, drawn = _draw(key, events, held_out, counts[0], negatives, seen_filter)
    evaluation = Evaluation(targets, drawn, seen_filter, settings.cold_start, counts[0])
    settings = dataclasses.replace(settings, seen_filter=seen_filter, eval_negatives=negatives)
    delay = {
        "target_delay_events": settings.gap + 1 + float(np.median(np.nonzero(held_out >= 0)[1])),
        "target_delay_seconds": float(np.nanmedian(delays)) if log.dated else None,
    }
    return Holdout(settings, log, histories, events, key, evaluation, delay, tuple(notes))


def _deal(key: jax.Array, held_out: jax.Array, reward_items: int) -> jax.Array:
    """Deals each user's held-out items (int32[U, T]) into `Evaluation.targets`, at random.

    A user with fewer than T gets the two roles in the same proportion, and at least one of each.
    """
    users, width = held_out.shape
    if width == reward_items:
        return held_out
    if width == 2:  # Dealing two is the toss of a coin.
        return jnp.where(jax.random.bernoulli(key, shape=(users, 1)), held_out[:, ::-1], held_out)
    real, column = held_out != NO_ITEM, jnp.arange(width)
    order = jnp.argsort(jnp.where(real, jax.random.uniform(key, real.shape), 1), axis=1)
    held = real.sum(axis=1, keepdims=True)
    rewarded = jnp.clip(-(-held * reward_items // width), 1, held - 1)
    is_rewarded = column < reward_items
    card = jnp.where(is_rewarded, column, column - reward_items + rewarded)
    dealt = jnp.take_along_axis(jnp.take_along_axis(held_out, order, 1), card, 1)
    return jnp.where(card < jnp.where(is_rewarded, rewarded, held), dealt, NO_ITEM)


@functools.partial(jax.jit, static_argnames=("reward_items", "negatives", "seen_filter"))
def _draw(
    root: jax.Array,
    events: Events,
    held_out: jax.Array,
    reward_items: int,
    negatives: int,
    seen_filter: str,
) -> tuple[jax.Array, jax.Array | PendingDraw | None]:
    """Draws which held-out items pay each user's reward, and the items that they compete with."""
    targets = _deal(key_for(root, Purpose.AUDIT), held_out, reward_items)
    if not negatives:
        return targets, None
    key = key_for(root, Purpose.NEGATIVES)
    if seen_filter == "disclosed":
        return targets, PendingDraw(key, negatives)
    return targets, draw_negatives(key, events, negatives, skip_seen=seen_filter == "all")
