"""The table of before and after, for runs with a launch, a breach or another change."""

from typing import Any

import numpy as np

from jaxsim.analysis.intervals import Estimate
from jaxsim.analysis.reports.comparison import Scenario
from jaxsim.analysis.reports.tables import cell
from jaxsim.pages.table import Cell, Table
from jaxsim.runner.changes import PERIODS, measures_of_change

CAPTION = (
    "Before is the mean of the last epochs before the change, and In the end that of the last ones "
    "before the next change or the run's end. The difference is between those two, in points. Its "
    "95% interval covers other seeds, for these users."
)


def before_and_after(scenario: Scenario) -> Table:
    rows: list[dict[str, Cell]] = []
    for entry in (entry for entry in scenario.entries if entry.summaries[0].get("changes")):
        measures = [
            measure
            for measure in measures_of_change(entry.summaries[0])
            if all(measure in measures_of_change(summary) for summary in entry.summaries)
        ]
        for seeds in zip(*(summary["changes"] for summary in entry.summaries), strict=True):
            about: dict[str, Cell] = {
                scenario.compared: entry.name,
                "Change": "{what} at {epoch}".format(**seeds[0]),
            }
            for measure in measures:
                means = {name: _by_seed(seeds, name, measure.name) for name in PERIODS}
                row = about | {"Measure": measure.heading}
                row |= {PERIODS[name]: cell(measure, float(means[name].mean())) for name in PERIODS}
                difference = cell(measure, _mean(means["after"] - means["before"]))
                rows.append(row | {"Difference": difference})
    return Table("changes", CAPTION, rows)


def _by_seed(seeds: tuple[dict[str, Any], ...], period: str, measure: str) -> np.ndarray:
    return np.array([change[period]["means"][measure] for change in seeds])


def _mean(values: np.ndarray) -> Any:
    """With its interval, if there is more than one seed."""
    if (count := len(values)) == 1:
        return float(values[0])
    error = float(values.std(ddof=1)) / count**0.5
    return Estimate(float(values.mean()), error, count - 1).interval()
