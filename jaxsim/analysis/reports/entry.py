"""One row of a comparison, and the means and differences of its runs."""

import dataclasses
from typing import Any

import numpy as np

from jaxsim.analysis.differences import difference
from jaxsim.analysis.intervals import Interval
from jaxsim.analysis.reports.regroup import MENU
from jaxsim.analysis.study import (
    Differences,
    StoredRun,
    measure_source,
)
from jaxsim.mechanisms.words import is_placebo
from jaxsim.runner.wording import is_informed

REFERENCE = "full"
ERROR_RATE = 0.05
# A platform that pays nothing nets the first of these that its runs have.
UTILITIES = ("audit_utility", "utility", "audit_ndcg", "ndcg")
# The measures that only a lever adds. Without one, each is a number, or another measure.
WITHOUT_LEVER: dict[str, float | tuple[str, ...]] = {
    "payments": 0.0,
    "net_utility": UTILITIES,
    "held": ("disclosed_events",),
    "trained_on": ("disclosed_events",),
    "retained": 1.0,
}


def level_for(comparisons: int) -> float:
    """The level at which this many intervals all hold together, by Bonferroni's rule."""
    return 1 - ERROR_RATE / max(1, comparisons)


@dataclasses.dataclass(frozen=True)
class Entry:
    """One mechanism's finished runs, a seed each."""

    name: str
    runs: list[StoredRun]
    kept: Differences = dataclasses.field(repr=False)

    @property
    def summaries(self) -> list[dict[str, Any]]:
        return [run.summary for run in self.runs if run.summary]

    @property
    def menu(self) -> str:
        """Its `--mechanism`, whatever a sweep calls it. Empty where other settings are compared."""
        return "" if MENU in self.runs[0].labels else self.summaries[0]["mechanism"]

    @property
    def options(self) -> int:
        return self.summaries[0]["options"]

    @property
    def is_reference(self) -> bool:
        return self.menu == REFERENCE

    @property
    def is_placebo(self) -> bool:
        return is_placebo(self.menu)

    @property
    def is_informed(self) -> bool:
        return is_informed(self.summaries[0])

    def has(self, measure: str) -> bool:
        """Whether all of the runs have this measure, and from the same code."""
        sources = {measure_source(summary, measure) for summary in self.summaries}
        return len(sources) == 1 and all(one.get(measure) is not None for one in self.summaries)

    @property
    def coercive(self) -> bool:
        return any(not summary["can_refuse"] for summary in self.summaries)

    def rows(self, group: str | None) -> list[dict[str, Any]]:
        """The results of each seed that has anyone in the group. A rare one may be absent."""
        if not group:
            return self.summaries
        return [one["groups"][group] for one in self.summaries if group in one["groups"]]

    def mean(self, measure: str, group: str | None = None) -> float:
        """NaN for a group that no seed has."""
        rows = self.rows(group)
        return float(np.mean([row[measure] for row in rows])) if rows else np.nan

    def with_or_without_lever(self, measure: str, group: str | None = None) -> float:
        """The mean of one of `WITHOUT_LEVER`, so that all entries can stand in one column."""
        other = WITHOUT_LEVER[measure]
        if isinstance(other, float):
            return self.mean(measure, group) if self.has(measure) else other
        return self.mean(next(filter(self.has, (measure, *other))), group)

    def payments(self) -> float:
        return self.with_or_without_lever("payments")

    def net_of_payments(self) -> float:
        return self.with_or_without_lever("net_utility")

    def minus(
        self, other: "Entry", measure: str, group: str | None = None, level: float = 1 - ERROR_RATE
    ) -> Interval:
        if found := difference(self.runs, other.runs, measure, group, self.kept):
            return found.interval(level)
        mean = self.mean(measure, group) - other.mean(measure, group)
        return Interval(mean, -np.inf, np.inf) if other is not self else Interval(0.0, 0.0, 0.0)
