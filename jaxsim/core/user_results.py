"""What a measure is given: an epoch's record, in the terms of users, events and lists."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.core.params import Params
from jaxsim.core.records import UserRecord
from jaxsim.core.views import platform_view, training_events
from jaxsim.data.events import Events
from jaxsim.users.costs import Sizes


class UserResults(struct.PyTreeNode):
    """What happened to each user in one epoch. A `Measure`'s function takes it."""

    epoch: jax.Array  # int32[]
    choice: jax.Array  # int32[U]: the option taken
    greedy: jax.Array  # int32[U]: the option that the user thought best
    shown: jax.Array  # bool[U, S]: the segments that were disclosed
    share: jax.Array  # float32[U]: the share of the user's events that those segments hold
    trained: Any  # bool[U, S]: the segments that were trained on
    served: Any  # bool[U, S]: the segments that the lists were made from
    present: Any  # bool[U]: the users who are on the platform
    profile_shown: jax.Array | None  # bool[U]: None without profiles
    ndcg: jax.Array  # float32[U]: the mean NDCG@100 of the rewarded items
    audit_ndcg: jax.Array | None  # float32[U]: None without audit items
    utility: jax.Array  # float32[U]: as `ndcg`, but by the run's `--utility`
    audit_utility: jax.Array | None  # float32[U]: None without audit items
    reward: jax.Array  # float32[U]
    metrics: dict[str, jax.Array]  # the levers' metrics by name, each float32[U]
    group: jax.Array  # int32[U]
    privacy_lambda: jax.Array  # float32[U]: λ, as any lever has set it
    sizes: Sizes  # how many events and attributes each user has in each segment
    utility_is_ndcg: bool = struct.field(pytree_node=False)
    # The measures that every run has get None for the rest, as they do for `trained`, `served` and
    # `present` unless a lever can set those.
    lists: Any = None  # int32[U, list_length]: top items, best first, and -1 for none
    histories: Any = None  # `Events`: all that users could disclose
    disclosed: Any = None  # `Events`: those in `shown`
    held: Any = None  # `Events`: those in any use, with the noise that training gets
    categories: Any = None  # with `--categories`, a dict of bool[I]: each one's items
    attribute: Any = None  # with `--infer`, int32[U]: each user's class, and -1 if unknown
    among: Any = None  # bool[U]: the users that a `pooled` measure is asked about


def user_results(params: Params, epoch: Any, record: UserRecord) -> UserResults:
    """`record` may have a leading axis of epochs, which the results then have too."""
    shown, profile_shown = record.segments(params.menu.options), None
    if (attribute_segment := params.menu.attribute_segment) is not None:
        profile_shown = (shown & (params.sizes.attributes > 0))[..., attribute_segment].any(axis=-1)
    utility = record.ndcg if record.utility is None else record.utility
    has_audit_item, set_lambda = utility.shape[-1] > 1, record.privacy_lambda
    return UserResults(
        epoch=epoch,
        choice=record.choice,
        greedy=record.greedy,
        shown=shown,
        share=record.disclosed / params.sizes.events.sum(axis=1),
        trained=record.trained,
        served=record.served,
        present=record.present,
        profile_shown=profile_shown,
        ndcg=record.ndcg[..., 0],
        audit_ndcg=record.ndcg[..., 1] if has_audit_item else None,
        utility=utility[..., 0],
        audit_utility=utility[..., 1] if has_audit_item else None,
        reward=record.reward,
        metrics=record.metrics,
        group=params.group,
        privacy_lambda=params.privacy_lambda if set_lambda is None else set_lambda,
        sizes=params.sizes,
        utility_is_ndcg=record.utility is None,
    )


def full_results(params: Params, epoch: Any, record: UserRecord, list_length: int) -> UserResults:
    """One epoch's results with its events and lists. XLA drops what a measure does not read."""
    results = user_results(params, epoch, record)
    trained = record.trained_segments(params.menu.options)
    served = results.shown if record.served is None else record.served
    everyone = jnp.ones(len(params.group), bool)

    def view(events: Events, segments: jax.Array) -> Events:
        return platform_view(events, params.menu, jnp.asarray(segments))

    return results.replace(
        trained=trained,
        served=served,
        present=everyone if record.present is None else record.present,
        lists=record.lists[:, :list_length] if list_length and record.lists is not None else None,
        histories=params.events,
        disclosed=view(params.events, results.shown),
        held=view(training_events(params), trained | served),
        categories=params.categories,
        attribute=params.attribute,
        among=everyone,
    )
