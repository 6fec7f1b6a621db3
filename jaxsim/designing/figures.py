"""The figures of a design's report. Each tells the search's scores from confirmed gains."""

import numpy as np

from jaxsim.analysis.reports.figures import ZERO
from jaxsim.core.measures import BUILT_IN, PERCENT
from jaxsim.designing.goal import DISCLOSURE
from jaxsim.designing.tables import Outcome
from jaxsim.pages.chart import Axis, Chart, Line, Panel, segments
from jaxsim.pages.pictures import Picture
from jaxsim.pages.styles import THIN_GREY, line_style

SEARCHED = {"color": "grey", "marker": "o", "markerfacecolor": "none", "linestyle": ""}
SIDE_BY_SIDE = 0.08  # of one option, between confirmed menus of the same size


def against_options(found: Outcome) -> Picture:
    rows = found["search"]["by_options"]
    gains = [_scale(found) * row["search_gain"] for row in rows]
    style = SEARCHED | {"linestyle": ":"}
    lines = [Line([row["options"] for row in rows], gains, style, "search score of the best")]
    sizes = np.array([row["options"] for row in _compared(found)])
    places = [
        size + SIDE_BY_SIDE * np.sum(sizes[: at + 1] == size) for at, size in enumerate(sizes)
    ]
    x = Axis("Options, counting nothing", integer=True, margin=0.1)
    panel = Panel(x, _gain_axis(found), lines + _confirmed(found, places))
    caption = (
        "The best gain against the number of options. Rings are search scores, which run high. "
        "Filled marks are confirmed, with 95% intervals, and stand a little right of their size."
    )
    return Picture("against-options", caption, Chart([panel]))


def against_disclosure(found: Outcome) -> Picture:
    scale, lines = _scale(found), []
    disclosure, gain = np.array(found["search"]["by_disclosure"]).T
    steps = 100 * np.repeat(disclosure, 2)[1:], scale * np.repeat(gain, 2)[:-1]
    lines.append(Line(*steps, THIN_GREY, "the table's estimate"))
    for misses, marker, label in ((False, "o", "search score"), (True, "x", "misses a constraint")):
        if rows := [row for row in found["search"]["played"] if bool(row["misses"]) == misses]:
            x, y = ([row[key] for row in rows] for key in (DISCLOSURE, "search_gain"))
            style = SEARCHED | {"marker": marker, "markersize": 4}
            lines.append(Line(100 * np.array(x), scale * np.array(y), style, label))
    lines += _confirmed(found, [100 * row[DISCLOSURE] for row in _compared(found)])
    panel = Panel(Axis(BUILT_IN[DISCLOSURE].axis_title), _gain_axis(found), lines)
    caption = (
        "The best gain against disclosure. Grey marks are search scores of played menus. The line "
        "is the best of all scored menus up to each disclosure, as the last round's table "
        "estimates it without playing them. Filled marks are confirmed."
    )
    return Picture("against-disclosure", caption, Chart([panel]))


def _compared(found: Outcome) -> list[Outcome]:
    rows = found["confirmation"]["comparison"] if found["confirmation"] else []
    return [row for row in rows if row["gain"]]


def _confirmed(found: Outcome, places: list[float]) -> list[Line]:
    lines = []
    for at, (row, x) in enumerate(zip(_compared(found), places, strict=True)):
        mean, low, high = _scale(found) * np.array(row["gain"], float)
        style = line_style(at) | {"linestyle": ""}
        name = "the found menu" if row["mechanism"] == found["found"] else row["mechanism"]
        lines += [segments(x, low, x, high, {"color": style["color"]}), Line(x, mean, style, name)]
    return lines


def _scale(found: Outcome) -> int:
    return 100 if found["unit"] == PERCENT else 1


def _gain_axis(found: Outcome) -> Axis:
    unit = "points" if found["unit"] == PERCENT else found["unit"]
    label = f"{'Fall' if found['minimize'] else 'Gain'} in {found['objective_in_words']}"
    return Axis(f"{label} ({unit})" if unit else label, rules=[ZERO])
