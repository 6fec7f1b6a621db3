"""What a disclosure pays: the one that a user made, and any that they could have made."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.faults import Fault, differ, flag
from jaxsim.core.fitting import ModelCache
from jaxsim.core.params import Params
from jaxsim.core.records import Choices, Disclosure, Served, UserRecord
from jaxsim.core.views import disclosure_of, reported_events, serving_view
from jaxsim.data.events import Events
from jaxsim.levers.chain import States
from jaxsim.levers.inputs import Outcome, World
from jaxsim.programs import is_plug_in
from jaxsim.recommenders.negatives import NO_ITEM
from jaxsim.recommenders.ranks import Ranks
from jaxsim.recommenders.utilities import ndcg
from jaxsim.users.costs import checked_cost


class Settlement(NamedTuple):
    levers: States  # their next states
    record: UserRecord
    felt: jax.Array  # float32[U]: the reward that users learn from, without any overlooked cost
    faults: jax.Array


def settle(params: Params, world: World, disclosure: Disclosure, served: Served) -> Settlement:
    """Each user's reward, with all that led to it."""
    chain, choices = params.levers, disclosure.choices
    shown, uses = disclosure.shown, disclosure.uses
    worth = functools.partial(params.evaluation.worth, served.ranks, world.num_items)
    quality, utility = worth(ndcg), None if params.utility is ndcg else worth(params.utility)
    cold_utility = None
    if served.cold is not None:
        rewarded = params.evaluation.without_audit()
        cold_utility = rewarded.worth(served.cold, world.num_items, params.utility)[:, 0]
    disclosed = (shown * params.sizes.events).sum(axis=1)
    cost = checked_cost(params.cost, uses.charged, params.sizes)
    outcome = Outcome(
        choice=choices.choice,
        greedy=choices.greedy,
        shown=shown,
        share=disclosed / params.sizes.events.sum(axis=1),
        utility=(quality if utility is None else utility)[:, 0],
        cold_utility=cold_utility,
        privacy_lambda=world.sensitivity,
        cost=cost,
        transfer=jnp.zeros_like(cost),
        metrics={},
    )
    levers, settled = chain.settle(disclosure.levers, outcome, world)
    felt, has_uses = settled, chain.overrides("set_uses")
    if has_uses:
        noticed = checked_cost(params.cost, uses.charged & ~uses.overlooked, params.sizes)
        _, felt = chain.settle(disclosure.levers, outcome.replace(cost=noticed), world)
    lists = served.ranks.top
    record = UserRecord(
        choice=choices.choice,
        greedy=choices.greedy,
        disclosed=disclosed,
        ndcg=quality,
        reward=settled.reward,
        utility=utility,
        shown=shown if chain.levers else None,
        metrics=settled.metrics,
        trained=uses.trained if has_uses else None,
        served=uses.served if has_uses else None,
        present=world.present if chain.overrides("set_presence") else None,
        privacy_lambda=world.sensitivity if chain.overrides("set_lambda") else None,
        lists=None if lists is None else jnp.where(world.present[:, None], lists, NO_ITEM),
    )
    unsettled = settled.replace(cost=outcome.cost, transfer=outcome.transfer, metrics={})
    faults = flag(Fault.OUTCOME, differ(outcome, unsettled))
    return Settlement(chain.end_epoch(levers, settled, world), record, felt.reward, faults)


def all_take(params: Params, world: World, levers: States, option: jax.Array) -> Disclosure:
    """What would be disclosed if every user took `option`."""
    choice = jnp.full(len(params.group), option)
    return disclosure_of(params, world, levers, Choices(choice, choice, faults=jnp.int32(0)))


def trial(
    params: Params, epoch: jax.Array, levers: States, option: jax.Array
) -> tuple[Events, jax.Array | None]:
    """What the lists would be made from if every user took `option`, and any pinned items."""
    disclosure = all_take(params, params.world(epoch, levers), levers, option)
    return serving_view(reported_events(params), params.menu, disclosure), disclosure.pinned


def options_to_weigh(params: Params) -> jax.Array:
    """bool[U, K]: each user's options, if they have a choice. A lever could open any other."""
    allowed = params.offer.allowed
    return (allowed & (allowed.sum(axis=1, keepdims=True) > 1)) | params.levers.overrides("offer")


def cold_ranks(params: Params, cache: ModelCache) -> Ranks | None:
    """The rewarded items' ranks in the cold-start list, if a lever needs them."""
    if not params.levers.needs_cold:
        return None
    model = params.recommender, cache.model, cache.popularity
    return params.evaluation.rank_cold(*model, params.events)


def option_rewards(
    params: Params, epoch: jax.Array, levers: States, cache: ModelCache
) -> jax.Array:
    """float32[U, K]: what each option would pay each user, with the model held fixed.

    Only the rewarded items are ranked, and only for the users who have a choice to make. What a
    trial does to the levers' states is discarded.
    """
    params = params.replace(evaluation=params.evaluation.without_audit())
    world, reported = params.world(epoch, levers), reported_events(params)
    matters, cold = options_to_weigh(params) & world.present[:, None], cold_ranks(params, cache)
    model = params.recommender, cache.model, cache.popularity

    def rewards(last: Any, option: jax.Array) -> tuple[Any, jax.Array]:
        (last_basis, last_ranks, was_ranked), wanted = last, matters[:, option]
        disclosure = all_take(params, world, levers, option)
        view, pinned = serving_view(reported, params.menu, disclosure), disclosure.pinned
        basis = _basis_of_list(params, view, pinned)
        repeats = False if basis is None else was_ranked & (basis == last_basis).all(axis=1)
        unknown = wanted & ~jnp.bool_(repeats)
        ranks = params.evaluation.rank(*model, params.events, view, unknown, pinned)
        kept = jnp.reshape(repeats, (-1, 1))
        ranks = jax.tree.map(functools.partial(jnp.where, kept), last_ranks, ranks)
        paid = settle(params, world, disclosure, Served(ranks, cold)).felt
        return (basis, ranks, wanted | repeats), paid

    basis = _basis_of_list(params, *trial(params, epoch, levers, jnp.int32(0)))  # for its shape
    first = jax.tree.map(jnp.zeros_like, basis), params.evaluation.blank_ranks(), params.group < 0
    return jax.lax.scan(rewards, first, jnp.arange(len(params.menu.options)))[1].T


def _basis_of_list(params: Params, view: Events, pinned: jax.Array | None) -> jax.Array | None:
    """int32[U, n]: all that each user's list follows from, or None if that may be everything.

    A sequence model reads only the latest events. So most of the larger options of a menu like
    `latest:16` give the list of the option before them, which need not be ranked again.
    """
    model = params.recommender
    if (
        is_plug_in(model)
        or not model._scored_events
        or params.evaluation.seen_filter == "disclosed"
    ):
        return None
    items, real = view.latest(jnp.arange(view.num_users), model._scored_events)
    others = [columns for columns in (view.profile, pinned) if columns is not None]
    return jnp.hstack([jnp.where(real, items, NO_ITEM).T, *others])
