"""The found menu's one test: a sweep under fresh seeds, read on the other half of the users."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxsim.analysis.reports.comparison import Scenario, scenarios
from jaxsim.analysis.reports.variant import Variant
from jaxsim.analysis.study import Study
from jaxsim.designing.brief import Brief
from jaxsim.designing.goal import Constraint, Quantity
from jaxsim.designing.halves import Runs
from jaxsim.designing.search import size_of
from jaxsim.pages.table import Interval
from jaxsim.runner.sweeps.grid import Point, expand


class Check(NamedTuple):
    constraint: Constraint
    value: Interval

    @property
    def is_met(self) -> bool:
        return bool(self.constraint.slack(self.value.mean) >= 0)

    @property
    def is_clear(self) -> bool:
        """Whether the whole interval lies on one side of the bound."""
        low, high = self.constraint.slack(np.array(self.value[1:])) >= 0
        return bool(low == high)


def confirming_grid(brief: Brief, menu: str) -> dict[str, Any]:
    """The sweep of the baseline, the menu, the built-in menus of its size and any of the user's."""
    size = size_of(menu)
    built_in = [f"latest:{size - 1}", f"oldest:{size - 1}"] if size > 2 else []
    if size > 2 and size.bit_count() == 1:
        built_in.append(f"separate:{size.bit_length() - 1}")
    mechanisms = {name: name for name in (brief.baseline, menu, *built_in)} | brief.others
    return brief.given | {"mechanism": mechanisms, "seeds": brief.seeds}


def confirming_points(brief: Brief, menu: str) -> list[Point]:
    """Only the menu and the baseline are rerun under other assumptions, with any measures."""
    return [
        dataclasses.replace(
            point,
            kept_in_reruns=("measure",)
            if point.labels["mechanism"] in (menu, brief.baseline)
            else None,
        )
        for point in expand(confirming_grid(brief, menu))
    ]


@dataclasses.dataclass(frozen=True)
class Confirmation:
    brief: Brief
    menu: str
    scenario: Scenario  # Its own means and verdicts count all users, and so are not used.

    @classmethod
    def of(cls, brief: Brief, menu: str, study: Study) -> "Confirmation | None":
        """None unless every run of the menu and of the baseline has finished."""
        runs = [run for run in study.members if run.labels["mechanism"] in (menu, brief.baseline)]
        if not all(run.summary for run in runs):
            return None
        failed = {run.labels["mechanism"] for run in study.members if not run.summary}
        whole = [run for run in study.members if run.labels["mechanism"] not in failed]
        return cls(brief, menu, scenarios(dataclasses.replace(study, members=whole))[0])

    @property
    def mechanisms(self) -> list[str]:
        return list(dict.fromkeys(run.labels["mechanism"] for run in self.scenario.runs))

    def runs(self, mechanism: str) -> Runs:
        return [run.users for run in self.scenario.runs if run.labels["mechanism"] == mechanism]

    def summaries(self, mechanism: str) -> list[dict[str, Any]]:
        entry = self.scenario.entry(mechanism)
        return entry.summaries if entry else []

    def value(self, mechanism: str, quantity: Quantity) -> Interval:
        runs, baseline = self.runs(mechanism), self.runs(self.brief.baseline)
        return self.brief.confirming.estimate(runs, baseline, quantity).interval()

    def gain(
        self, mechanism: str, over: str | None = None, group: str | None = None, level: float = 0.95
    ) -> Interval:
        """By default over the baseline. It is above 0 for the better, also if lower is better."""
        sides = [self.runs(mechanism), self.runs(over or self.brief.baseline)]
        first, second = sides[:: self.brief.goal.sign]
        quantity = Quantity(self.brief.goal.objective.name, group, True)
        return self.brief.confirming.estimate(first, second, quantity).interval(level)

    @property
    def checks(self) -> list[Check]:
        """Those on a group with none of these users are left out."""
        constraints = self.brief.goal.constraints
        checks = (Check(one, self.value(self.menu, one.quantity)) for one in constraints)
        return [check for check in checks if not np.isnan(check.value.mean)]

    @property
    def groups(self) -> list[str]:
        return np.unique(self.brief.confirming.column(self.runs(self.menu), "group")).tolist()

    @property
    def variants(self) -> list[tuple[Variant, Interval | None]]:
        """Each variant of the robustness table, with the menu's gain there if it has one."""
        return [
            (one, dataclasses.replace(self, scenario=one.comparison).gain(self.menu))
            if one.counts
            else (one, None)
            for one in self.scenario.variants
        ]

    def takers(self, group: str | None) -> np.ndarray:
        """float[K]: the share of the group's users who end up preferring each option."""
        runs, half = self.runs(self.menu), self.brief.confirming
        weights = half.weights(runs, Quantity("", group)).ravel()
        options = self.summaries(self.menu)[0]["options"]
        return np.bincount(half.column(runs, "greedy").ravel(), weights, options)
