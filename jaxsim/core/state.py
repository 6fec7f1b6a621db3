"""What one epoch hands to the next."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.core.fitting import ModelCache, empty_cache
from jaxsim.core.params import Params
from jaxsim.levers.chain import States
from jaxsim.programs import call
from jaxsim.shapes import strongly_typed
from jaxsim.users.policy import PolicyState


class State(struct.PyTreeNode):
    """All that the next step needs, and nothing of past results."""

    epoch: jax.Array  # int32[]: the number of epochs played so far
    policy: PolicyState  # the policy's state, with a leading axis of users
    levers: States  # each lever's state, by the name of its class
    # int32[U]: the epochs that each user has been present for, since a change was last announced
    # to them. It is None unless a lever can make that differ from `epoch`.
    clock: jax.Array | None
    # The next two are None unless a model is kept for several epochs (`retrain_every`).
    trained_on: jax.Array | None  # bool[U, S]: the segments of the last retraining
    cache: ModelCache | None  # the model of the last retraining


def initial_state(params: Params) -> State:
    keeps_model = params.retrain_every > 1
    cache = empty_cache(params.recommender, params.key, params.events) if keeps_model else None
    return state_without_model(params).replace(cache=cache)


def state_without_model(params: Params) -> State:
    """The first state as a checkpoint keeps it. A lost model can be refitted from `trained_on`."""
    nothing_shown = jnp.zeros(params.sizes.events.shape, bool)
    has_clocks = params.levers.overrides("announce_change", "set_presence")
    return State(
        epoch=jnp.int32(0),
        policy=first_policy_state(params),
        levers=params.levers.init(params.world(0)),
        clock=jnp.zeros_like(params.group) if has_clocks else None,
        trained_on=nothing_shown if params.retrain_every > 1 else None,
        cache=None,
    )


def first_policy_state(params: Params) -> PolicyState:
    return strongly_typed(call(params.policy, "init", params.offer, in_axes=0))
