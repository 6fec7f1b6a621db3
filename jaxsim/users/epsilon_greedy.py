"""The paper's bandit (§3.4.3)."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.users.policy import Offer, Policy

HALF_LIFE_PER_OPTION = 3
# Eq. 13 makes all and nothing worth the same at w = 1. Rounding must not decide between them.
EQUAL_WITHIN = 1e-6


class Estimates(struct.PyTreeNode):
    value: jax.Array  # float32[K]: Q, each option's mean reward so far
    count: jax.Array  # int32[K]: N, how often each was taken


class EpsilonGreedy(Policy):
    initial_epsilon: float = 0.5

    def init(self, offer: Offer) -> Estimates:
        return Estimates(jnp.zeros_like(offer.cost), jnp.zeros(offer.cost.shape, jnp.int32))

    def epsilon(self, epoch: jax.Array, offer: Offer) -> jax.Array:
        return self.initial_epsilon * 0.5 ** (epoch / (HALF_LIFE_PER_OPTION * offer.size))

    def select(
        self, state: Estimates, key: jax.Array, epoch: jax.Array, offer: Offer
    ) -> tuple[jax.Array, jax.Array]:
        value = jnp.where(offer.allowed, state.value + offer.bonus, -jnp.inf)
        # Many users score 0 whatever they do: breaking their ties at random would disclose data.
        greedy = jnp.argmin(jnp.where(value >= value.max() - EQUAL_WITHIN, offer.cost, jnp.inf))

        coin, point = jax.random.uniform(key, (2,))
        odds = offer.allowed / (state.count + 1)  # Eq. 15
        edges = jnp.cumsum(odds)
        last_allowed = jnp.argmax(offer.allowed * jnp.arange(1, len(odds) + 1))
        reached = (offer.allowed & (edges > point * edges[-1])).at[last_allowed].set(True)
        explores = coin < self.epsilon(epoch, offer)  # Eq. 14
        return jnp.where(explores, jnp.argmax(reached), greedy), greedy

    def update(self, state: Estimates, choice: jax.Array, reward: jax.Array) -> Estimates:
        taken = jnp.arange(len(state.count)) == choice
        count = state.count + taken
        mean = state.value + (reward - state.value) / jnp.maximum(count, 1)
        return Estimates(jnp.where(taken, mean, state.value), count)
