"""The time before the mechanism: each user's rank with all of their data, and with none."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.recommenders.base import FitInfo, Model, Recommender
from jaxsim.recommenders.ranking import Ranks
from jaxsim.simulation.evaluation import Evaluation
from jaxsim.simulation.keys import Purpose, key_for
from jaxsim.simulation.step import Run


class Calibration(struct.PyTreeNode):
    """The ranks behind U(D) and U(∅) of Eq. 13. No mechanism, cost or utility has shaped them."""

    everything: Ranks
    nothing: Ranks


@jax.jit
def fit(recommender: Recommender, key: jax.Array, view: Events) -> tuple[Model, FitInfo]:
    return recommender.fit(key, view)


@jax.jit
def rank_extremes(
    recommender: Recommender, model: Model, evaluation: Evaluation, events: Events
) -> Calibration:
    def rank(disclosed: jax.Array) -> Ranks:
        view = events.select(disclosed).select_attributes(disclosed)
        return evaluation.rank(recommender, model, events.item_counts(), events, view)

    both = jax.lax.map(rank, jnp.array([True, False]))
    return Calibration(*(jax.tree.map(lambda leaf, row=row: leaf[row], both) for row in (0, 1)))


def calibrate(events: Events, run: Run, recommender: Recommender) -> Calibration:
    model, _ = fit(recommender, key_for(run.key, Purpose.CALIBRATION), events)
    return jax.device_get(rank_extremes(recommender, model, run.evaluation, events))


def blank_calibration(evaluation: Evaluation) -> Calibration:
    """The shapes of a calibration, to read a stored one into."""
    blank = Ranks(evaluation.targets, evaluation.targets, evaluation.targets)
    return Calibration(blank, blank)
