"""Users who arrive, leave or are told of a change. Each then has their own count of epochs."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.params import Params
from jaxsim.core.state import State, first_policy_state
from jaxsim.levers.inputs import World
from jaxsim.users.policy import PolicyState


def after_announcements(state: State, params: Params, world: World) -> State:
    """`state`, in which the users who are told of a change in this epoch start anew."""
    if state.clock is None:
        return state
    told = params.levers.announce_change(state.levers, jnp.zeros_like(world.present), world)
    policy = only_for(told, first_policy_state(params), state.policy)
    return state.replace(policy=policy, clock=jnp.where(told, 0, state.clock))


def users_epoch(state: State) -> tuple[jax.Array, int | None]:
    """The epoch as users count it, and its axis of users if each has a count of their own."""
    return (state.epoch, None) if state.clock is None else (state.clock, 0)


def only_for(users: jax.Array, new: PolicyState, old: PolicyState) -> PolicyState:
    """The `new` state for these `users` (bool[U]), and the `old` one for the others."""

    def pick(first: Any, second: Any) -> jax.Array:
        return jax.vmap(jnp.where)(users, first, second)

    return jax.tree.map(pick, new, old)
