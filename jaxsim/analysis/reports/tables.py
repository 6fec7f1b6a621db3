"""The tables of a report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsim.analysis.reports import answer
from jaxsim.analysis.reports.comparison import Scenario
from jaxsim.analysis.reports.entry import WITHOUT_LEVER, Entry
from jaxsim.analysis.reports.regroup import MENU
from jaxsim.analysis.reports.verdict import verdict
from jaxsim.analysis.study import StoredRun, Study
from jaxsim.core.measures import (
    BUILT_IN,
    PERCENT,
    RESULT_EPOCHS,
    Measure,
    Shown,
    custom_measures,
    measures_shown,
)
from jaxsim.mechanisms.words import offer_in_words
from jaxsim.pages.table import Cell, Plain, PlainInterval, Table
from jaxsim.setting_types import as_text

WORSE_OFF = "Users worse off"


def menus(study: Study) -> Table:
    """What each of the study's menus offers, in words."""
    offers: dict[str, str] = {}
    # A run that has not started has only its label, and one that has finished has the most to say.
    for run in sorted(study.members, key=lambda run: (bool(run.summary), bool(run.header))):
        name, about = _menu_name(run), run.settings | (run.summary or {})
        offers[name] = offer_in_words(about.get("mechanism", name), about.get("option_names"))
    caption = "A user's history is the events, such as views or ratings, that they may disclose."
    if any(run.settings.get("profiles") for run in study.members):
        caption += " Where there are profiles, each option comes with and without the profile."
    rows: list[dict[str, Cell]] = [
        {"Mechanism": name, "What it offers": offers[name]}
        for name in dict.fromkeys(map(_menu_name, study.members))
    ]
    return Table("menus", caption, rows)


def _menu_name(run: StoredRun) -> str:
    return run.labels.get(MENU, run.labels["mechanism"])


def ranking(scenario: Scenario) -> Table:
    front = [entry.name for entry in answer.pareto_front(scenario)]
    rows: list[dict[str, Cell]] = []
    for rank, entry in enumerate(scenario.entries, 1):
        notes = {
            "reference": entry.is_reference,
            "baseline": entry is scenario.baseline and len(scenario.entries) > 1,
            "Pareto": entry.name in front and len(scenario.ranked) > 1,
            "placebo": entry.is_placebo,
            "cannot refuse": entry.coercive,
        }
        rows.append(
            {"Rank": None if entry.is_reference else rank, scenario.compared: entry.name}
            | _measures(scenario, entry, None)
            | {"Options": entry.options}
            | {"Notes": ", ".join(note for note in notes if notes[note]) or None}
        )
    caption = f"Ranked by {BUILT_IN[scenario.measure].phrase}, in percent. {_gain_note(scenario)}"
    return Table("ranking", caption, rows)


def groups(scenario: Scenario) -> Table:
    rows: list[dict[str, Cell]] = [
        {"Group": f"{group} (w = {about['weight']:g})", scenario.compared: entry.name}
        | (_measures(scenario, entry, group) if entry.rows(group) else {})
        for group, about in scenario.groups.items()
        for entry in scenario.entries
    ]
    return Table("groups", f"Each group's results, in percent. {_gain_note(scenario)}", rows)


def _measures(scenario: Scenario, entry: Entry, group: str | None) -> dict[str, Cell]:
    """An entry's means. The ranked measure, welfare and the user's measures also get gains."""
    summary, row = entry.summaries[0], dict[str, Cell]()
    gains = {scenario.measure: "NDCG gain", "welfare": "Welfare gain"}
    gains |= {one.name: f"{one.label} gain" for one in custom_measures(summary)}
    shown = measures_shown(Shown.TABLES, summary)
    for measure in sorted(shown, key=lambda measure: measure.name != scenario.measure):
        if measure.name in WITHOUT_LEVER and any(one.has(measure.name) for one in scenario.entries):
            row[measure.heading] = entry.with_or_without_lever(measure.name, group)
        elif entry.has(measure.name):
            row[measure.heading] = cell(measure, entry.mean(measure.name, group))
            if measure.name in gains:
                row[gains[measure.name]] = cell(measure, scenario.gain(entry, measure.name, group))
            if measure.name == "welfare":
                row[WORSE_OFF] = scenario.worse_off(entry, group)
    return row


