"""The figures of a report. Markers and dashes repeat the colours, so each reads without colour."""

import collections
import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np

from jaxsim.analysis.differences import per_user
from jaxsim.analysis.reports import answer
from jaxsim.analysis.reports.comparison import Scenario
from jaxsim.analysis.reports.entry import REFERENCE, Entry
from jaxsim.analysis.study import StoredRun
from jaxsim.core.measures import BUILT_IN, INFERENCE, Measure
from jaxsim.pages.chart import Area, Axis, Chart, Line, Panel, Rule, segments
from jaxsim.pages.pictures import Picture
from jaxsim.pages.styles import (
    COLOURS,
    DASHES,
    MARKERS,
    THIN_GREY,
    WIDTH,
    Style,
    area_style,
    line_style,
)
from jaxsim.runner.changes import marks
from jaxsim.runner.wording import is_informed
from jaxsim.setting_types import as_text

SMOOTHING = 0.9  # The paper's Figure 3 uses this value.
MARKERS_PER_CURVE = 5
MOST_OPTIONS_NAMED = 8  # More are numbered, as their names would not fit under a panel.
DOTTED: Style = {"color": "black", "linestyle": ":"}
ZERO = Rule(0, THIN_GREY)

Styles = dict[str, Style]  # Each mechanism's style, by its name.


def styles_for(runs: Iterable[StoredRun]) -> Styles:
    """Gives each mechanism a style, so that it looks the same in every figure."""
    names = dict.fromkeys(run.labels["mechanism"] for run in runs)
    others = (name for name in names if name != REFERENCE)
    styles = {name: line_style(number) for number, name in enumerate(others)}
    return {REFERENCE: DOTTED | {"marker": "x"}} | styles


def gains(scenario: Scenario, styles: Styles) -> Picture:
    """Each mechanism's gain over the baseline, with its interval."""
    assert scenario.baseline is not None
    lines = []
    for row, entry in enumerate(scenario.entries):
        mean, low, high = 100 * np.array(entry.minus(scenario.baseline, scenario.measure))
        lines.append(Line([low, high], [row, row], {"color": styles[entry.name]["color"]}))
        lines.append(Line(mean, row, styles[entry.name]))
    names = [entry.name for entry in scenario.entries]
    panel = Panel(_gain_axis(scenario.measure), Axis(names=names), lines)
    chart = Chart([panel], panel_height=max(Chart.panel_height, 0.25 * len(names)))
    caption = f"Gain over {scenario.baseline.name}, with paired 95% intervals."
    return Picture("gains", caption, chart)


def response(scenario: Scenario, styles: Styles) -> Picture:
    """How each group responds to the compared settings, which stand in the order of the sweep."""
    assert scenario.baseline is not None
    entries = sorted(scenario.entries, key=lambda entry: list(styles).index(entry.name))
    places, disclosure = np.arange(len(entries)), []
    gain_lines: dict[str, list[Line]] = {scenario.measure: [], "welfare": []}
    for at, group in enumerate([*scenario.groups, None]):
        solid = {"color": COLOURS[at] if group else "black", "linewidth": 1}
        dashes = DASHES[(at + 1) % len(DASHES)] if group else "-"
        style = solid | {"marker": MARKERS[at], "markersize": 4, "linestyle": dashes}
        shares = [100 * entry.mean("disclosed_events", group) for entry in entries]
        disclosure.append(Line(places, shares, style, group or "everyone"))
        shifted = places + 0.07 * (at - len(scenario.groups) / 2)
        for measure, lines in gain_lines.items():
            intervals = [entry.minus(scenario.baseline, measure, group) for entry in entries]
            mean, low, high = 100 * np.array(intervals).T
            lines += [segments(shifted, low, shifted, high, solid), Line(shifted, mean, style)]
    setting = re.compile(r"(?:^| )(\w+)=")
    values = [setting.sub("\n", entry.name).strip() for entry in entries]
    x = Axis(", ".join(setting.findall(entries[0].name)), values)
    panels = [Panel(x, Axis(BUILT_IN["disclosed_events"].axis_title, low=0, high=103), disclosure)]
    panels += [Panel(x, _gain_axis(measure), lines) for measure, lines in gain_lines.items()]
    caption = f"Gains are over {scenario.baseline.name}, with paired 95% intervals."
    return Picture("response", caption, Chart(panels, columns=3, width=1.7 * WIDTH))


