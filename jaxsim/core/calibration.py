"""Finds each user's gain from disclosing, from which their λ follows (Eq. 13).

One model is trained on all histories, as before any mechanism. Each user is then ranked with all of
their data, and with none of it.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxsim.core.fitting import fit
from jaxsim.core.ranking import Evaluation
from jaxsim.core.stacking import map_stacked
from jaxsim.data.events import Events
from jaxsim.platforms import program
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.ranks import Ranks
from jaxsim.recommenders.utilities import Utility
from jaxsim.users.costs import Cost, Sizes, checked_cost


class Calibration(struct.PyTreeNode):
    """The ranks behind U(D) and U(∅). They depend on no mechanism, cost or utility."""

    everything: Ranks
    nothing: Ranks


class CalibrationTask(NamedTuple):
    """All that a calibration depends on, besides the histories."""

    recommender: Recommender
    key: jax.Array
    evaluation: Evaluation


def calibrate(
    devices: Sequence[Any], events: Events, tasks: Sequence[CalibrationTask]
) -> list[Calibration]:
    """`tasks` must have the same layout, as an accelerator stacks them."""
    popularity = np.bincount(events.item, minlength=events.num_items).astype(np.float32)
    no_events = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), events)
    everyone = np.ones(events.num_users, bool)  # Regret ranks fewer users, in the same program.
    fits = map_stacked(fit, ((task.recommender, task.key, events) for task in tasks), devices)
    rankings = (
        (task.evaluation, task.recommender, model, popularity, events, view, everyone, None)
        for task, (model, _) in zip(tasks, fits, strict=True)
        for view in (events, no_events)
    )
    ranks = jax.device_get(list(map_stacked(Evaluation.rank, rankings, devices)))
    return list(map(Calibration, ranks[::2], ranks[1::2]))


@functools.partial(program, static_argnames=("num_items", "cost", "utility"))
def gain_from_disclosing(
    calibration: Calibration,
    evaluation: Evaluation,
    sizes: Sizes,
    num_items: int,
    cost: Cost,
    utility: Utility,
) -> jax.Array:
    """float32[U]: (U(D) - U(∅)) / (C(D) - C(∅)), and NaN where the cost does not rise."""
    everything, nothing = (
        evaluation.worth(ranks, num_items, utility)[:, 0]
        for ranks in (calibration.everything, calibration.nothing)
    )
    whole = jnp.ones(sizes.events.shape, bool)
    rise = checked_cost(cost, whole, sizes) - checked_cost(cost, ~whole, sizes)
    return jnp.where(rise > 0, (everything - nothing) / rise, jnp.nan)


def blank_calibration(evaluation: Evaluation) -> Calibration:
    """The shapes of a calibration, to read a stored one into."""
    blank = Ranks(evaluation.targets, evaluation.targets, evaluation.targets)
    return Calibration(blank, blank)
