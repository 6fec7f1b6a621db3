"""`jaxsim.report`: turns stored runs into a page that says which mechanism is best."""

import os
from pathlib import Path
from typing import Any

from jaxsim.analysis.commands import command_to_repeat
from jaxsim.analysis.reading import read_study
from jaxsim.analysis.reports import alerts, answer, notes, page, robustness, tables, verdict
from jaxsim.analysis.reports.changes import before_and_after
from jaxsim.analysis.reports.comparison import Scenario, scenarios
from jaxsim.analysis.reports.findings import findings
from jaxsim.analysis.reports.regroup import regrouped
from jaxsim.analysis.reports.terms import terms_of
from jaxsim.analysis.study import Study
from jaxsim.errors import UserError
from jaxsim.files import PathOrNone
from jaxsim.pages.page import publish
from jaxsim.pages.table import Table


def report(
    study: Study | str | os.PathLike[str],
    *,
    baseline: str | None = None,
    across: str | None = None,
    out: PathOrNone = None,
) -> dict[str, Any]:
    """Writes the page with its tables and figures, and gives what `jaxsim report --json` prints.

    Args:
        study: the folder of a run or a sweep, finished or not, an archive, or what `sweep` gave.
        baseline: gains are measured from this mechanism. By default all_or_nothing, or the first.
        across: the settings to compare, with commas between. By default the mechanisms, or if
            there is only one, the levers that were swept.
        out: where the report goes. By default `report` in the study's folder.
    """
    study = study if isinstance(study, Study) else read_study(study)
    if out is None and study.folder is None:
        raise UserError("This sweep kept no folder. Give the report an `out`.")
    command = command_to_repeat(study, baseline=baseline, across=across)
    found = scenarios(study := regrouped(study, across), baseline)
    headline = verdict.headline(study, found)
    stated = alerts.on_top(found) + notes.notes(study, found)
    path = Path(out or Path(str(study.folder), "report")).expanduser()
    sections = page.sections(study, found, command)
    written = publish(path, headline, stated, sections, terms_of(study))
    return {
        "answer": headline,
        "notes": stated,
        "versions": notes.versions(study.members),
        "left_out": [{"folder": run.name, "reason": why} for run, why in notes.left_out(found)],
        "menus": {row["Mechanism"]: row["What it offers"] for row in tables.menus(study).rows},
        "command": command,
        "scenarios": list(map(_as_json, found)),
        **written,
    }


def records(table: Table) -> list[dict[str, Any]]:
    """The rows as JSON values. An interval is its mean, low and high."""
    return [{name: row.get(name) for name in table.headings} for row in table.rows]


def _as_json(scenario: Scenario) -> dict[str, Any]:
    finished, richest = bool(scenario.entries), scenario.best_net_of_payments
    return {
        "name": scenario.name,
        "labels": scenario.labels,
        "answer": verdict.verdict(scenario),
        "winner": scenario.winner and scenario.winner.name,
        "best_net_of_payments": richest and richest.name,
        "contenders": [entry.name for entry in scenario.contenders],
        "measure": scenario.measure,
        "baseline": scenario.baseline and scenario.baseline.name,
        "seeds": scenario.seeds,
        "versions": notes.versions(scenario.counted),
        "findings": findings(scenario),
        "warnings": alerts.of_scenario(scenario),
        "reasons": [*answer.reasons(scenario), answer.assumptions(scenario)] if finished else [],
        "cautions": answer.cautions(scenario),
        "ranking": records(tables.ranking(scenario)),
        "changes": records(before_and_after(scenario)),
        "robustness": robustness.as_json(scenario),
    }