def trade_off(scenario: Scenario, styles: Styles) -> Picture:
    """Each mechanism's utility against its disclosure, with the Pareto front."""

    def points(entries: Sequence[Entry], style: Style, label: str) -> Line:
        x, y = ([100 * e.mean(m) for e in entries] for m in ("disclosed_events", scenario.measure))
        return Line(x, y, style, label)

    rings = THIN_GREY | {"marker": "o", "markersize": 14, "markerfacecolor": "none"}
    lines = [points(answer.pareto_front(scenario), rings, "Pareto front")]
    for entry in scenario.ranked:
        style = styles[entry.name] | {"linestyle": "", "markersize": 7}
        lines.append(points([entry], style, entry.name))
    rules = []
    if reference := scenario.reference:
        rules.append(Rule(100 * reference.mean(scenario.measure), DOTTED, reference.name))
    x = Axis(BUILT_IN["disclosed_events"].axis_title, margin=0.15)
    y = Axis(BUILT_IN[scenario.measure].axis_title, margin=0.15, rules=rules)
    caption = "Utility against disclosure. Up and to the left is better. The front is of the means."
    return Picture("trade-off", caption, Chart([Panel(x, y, lines)]))


def leak(scenario: Scenario, styles: Styles) -> Picture:
    """What each mechanism gains, against what more it lets the platform infer."""
    assert scenario.baseline is not None
    lines = []
    for entry in scenario.entries:
        gains = (entry.minus(scenario.baseline, name) for name in (INFERENCE, scenario.measure))
        (x, left, right), (y, low, high) = 100 * np.array(list(gains))
        bars = {"color": styles[entry.name]["color"], "linewidth": 0.8}
        lines.append(segments([left, x], [y, low], [right, x], [y, high], bars))
        lines.append(Line(x, y, styles[entry.name] | {"linestyle": ""}, entry.name))
    rise = Axis("Rise in inference AUC (points)", rules=[ZERO])
    caption = (
        f"Accuracy against what leaks, both over {scenario.baseline.name}, with paired 95% "
        "intervals. Up and to the left is better."
    )
    return Picture("leak", caption, Chart([Panel(rise, _gain_axis(scenario.measure), lines)]))


def by_group(scenario: Scenario, measure: str, styles: Styles) -> Picture:
    """A measure's mean in each group of users, under each mechanism."""
    lines, count = [], len(scenario.entries)
    for at, entry in enumerate(scenario.entries):
        places = np.arange(len(scenario.groups)) + 0.6 * (at - (count - 1) / 2) / count
        values = [100 * entry.mean(measure, group) for group in scenario.groups]
        stem = {"color": styles[entry.name]["color"], "linewidth": 0.8}
        lines.append(segments(places, 0, places, values, stem))
        lines.append(Line(places, values, styles[entry.name] | {"linestyle": ""}, entry.name))
    names = [f"{group}\nw = {about['weight']:g}" for group, about in scenario.groups.items()]
    panel = Panel(Axis(names=names), Axis(BUILT_IN[measure].axis_title, low=0), lines)
    return Picture(
        f"groups-{measure}", f"{BUILT_IN[measure].axis_title}, by group.", Chart([panel])
    )


