"""A run's results before and after each launch, breach or other change."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from jaxsim.core.measures import Measure, Shown, measures_shown
from jaxsim.pages.chart import Rule
from jaxsim.pages.styles import THIN_GREY
from jaxsim.runner.epoch_table import EpochTable, length

PERIODS = {"before": "Before", "since": "All epochs since", "after": "In the end"}


def before_and_after(
    changes: Sequence[tuple[int, str]], epochs: EpochTable, averaged: int
) -> list[dict[str, Any]]:
    """For each epoch with a change, the means of the table's columns in three periods.

    `since` runs up to the next change or the run's end. `before` and `after` are the last
    `averaged` epochs before the change and of `since`. No period reaches across a change.
    """
    edges = sorted({0, *(epoch for epoch, _ in changes), length(epochs)})
    columns = [name for name in epochs if name not in ("epoch", "passes", "seconds")]

    def period(first: int, stop: int) -> dict[str, Any]:
        means = {name: float(epochs[name][first:stop].mean()) for name in columns}
        # A measure that was added later lacks the first epochs.
        known = {name: mean for name, mean in means.items() if math.isfinite(mean)}
        return {"first_epoch": first, "last_epoch": stop - 1, "means": known}

    return [
        {
            "epoch": epoch,
            "what": " and ".join(name.lower() for at, name in changes if at == epoch),
            "before": period(max(start, epoch - averaged), epoch),
            "since": period(epoch, stop),
            "after": period(max(epoch, stop - averaged), stop),
        }
        for start, epoch, stop in zip(edges, edges[1:], edges[2:], strict=False)
    ]


def measures_of_change(summary: dict[str, Any]) -> list[Measure]:
    """The measures that are shown before and after. A change may come before one was asked for."""
    periods = [change[name]["means"] for change in summary["changes"] for name in PERIODS]
    shown = measures_shown(Shown.TABLES, summary)
    return [measure for measure in shown if all(measure.name in means for means in periods)]


def marks(summaries: Iterable[dict[str, Any]]) -> list[Rule]:
    """A line for a figure's axis of epochs, just before each change that these runs have."""
    epochs = {change["epoch"] for summary in summaries for change in summary.get("changes", ())}
    return [Rule(epoch - 0.5, THIN_GREY) for epoch in sorted(epochs)]
