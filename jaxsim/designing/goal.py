"""What a menu is judged by: an objective, and constraints such as `disclosed_events<=40%`."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxsim.core.measures import PERCENT, Measure
from jaxsim.errors import UserError
from jaxsim.setting_types import suggest

EACH_GROUP = "each"
DISCLOSURE = "disclosed_events"
ROUNDING = 1e-6  # A constraint that is missed by less is met.
CONSTRAINT = re.compile(
    r"(?:(?P<group>.+)\.)?(?P<measure>\w+)(?P<relation><=|>=)"
    r"(?P<baseline>baseline(?=[+-]|$))?(?:(?P<number>[+-]?(?:\d+\.?\d*|\.\d+))(?P<percent>%)?)?"
)


class Quantity(NamedTuple):
    """A measure's mean over everyone or over a group, as it is or less the baseline's."""

    measure: str
    group: str | None = None
    from_baseline: bool = False


class Constraint(NamedTuple):
    text: str
    quantity: Quantity
    sign: int  # 1 if the quantity must be at least `bound`, and -1 if at most
    bound: float
    is_for_each: bool = False  # whether it was asked of each group, and so may meet an empty one

    def slack(self, value: np.ndarray | float) -> np.ndarray:
        """How far `value` lies on the allowed side of the bound."""
        return self.sign * (np.asarray(value) - self.bound) + ROUNDING


@dataclasses.dataclass(frozen=True)
class Goal:
    objective: Measure
    minimize: bool
    constraints: tuple[Constraint, ...]  # One on each group stands here once for each.
    measures: Mapping[str, Measure]  # all that the runs have

    @property
    def quantities(self) -> list[Quantity]:
        """What the search must know of a menu. An array of scores has these on its last axis."""
        of_constraints = (constraint.quantity for constraint in self.constraints)
        return [Quantity(self.objective.name, None, True), Quantity(DISCLOSURE), *of_constraints]

    @property
    def phrase(self) -> str:
        """The objective within a sentence. One label is meant for a table that shows utilities."""
        return (
            f"{'utility ' if self.objective.name == 'net_utility' else ''}{self.objective.phrase}"
        )

    @property
    def sign(self) -> int:
        return -1 if self.minimize else 1

    def gain(self, scores: np.ndarray) -> np.ndarray:
        """It is above 0 where a menu is better than the baseline, also if lower is better."""
        return self.sign * scores[..., 0]

    def disclosure(self, scores: np.ndarray) -> np.ndarray:
        return scores[..., 1]

    def by_constraint(self, scores: np.ndarray) -> np.ndarray:
        """[constraints, ...]"""
        return np.moveaxis(scores[..., 2:], -1, 0)

    def shortfall(self, scores: np.ndarray, margins: np.ndarray | None = None) -> np.ndarray:
        """By how much the constraints are missed in all. A group with nobody in it misses none."""
        spare = self.by_constraint(np.zeros_like(scores) if margins is None else margins)
        rows = zip(self.constraints, self.by_constraint(scores), spare, strict=True)
        missed = (
            np.fmax(margin - constraint.slack(value), 0) for constraint, value, margin in rows
        )
        return sum(missed, np.zeros(scores.shape[:-1]))

    def ranking(self, scores: np.ndarray, errors: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """The places of menus, from the best. Of equal ones, that with fewer options is better.

        A menu that only just meets a constraint would fail it on other users half of the time. So
        those come first that gain something with a standard error to spare on each constraint.
        """
        gain = self.gain(scores)
        is_safe = (self.shortfall(scores, errors) == 0) & (gain > 0)
        return np.lexsort((np.array(sizes), -gain, ~is_safe, self.shortfall(scores)))


def parse_constraints(given: str | Sequence[str] | None) -> list[Constraint]:
    texts = ",".join([given] if isinstance(given, str) else map(str, given or ()))
    return [_parse(text) for text in re.sub(r"\s", "", texts).split(",")] if texts else []


def make_goal(
    objective: str | None,
    minimize: bool,
    constraints: Sequence[Constraint],
    measures: Mapping[str, Measure],
    groups: Sequence[str],
) -> Goal:
    """Checks the names against the `measures` and the `groups` that the runs have."""

    def measure_called(name: str, flag: str) -> Measure:
        if name not in measures:
            raise UserError(
                f"--{flag} cannot use {name}, as the search has no such measure of each user."
                f"{suggest(name, measures)} It has {', '.join(measures)}. A lever that pays adds "
                "payments and net_utility, and --measure adds your own."
            )
        return measures[name]

    objective = objective or ("audit_ndcg" if "audit_ndcg" in measures else "ndcg")
    by_group = []
    for constraint in constraints:
        measure, group, _ = constraint.quantity
        in_percent = measure_called(measure, "constraints").unit == PERCENT
        if in_percent and abs(constraint.bound) > 1 and not constraint.text.endswith("%"):
            raise UserError(f"{measure} is a fraction. Did you mean {constraint.text}%?")
        # A constraint has lost its spaces, which a name from a user table may have.
        group = next((name for name in groups if "".join(name.split()) == group), group)
        constraint = constraint._replace(quantity=constraint.quantity._replace(group=group))
        if group not in (None, EACH_GROUP, *groups):
            raise UserError(
                f"There is no group {group} for {constraint.text}. "
                f"Use {', '.join(groups)} or {EACH_GROUP}."
            )
        by_group += _for_each(constraint, groups) if group == EACH_GROUP else [constraint]
    return Goal(measure_called(objective, "objective"), minimize, tuple(by_group), measures)


def _for_each(constraint: Constraint, groups: Sequence[str]) -> list[Constraint]:
    text, quantity = constraint.text.removeprefix(EACH_GROUP), constraint.quantity
    return [
        constraint._replace(
            text=name + text, quantity=quantity._replace(group=name), is_for_each=True
        )
        for name in groups
    ]


def _parse(text: str) -> Constraint:
    parts = CONSTRAINT.fullmatch(text)
    if not parts or not (parts["baseline"] or parts["number"]):
        raise UserError(
            f"Cannot read the constraint {text!r}. Write a measure, <= or >=, and a number or "
            "baseline, as in --constraints='disclosed_events<=40%,each.welfare>=baseline'. "
            "A shell needs the quotes."
        )
    quantity = Quantity(parts["measure"], parts["group"], bool(parts["baseline"]))
    bound = float(parts["number"] or 0) / (100 if parts["percent"] else 1)
    return Constraint(text, quantity, 1 if parts["relation"] == ">=" else -1, bound)