def curves(
    runs: Sequence[StoredRun], measure: Measure, styles: Styles, limit: int | None = None
) -> Picture:
    """A measure over the first `limit` epochs, as each mechanism's mean of its longest runs."""
    by_name = collections.defaultdict(list)
    for run in runs:
        if run.has_curve(measure.name):
            by_name[run.labels["mechanism"]].append(
                measure.scale * run.epochs[measure.name][:limit]
            )
    # Informed users have few epochs, and no exploration to smooth away.
    smoothing = 0 if all(is_informed(run.settings) for run in runs) else SMOOTHING
    lines, rules = [], []
    for at, (name, seeds) in enumerate(by_name.items()):
        epochs = max(map(len, seeds))
        mean = np.mean([curve for curve in seeds if len(curve) == epochs], axis=0)
        if name == REFERENCE and len(by_name) > 1:
            rules.append(Rule(mean.mean(), DOTTED, name))
            continue
        step = max(1, epochs // MARKERS_PER_CURVE)
        first = step * at // len(by_name)  # Staggered, so that markers do not hide each other.
        style = styles[name] | {"markevery": (first, step), "markersize": 4, "linewidth": 1.2}
        lines.append(Line(np.arange(epochs), _smoothed(mean, smoothing), style, name))
    x = Axis("Epoch", integer=True, rules=marks(run.description for run in runs))
    panel = Panel(x, Axis(measure.axis_title, rules=rules), lines)
    caption = f"{measure.axis_title}: the mean of the seeds"
    caption += f", smoothed by {smoothing}." if smoothing else "."
    caption += " A vertical line marks each change." if x.rules else ""
    return Picture(f"epochs-{measure.name}", caption, Chart([panel]))


def options(scenario: Scenario) -> Picture:
    """For each mechanism, a histogram of the options that users prefer, stacked by group."""
    columns = min(2, count := len(scenario.ranked))
    panels = []
    for at, entry in enumerate(scenario.ranked):
        greedy, member = per_user(entry.runs, "greedy"), per_user(entry.runs, "group")
        size = entry.options
        edges = np.repeat(np.arange(size + 1) - 0.5, 2)[1:-1]  # The two sides of each bar.
        areas, bottom = [], np.zeros(2 * size)
        for number, group in enumerate(scenario.groups):
            shares = 100 * np.bincount(greedy[member == group], minlength=size) / greedy.size
            top = bottom + np.repeat(shares, 2)
            outline = np.append(edges, edges[::-1]), np.append(top, bottom[::-1])
            areas.append(Area(*outline, area_style(number), group))
            bottom = top
        names = entry.summaries[0].get("option_names", [])
        names = names if len(names) <= MOST_OPTIONS_NAMED else []
        x = Axis("Option" if at >= count - columns else "", names, integer=True)
        y = Axis("Users (%)" if at % columns == 0 else "", low=0)
        panels.append(Panel(x, y, areas, entry.name))
    caption = (
        "The option that each user ended up preferring. In the built-in menus, the first "
        "discloses nothing and the last everything."
    )
    height = 1.1 if count > columns else Chart.panel_height
    return Picture("options", caption, Chart(panels, columns, panel_height=height))


def across(found: Sequence[Scenario], measure: str, styles: Styles) -> Picture:
    """A measure in each scenario, with a line for each mechanism."""
    means: dict[str, np.ndarray] = collections.defaultdict(lambda: np.full(len(found), np.nan))
    for at, scenario in enumerate(found):
        for entry in (e for e in scenario.entries if e.summaries[0][measure] is not None):
            means[entry.name][at] = 100 * entry.mean(measure)
    lines = [Line(np.arange(len(found)), means[name], styles[name], name) for name in means]
    names = dict.fromkeys(name for scenario in found for name in scenario.labels)
    swept = [name for name in names if len({repr(s.labels.get(name)) for s in found}) > 1]
    ticks = [", ".join(as_text(s.labels[n]) for n in swept if n in s.labels) for s in found]
    chart = Chart([Panel(Axis(", ".join(swept), ticks), Axis(BUILT_IN[measure].axis_title), lines)])
    return Picture(
        f"scenarios-{measure}", f"{BUILT_IN[measure].axis_title} in each scenario.", chart
    )


def _gain_axis(measure: str) -> Axis:
    name = "users' welfare" if measure == "welfare" else BUILT_IN[measure].phrase
    return Axis(f"Gain in {name} (points)", rules=[ZERO])


def _smoothed(values: np.ndarray, smoothing: float) -> np.ndarray:
    """An exponential moving average whose weights sum to 1 from the first epoch."""
    sums = itertools.accumulate(values.tolist(), lambda total, value: smoothing * total + value)
    return np.array(list(sums)) / np.cumsum(smoothing ** np.arange(len(values)))
