"""Arranges a study's text, tables and figures into the sections of its report."""

import dataclasses
from collections.abc import Sequence
from functools import partial

from jaxsim.analysis.commands import PLACEHOLDERS
from jaxsim.analysis.reports import alerts, answer, figures, robustness, tables
from jaxsim.analysis.reports.changes import before_and_after
from jaxsim.analysis.reports.comparison import Scenario
from jaxsim.analysis.reports.figures import Styles
from jaxsim.analysis.reports.findings import findings
from jaxsim.analysis.reports.verdict import verdict
from jaxsim.analysis.study import Study
from jaxsim.core.measures import INFERENCE, Shown, measures_shown
from jaxsim.pages.page import Section
from jaxsim.pages.pictures import if_possible
from jaxsim.runner.wording import is_informed


def sections(study: Study, found: Sequence[Scenario], command: str) -> list[Section]:
    styles = figures.styles_for(study.members)
    menus = Section("The menus", tables=[tables.menus(study)])
    if len(found) > 1:
        results = [_overview(found, styles), menus]
        for number, scenario in enumerate(found, 1):
            results += _numbered_scenario(number, scenario, styles)
    else:
        opening = [Section("What holds", text=findings(scenario)) for scenario in found]
        results = [*(section for section in opening if section.text), menus]
        results += [section for scenario in found for section in _scenario(scenario, styles)]
    errors = [f"{run.name}: {run.error}" for run in study.failed]
    return [
        *results,
        to_repeat(command),
        Section("Runs", tables=[tables.runs(study)], code=errors, folded=not errors),
        Section("Settings", tables=[tables.settings(study)], folded=True),
    ]


def to_repeat(command: str) -> Section:
    advice = "Python gave what stands in capitals. Put your log's file, or your module, there."
    has_gaps = any(placeholder in command for placeholder in PLACEHOLDERS)
    return Section("To repeat this study", text=[advice] if has_gaps else [], code=[command])


def _overview(found: Sequence[Scenario], styles: Styles) -> Section:
    measures = dict.fromkeys(scenario.measure for scenario in found if scenario.entries)
    shown = [*measures, "disclosed_events"] if measures else []
    pictures = if_possible(partial(figures.across, found, m, styles) for m in shown)
    return Section("Across scenarios", tables=[tables.overview(found)], pictures=pictures)


def _numbered_scenario(number: int, scenario: Scenario, styles: Styles) -> list[Section]:
    """The sections of one scenario among several: its answer first, and its details folded."""
    first, *details = _scenario(scenario, styles)
    title, prefix = f"Scenario {number}: {scenario.name}", f"{number}-"
    first = dataclasses.replace(
        first,
        text=[*findings(scenario), *first.text],
        cautions=[*alerts.of_scenario(scenario), *first.cautions],
    )
    return [
        dataclasses.replace(first, title=title, lead=verdict(scenario), prefix=prefix),
        *(dataclasses.replace(section, folded=True, prefix=prefix) for section in details),
    ]


def _scenario(scenario: Scenario, styles: Styles) -> list[Section]:
    measures = {
        measure.name: measure
        for run in scenario.drawn
        for measure in measures_shown(Shown.CURVES, run.description)
        if run.has_curve(measure.name)
        if measure.name != "exploring" or not is_informed(run.settings)
    }
    curves = [partial(figures.curves, scenario.drawn, one, styles) for one in measures.values()]
    if not scenario.entries:
        return [Section("Over the epochs", pictures=if_possible(curves))]
    compared = len(scenario.entries) > 1 and scenario.ranked
    first = figures.gains if scenario.compared == "Mechanism" else figures.response
    plots = [first, figures.trade_off] if compared else []
    if compared and all(entry.has(INFERENCE) for entry in scenario.entries):
        plots.append(figures.leak)
    has_choices = scenario.ranked and all(run.users for e in scenario.ranked for run in e.runs)
    options = [partial(figures.options, scenario)] if has_choices else []
    has_variants = scenario.variants and len(scenario.ranked) > 1
    variants = robustness.tables(scenario) if has_variants else []
    changes = before_and_after(scenario)
    by_group = (scenario.measure, "disclosed_events")
    return [
        Section(
            "The ranking",
            text=[" ".join(answer.reasons(scenario)), answer.assumptions(scenario)],
            cautions=answer.cautions(scenario),
            tables=[tables.ranking(scenario)],
            pictures=if_possible(partial(plot, scenario, styles) for plot in plots),
        ),
        *([Section("Before and after", tables=[changes])] if changes.rows else []),
        *([Section("Under other assumptions", tables=variants)] if variants else []),
        Section(
            "Who gains",
            tables=[tables.groups(scenario)],
            pictures=if_possible(partial(figures.by_group, scenario, m, styles) for m in by_group),
        ),
        Section(
            "How users chose",
            tables=[tables.settling(scenario)],
            pictures=if_possible(curves + options),
        ),
    ]
