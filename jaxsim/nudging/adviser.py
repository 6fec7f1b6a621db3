"""The paper's adviser in JAX, for all of a simulation's users at once."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.errors import UserError
from jaxsim.nudging import rule
from jaxsim.nudging.model import PAPER_MODEL


class Belief(NamedTuple):
    """A normal belief about each user's appetite β."""

    mean: jax.Array  # float32[U]
    variance: jax.Array  # float32[U]


def of_segments(sensitivities: Sequence[float], segments: int) -> jax.Array:
    """float32[S]: each segment's δ. If none are given, it rises through the paper's four layers."""
    if not sensitivities:
        layers = np.array(PAPER_MODEL.layer_values, np.float32)
        return jnp.asarray(layers[(len(layers) * np.arange(1, segments + 1) - 1) // segments])
    if len(sensitivities) not in (1, segments):
        raise UserError(
            f"--sensitivities needs one number, or one for each of {segments} segments."
        )
    return jnp.broadcast_to(jnp.array(sensitivities, jnp.float32), segments)


def nudges(belief: Belief, sensitivity: jax.Array) -> jax.Array:
    """bool[U, S]: the segments that the adviser would tell each user to hold back."""
    return rule.should_nudge(sensitivity, belief.mean[:, None])


def would_accept(key: jax.Array, appetite: jax.Array, sensitivity: jax.Array) -> jax.Array:
    """bool[U, S]: a draw of whether users with each `appetite` would take such advice."""
    return jax.random.bernoulli(key, rule.accept_probability(sensitivity, appetite[:, None], jnp))


def updated(
    belief: Belief, sensitivity: jax.Array, nudged: jax.Array, accepted: jax.Array
) -> Belief:
    """The belief after the answers to these nudges (bool[U, S]), one segment after another.

    Each answer lowers the variance, so the estimate settles. With a fixed variance it would wander
    until it passed the highest δ, and no nudge would follow, whatever the true appetite.
    """

    def learn(old: Belief, segment: tuple[jax.Array, ...]) -> tuple[Belief, None]:
        value, asked, withheld = segment
        mean = rule.after_answer(old.mean, value, ~withheld, old.variance, jnp)
        chance = rule.accept_probability(value, old.mean, jnp)
        new = Belief(PAPER_MODEL.bounded(mean, jnp), 1 / (1 / old.variance + chance * (1 - chance)))
        return jax.tree.map(lambda after, before: jnp.where(asked, after, before), new, old), None

    return jax.lax.scan(learn, belief, (sensitivity, nudged.T, accepted.T))[0]
