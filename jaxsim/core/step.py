"""One epoch of the simulation, as a pure function. Equation numbers are those of Chen et al."""

import jax
import jax.numpy as jnp

from jaxsim.core.faults import Fault, differ, flag
from jaxsim.core.fitting import ModelCache, fit
from jaxsim.core.keys import Purpose, key_for
from jaxsim.core.noticing import after_announcements, only_for, users_epoch
from jaxsim.core.params import Params
from jaxsim.core.records import Choices, Disclosure, EpochResult, Request, Served
from jaxsim.core.rewards import option_rewards, settle
from jaxsim.core.state import State
from jaxsim.core.views import (
    disclosure_of,
    platform_view,
    reported_events,
    serving_view,
    training_events,
)
from jaxsim.data.events import Events
from jaxsim.programs import call
from jaxsim.shapes import assert_like
from jaxsim.users.policy import PolicyState


@jax.jit
def step(state: State, params: Params) -> tuple[State, EpochResult]:
    # 1. Each user picks an option from the menu.
    choices = choose(state, params)
    # 2. The options disclose some segments of the users' histories to the platform.
    disclosure, request = disclose(state, params, choices)
    # 3. The platform trains a recommender from scratch on what was disclosed.
    cache, passes = retrain(state.epoch, request, state.cache)
    # 4. Each user gets a list, whose worth follows from the ranks of their held-out items in it.
    served = recommend(params.events, request, cache)
    # 5. Each user is rewarded with that worth less the cost to their privacy, and learns from it.
    state, result = learn(state, params, disclosure, served, passes)
    state = weigh_options(state, params, cache)  # This is only for informed users.
    return state.replace(cache=cache if params.retrain_every > 1 else None), result


def choose(state: State, params: Params) -> Choices:
    world = params.world(state.epoch, state.levers)
    state = after_announcements(state, params, world)
    offer = params.levers.offer(state.levers, params.offer, world)
    users = jnp.arange(len(params.group))
    keys = jax.random.split(key_for(params.key, Purpose.CHOICE, state.epoch), len(users))
    epoch, its_axis = users_epoch(state)
    inputs, axes = (state.policy, keys, epoch, offer), (0, 0, its_axis, 0)
    choice, greedy = map(jnp.int32, call(params.policy, "select", *inputs, in_axes=axes))
    assert_like((users, users), (choice, greedy), "What the policy's select gives, over all users,")
    allowed = offer.allowed.at[users, choice].get(mode="fill", fill_value=False)
    return Choices(choice, greedy, faults=flag(Fault.CHOICE, jnp.any((choice < 0) | ~allowed)))


def disclose(state: State, params: Params, choices: Choices) -> tuple[Disclosure, Request]:
    """What the users disclosed as they know it, and as the platform gets it."""
    world = params.world(state.epoch, state.levers)
    disclosure = disclosure_of(params, world, state.levers, choices)
    uses, reported, for_training = disclosure.uses, reported_events(params), training_events(params)
    view = training = serving_view(reported, params.menu, disclosure)
    if params.levers.overrides("set_uses", "set_lists", "perturb_training"):
        training = platform_view(for_training, params.menu, uses.trained)
    cycle_start, trained_on = state.epoch - state.epoch % params.retrain_every, None
    if state.cache is not None and state.trained_on is not None:
        trained_on = earlier = jnp.where(state.epoch == cycle_start, uses.trained, state.trained_on)
        # A run that resumes within a cycle has lost its model, and refits it from the same data.
        lost = (state.cache.trained_at != cycle_start) & (state.epoch != cycle_start)
        training = jax.lax.cond(
            lost,
            lambda _: platform_view(for_training, params.menu, earlier),
            lambda now: now,
            training,
        )
    request = Request(
        recommender=params.recommender,
        evaluation=params.evaluation,
        key=key_for(params.key, Purpose.TRAINING, cycle_start),
        view=view,
        training=training,
        retrain_every=params.retrain_every,
        pinned=disclosure.pinned,
        needs_cold=params.levers.needs_cold,
    )
    offsets = [reported.offset, for_training.offset]
    faults = choices.faults | flag(Fault.EVENTS, differ(offsets, [params.events.offset] * 2))
    if params.recommender.per_user_weights:
        faults |= flag(Fault.USES, differ(uses.trained, uses.served))
    choices = choices.replace(faults=faults)
    return disclosure.replace(choices=choices, trained_on=trained_on), request


def retrain(
    epoch: jax.Array, request: Request, cache: ModelCache | None
) -> tuple[ModelCache, jax.Array]:
    """The model of this retraining cycle, and the passes that training it took in this epoch."""
    cycle_start = epoch - epoch % request.retrain_every

    def train() -> tuple[ModelCache, jax.Array]:
        model, info = fit(request.recommender, request.key, request.training)
        passes = jnp.where(epoch == cycle_start, jnp.int32(info.passes), 0)
        return ModelCache(model, request.training.item_counts(), cycle_start), passes

    if cache is None:
        return train()
    return jax.lax.cond(cache.trained_at == cycle_start, lambda: (cache, jnp.int32(0)), train)


def recommend(histories: Events, request: Request, cache: ModelCache) -> Served:
    evaluation, model = request.evaluation, (request.recommender, cache.model, cache.popularity)
    ranks = evaluation.rank(*model, histories, request.view, pinned=request.pinned)
    return Served(ranks, evaluation.rank_cold(*model, histories) if request.needs_cold else None)


def learn(
    state: State, params: Params, disclosure: Disclosure, served: Served, passes: jax.Array
) -> tuple[State, EpochResult]:
    world = params.world(state.epoch, state.levers)
    state = after_announcements(state, params, world)
    levers, users, felt, faults = settle(params, world, disclosure, served)
    policy = call(params.policy, "update", state.policy, users.choice, felt, in_axes=0)
    what = "The state that the policy's update gives, over all users,"
    state = state.replace(
        epoch=state.epoch + 1,
        policy=only_for(world.present, assert_like(state.policy, policy, what), state.policy),
        levers=levers,
        clock=None if state.clock is None else state.clock + world.present,
        trained_on=disclosure.trained_on,
    )
    return state, EpochResult(users, passes, disclosure.choices.faults | faults)


def weigh_options(state: State, params: Params, cache: ModelCache) -> State:
    """Shows users who see every option what each would have paid, once a model has served its time.

    `state` is the one after that epoch. Any sooner, and users could select on one model's luck.
    """
    if not params.policy.sees_every_option:
        return state

    def weighed() -> PolicyState:
        rewards = option_rewards(params, state.epoch - 1, state.levers, cache)
        return observe(state, params, rewards)

    if params.retrain_every == 1:
        return state.replace(policy=weighed())
    cycle_ends = state.epoch % params.retrain_every == 0
    return state.replace(policy=jax.lax.cond(cycle_ends, weighed, lambda: state.policy))


def observe(state: State, params: Params, rewards: jax.Array) -> PolicyState:
    epochs, its_axis = users_epoch(state)
    retraining, axes = jnp.maximum(epochs - 1, 0) // params.retrain_every, (0, 0, its_axis)
    policy = call(params.policy, "observe", state.policy, rewards, retraining, in_axes=axes)
    policy = assert_like(state.policy, policy, "The state that the policy's observe gives")
    return only_for(params.world(state.epoch - 1, state.levers).present, policy, state.policy)
