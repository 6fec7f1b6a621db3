"""Paired differences between runs, from their users or as an archive keeps them."""

import collections
import itertools
from collections.abc import Sequence

import numpy as np

from jaxsim.analysis.intervals import Estimate, mean_of
from jaxsim.analysis.study import (
    BEHAVIOUR_LABEL,
    Differences,
    Pair,
    StoredRun,
    are_alike,
    measure_source,
)
from jaxsim.config.declarations import declaration
from jaxsim.core.measures import IN_GROUP, Shown, measures_shown

ALL_USERS = ""  # in place of a group's name

# Paired values that are no measure of one run. No user's measure can have a space in its name.
WORSE_OFF, BETTER_OFF = "worse off", "better off"  # 1 if a user's welfare is lower, or higher
LOST_IN_AUDIT = "lost in audit"  # the gain in rewarded NDCG less that in audit NDCG
MIRRORED = {WORSE_OFF: BETTER_OFF, BETTER_OFF: WORSE_OFF}  # by the two sides changing places
ROUNDING = 1e-6  # Welfare that differs by less is the same.

Side = Sequence[StoredRun]  # one side of a comparison: a run for each seed


def is_paired(setting: str) -> bool:
    """Whether runs that differ in this setting still have the same users and groups."""
    return (declared := declaration(setting)) is not None and declared.paired


def per_user(side: Side, column: str) -> np.ndarray:
    """A column of the runs' user tables, as an array of users by seeds."""
    return np.stack([run.users[column] for run in side], axis=1)


def difference(
    first: Side, second: Side, measure: str, group: str | None, kept: Differences
) -> Estimate | None:
    """The paired difference in a measure, from the runs' users or else from those `kept`.

    It is None if an archived run, which has no users, was not kept with this other side, or
    if nobody is in the group on both sides.
    """
    if all(run.users for run in (*first, *second)):
        return _from_users(first, second, measure, group)
    for sign, pair, name in (
        (1, _pair(first, second), measure),
        (1 if measure in MIRRORED else -1, _pair(second, first), MIRRORED.get(measure, measure)),
    ):
        if found := kept.get(pair, {}).get(name, {}).get(group or ALL_USERS):
            return found._replace(mean=sign * found.mean)
    return None


def new_differences(runs: Sequence[StoredRun], kept: Differences) -> Differences:
    """The differences that a report may ask for and `kept` lacks, among runs that have users."""
    sides: dict[tuple, dict[int, StoredRun]] = collections.defaultdict(dict)
    for run in (run for run in runs if run.summary):
        labels = tuple(run.labels_but("seed", BEHAVIOUR_LABEL).items())
        sides[labels][run.labels["seed"]] = run
    found: Differences = {}
    for one, other in itertools.combinations(sides, 2):
        apart = {name for name, _ in set(one) ^ set(other)}
        seeds = sorted(sides[one].keys() & sides[other].keys())
        first, second = ([sides[labels][seed] for seed in seeds] for labels in (one, other))
        paired = apart == {"mechanism"} or all(map(is_paired, apart))
        is_new = WORSE_OFF not in kept.get(_pair(first, second), {})  # An older archive lacks it.
        both = first + second
        if paired and seeds and is_new and all(run.users for run in both) and are_alike(both):
            names = [
                measure.name
                for measure in measures_shown(Shown.INTERVALS, first[0].description)
                if all(measure.name in run.users for run in both)
                if len({measure_source(run.description, measure.name) for run in both}) == 1
            ]
            names += [*MIRRORED, *([LOST_IN_AUDIT] if "audit_ndcg" in names else [])]
            found[_pair(first, second)] = {name: _by_group(first, second, name) for name in names}
    return found


def _by_group(first: Side, second: Side, measure: str) -> dict[str, Estimate]:
    groups = [ALL_USERS, *np.unique(per_user(first, "group"))]
    found = {group: _from_users(first, second, measure, group) for group in groups}
    return {group: estimate for group, estimate in found.items() if estimate}


def _from_users(first: Side, second: Side, measure: str, group: str | None) -> Estimate | None:
    """A seed gives both sides the same users. A user's population may group them differently."""
    among = None
    if group:
        among = (per_user(first, "group") == group) & (per_user(second, "group") == group)
        if not among.any():
            return None
        if all(measure + IN_GROUP in run.users for run in (*first, *second)):
            measure += IN_GROUP
    return mean_of(_paired_values(first, second, measure), among)


def _paired_values(first: Side, second: Side, measure: str) -> np.ndarray:
    if measure == LOST_IN_AUDIT:
        return _paired_values(first, second, "ndcg") - _paired_values(first, second, "audit_ndcg")
    if measure in MIRRORED:
        gain = _paired_values(first, second, "welfare")
        return ((gain if measure == BETTER_OFF else -gain) > ROUNDING).astype(float)
    return per_user(first, measure) - per_user(second, measure)


def _pair(first: Side, second: Side) -> Pair:
    return tuple(run.key for run in first), tuple(run.key for run in second)