def cell(measure: Measure, value: Any) -> Cell:
    """A table shows a bare number in percent."""
    if value is None or measure.unit == PERCENT:
        return value
    return PlainInterval(*value) if isinstance(value, tuple) else Plain(value)


def _gain_note(scenario: Scenario) -> str:
    if scenario.baseline is None or len(scenario.entries) < 2:
        return ""
    return f"A gain is in points over {scenario.baseline.name}, with its paired 95% interval."


def settling(scenario: Scenario) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            scenario.compared: entry.name,
            "Options": entry.options,
            "Epochs": entry.summaries[0]["epochs"],
            "Exploring": None if entry.is_informed else entry.mean("exploring"),
            "Drift": answer.drift(entry),
            "Regret": entry.mean("regret") if entry.has("regret") else None,
            "Settled": "yes" if answer.settled(entry) else "no",
        }
        for entry in scenario.ranked
    ]
    caption = (
        f"Choices have settled when disclosure drifted by at most {100 * answer.UNSETTLED_DRIFT:g} "
        "points from the epochs before those averaged"
    )
    if not all(entry.is_informed for entry in scenario.ranked):
        caption += (
            f", and at most {answer.UNSETTLED_EXPLORATION:.0%} of the last ones were exploration. "
            "More options take longer to learn"
        )
    caption += ". Regret is what the best option would have added to a user's reward, in points."
    return Table("settling", caption, rows)


def overview(found: Sequence[Scenario]) -> Table:
    rows: list[dict[str, Cell]] = []
    for number, scenario in enumerate(found, 1):
        row: dict[str, Cell] = {"Scenario": number}
        row |= {name: as_text(value) for name, value in scenario.labels.items()}
        for first in scenario.entries[:1]:
            row["Highest mean"] = first.name
            row |= {
                BUILT_IN[m].label: first.mean(m) for m in (scenario.measure, "disclosed_events")
            }
        rows.append(row | {"Answer": verdict(scenario)})
    return Table("scenarios", "The answer in each scenario. Measures are in percent.", rows)


def runs(study: Study) -> Table:
    caption = (
        f"Every run, in percent. An unfinished one shows the mean of its last {RESULT_EPOCHS} "
        "epochs so far."
    )
    return Table("runs", caption, [_run_row(run) for run in study.members])


def _run_row(run: StoredRun) -> dict[str, Cell]:
    row: dict[str, Cell] = {
        name: value if type(value) is int else as_text(value) for name, value in run.labels.items()
    }
    state = "finished" if run.summary else "unfinished" if run.epochs_done else "not started"
    row |= {"State": "failed" if run.error else state, "Epochs": run.epochs_done}
    so_far = {name: float(np.mean(column[-RESULT_EPOCHS:])) for name, column in run.epochs.items()}
    means = run.summary or {name: mean for name, mean in so_far.items() if np.isfinite(mean)}
    for measure in measures_shown(Shown.TABLES, run.description):
        row[measure.heading] = cell(measure, means.get(measure.name))
    return row | run.versions | {"Folder": run.name}


def settings(study: Study) -> Table:
    values: dict[str, dict[str, None]] = {}
    for run in study.members:
        header = run.header or {}
        about = {name: header.get(name) for name in ("source", "preset", "recipe", "jaxsim", "jax")}
        about |= run.versions
        about["device"] = run.summary and run.summary["device"]
        for name, value in (about | run.settings).items():
            if value is not None and name not in ("menu", "programs"):
                rounded = [float(f"{share:.3g}") for share in value] if name == "shares" else value
                values.setdefault(name, {})[as_text(rounded)] = None
    rows: list[dict[str, Cell]] = [{"Setting": n, "Values": ", ".join(values[n])} for n in values]
    return Table("settings", "The settings in force. The data is given by its hash.", rows)
