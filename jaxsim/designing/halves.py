"""The two halves of the users, and means over one of them.

Other seeds deal the same held-out events anew, so they are no fresh test of a menu that was picked
for its score. Other users are.
"""

import dataclasses
import hashlib
from collections.abc import Sequence

import numpy as np

from jaxsim.analysis.intervals import Estimate, mean_of
from jaxsim.analysis.study import Columns
from jaxsim.core.measures import IN_GROUP, is_weighted_by_events
from jaxsim.designing.goal import DISCLOSURE, Quantity

Runs = Sequence[Columns]  # one menu's table of users for each seed


@dataclasses.dataclass(frozen=True)
class Half:
    """It knows users by their ids, as a variant of the robustness table may drop some."""

    searched: frozenset[str]
    is_searched: bool  # False for everyone else

    def members(self, user_ids: np.ndarray) -> np.ndarray:
        return np.array([user in self.searched for user in user_ids]) == self.is_searched

    def column(self, runs: Runs, name: str) -> np.ndarray:
        """[members, seeds]"""
        return np.stack([run[name] for run in runs], axis=1)[self.members(runs[0]["user"])]

    def weights(self, runs: Runs, quantity: Quantity) -> np.ndarray:
        """float[members, seeds]: each one's weight in the mean. All are 0 for an empty group."""
        events = self.column(runs, "events")
        weights = events if is_weighted_by_events(quantity.measure) else np.ones_like(events)
        if quantity.group is not None:
            weights = weights * (self.column(runs, "group") == quantity.group)
        return weights / max(1, weights.sum())

    def estimate(self, runs: Runs, baseline: Runs, quantity: Quantity) -> Estimate:
        """The mean is NaN for a group that has none of these users."""
        # The share of all events is the users' own shares, weighted by their events.
        name = "disclosed" if quantity.measure == DISCLOSURE else quantity.measure
        name += IN_GROUP if quantity.group and name + IN_GROUP in runs[0] else ""
        values, weights = self.column(runs, name), self.weights(runs, quantity)
        if quantity.from_baseline:
            values = values - self.column(baseline, name)
        if not (counted := weights > 0).any():
            return Estimate(np.nan, np.nan, 1)
        mean = np.sum(weights * values)
        # A weighted mean has, to first order, the error of the plain mean of these.
        return mean_of(mean + (values - mean) * weights * counted.sum(), counted)


def split_users(user_ids: np.ndarray, seed: int) -> tuple[Half, Half]:
    """The users whom the search counts, and the others."""
    order = sorted(user_ids, key=lambda user: hashlib.sha256(f"{seed}/{user}".encode()).digest())
    searched = frozenset(order[: len(order) // 2])
    return Half(searched, True), Half(searched, False)
