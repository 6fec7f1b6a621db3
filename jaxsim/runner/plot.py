"""Plots a run's NDCG, its disclosure and the user's measures over its epochs."""

from typing import Any

import numpy as np

from jaxsim.core.measures import Shown, measures_shown
from jaxsim.pages.chart import Axis, Chart, Line, Panel
from jaxsim.pages.styles import COLOURS
from jaxsim.runner.changes import marks
from jaxsim.runner.wording import headline

MAX_COLUMNS = 4
SHARES = ("disclosed_events", "profile_disclosers", "held", "retained")
SMOOTHED_SHARE = 0.05  # The bold lines average over this share of the run's epochs.


def plot_epochs(summary: dict[str, Any], epochs: dict[str, np.ndarray]) -> Chart:
    """A panel for each measure, with a faint line and a smoothed one for each group of users."""
    measures = [one for one in measures_shown(Shown.PLOT, summary) if one.name in epochs]
    groups = [
        (f"{name}_", f"{name} (w = {group['weight']:g})", colour)
        for (name, group), colour in zip(summary["groups"].items(), COLOURS, strict=False)
    ] + [("", "everyone", "black")]
    epoch = epochs["epoch"]
    window = max(1, round(SMOOTHED_SHARE * len(epoch)))
    marker = "o" if len(epoch) == 1 else None
    ndcgs: list[str] = [name for name in ("ndcg", "audit_ndcg") if name in epochs]
    highest_ndcg = max(epochs[prefix + name].max() for prefix, _, _ in groups for name in ndcgs)
    axes = dict.fromkeys(ndcgs, Axis(low=0, high=max(1, 105 * highest_ndcg)))  # on one scale
    axes |= dict.fromkeys(SHARES, Axis(low=0, high=103))

    x_axis, panels = Axis("Epoch", integer=True, rules=marks([summary])), []
    for measure in measures:
        lines, known = [], np.isfinite(epochs[measure.name])  # It may have been added midway.
        for prefix, label, colour in groups:
            x, values = epoch[known], measure.scale * epochs[prefix + measure.name][known]
            smoothed = _trailing_mean(values, window)
            lines.append(Line(x, values, {"color": colour, "alpha": 0.25, "linewidth": 0.7}))
            lines.append(Line(x, smoothed, {"color": colour, "marker": marker}, label))
        y = axes.get(measure.name, Axis())
        panels.append(Panel(x_axis, y, lines, measure.axis_title))

    title = headline(summary)
    if window > 1:
        title += f" (bold: mean of the last {window} epochs)"
    columns = min(len(panels), MAX_COLUMNS)
    return Chart(panels, columns, width=3.6 * columns, title=title)


def _trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each value and those before it, of `window` values at most."""
    sums = np.cumsum(values, dtype=float)
    sums[window:] = sums[window:] - sums[:-window]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)
