"""One row of the robustness table: a scenario's mechanisms again, under another assumption."""

import dataclasses
import enum
from typing import TYPE_CHECKING, Any

from jaxsim.analysis.intervals import Interval
from jaxsim.analysis.reports.entry import Entry, level_for
from jaxsim.analysis.study import StoredRun, some_of
from jaxsim.runner.populations import STALLED
from jaxsim.runner.sweeps.variants import VARIANTS

if TYPE_CHECKING:  # A scenario holds its variants.
    from jaxsim.analysis.reports.comparison import Scenario

UNSOUND = "the model is not clearly better than the cold start, so privacy costs mean little"


class State(enum.StrEnum):
    FINISHED = "finished"
    SKIPPED = "skipped"
    UNSOUND = "unsound"  # It is finished, but its λ rests on a gain that may be none.
    UNFINISHED = "unfinished"
    FAILED = "failed"


@dataclasses.dataclass(frozen=True)
class Variant:
    name: str
    state: State
    reason: str | None  # why it is not finished, or why it lacks some mechanisms
    comparison: "Scenario"  # of its reruns

    @property
    def words(self) -> str:
        """The assumption, as it completes "With ...". An archive may have one that we lack."""
        return VARIANTS[self.name].words if self.name in VARIANTS else self.name

    @property
    def condition(self) -> str:
        """For a sentence, in which "no other change" would not say what did change."""
        return "with informed users" if self.name == "none" else f"with {self.words}"

    @property
    def counts(self) -> bool:
        """Whether it can overturn a verdict. An unsound one names no winner, but it casts doubt."""
        return self.state in (State.FINISHED, State.UNSOUND)

    @property
    def is_awaited(self) -> bool:
        return self.state in (State.UNFINISHED, State.FAILED)

    @property
    def leader(self) -> Entry | None:
        """The mechanism with the highest mean, whether or not its lead is clear."""
        return self.comparison.ranked[0] if len(self.comparison.ranked) > 1 else None

    def gains(self, baseline: str | None) -> dict[str, Interval]:
        if (base := self.comparison.entry(baseline)) is None:
            return {}
        others = (entry for entry in self.comparison.ranked if entry is not base)
        return {entry.name: entry.minus(base, self.comparison.measure) for entry in others}

    def beating(self, name: str) -> list[str]:
        """The mechanisms that clearly beat this one here, allowing for the number of its rivals.

        There is no allowance for the number of variants. With one, each variant that was added
        would make a verdict harder to overturn.
        """
        ranked, measure = self.comparison.ranked, self.comparison.measure
        if not self.counts or (own := self.comparison.entry(name)) is None:
            return []
        level, above = level_for(len(ranked) - 1), ranked[: [e.name for e in ranked].index(name)]
        return [rival.name for rival in above if rival.minus(own, measure, level=level).low > 0]


def judged(name: str, comparison: "Scenario", skipped: list[tuple[dict[str, Any], str]]) -> Variant:
    """The variant with these reruns. `skipped` has the labels of the runs that got none."""
    runs: list[StoredRun] = comparison.runs
    why = " ".join(dict.fromkeys(reason for _, reason in skipped))
    if len({run.labels["mechanism"] for run in runs}) < 2:
        return Variant(name, State.SKIPPED, why or "It has no two mechanisms' runs.", comparison)
    if errors := [run.error for run in runs if run.error]:
        reason = f"{len(errors)} of {len(runs)} runs failed. The first: {errors[0]}"
        return Variant(name, State.FAILED, reason, comparison)
    if (done := sum(bool(run.summary) for run in runs)) < len(runs):
        return Variant(name, State.UNFINISHED, f"{done} of {len(runs)} runs are done.", comparison)
    if comparison.lacks_intervals:
        return Variant(name, State.UNFINISHED, "The archive lacks its intervals.", comparison)
    if comparison.has_stalled:
        return Variant(name, State.SKIPPED, STALLED, comparison)
    if not comparison.lambda_is_sound:
        return Variant(name, State.UNSOUND, f"There {UNSOUND}.", comparison)
    lacking = some_of(labels["mechanism"] for labels, _ in skipped)
    return Variant(
        name, State.FINISHED, f"Skipped for {lacking}: {why}" if why else None, comparison
    )
