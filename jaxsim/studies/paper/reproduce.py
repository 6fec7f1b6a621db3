"""`jaxsim.reproduce`"""

import collections
import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

from jaxsim.errors import UserError
from jaxsim.simulation import parts
from jaxsim.simulation.kinds import as_text, suggest
from jaxsim.simulation.loading import Data, load_with, settings_for
from jaxsim.simulation.settings import PRESETS, Scope, Settings
from jaxsim.simulation.step import result_epochs
from jaxsim.simulation.train import train
from jaxsim.studies.paper import beside
from jaxsim.studies.paper.studies import FIGURE_3, FIGURE_3_EPOCHS, STUDIES, PaperStudy
from jaxsim.studies.reports import answer
from jaxsim.studies.reports.comparison import REFERENCE, scenarios
from jaxsim.studies.reports.report import publish, records
from jaxsim.studies.reports.table import Table
from jaxsim.studies.study import Study
from jaxsim.studies.sweeps import manifest
from jaxsim.studies.sweeps.grid import FIELDS, Point, expand, values_of
from jaxsim.studies.sweeps.sweep import Options, describe, run_points, try_points

DEFAULT_OUT = "runs/paper"
CAPTION = "In percent, as means of the seeds. A gap is ours less the paper's."
LEGEND = "Events: the share of events disclosed. Users, Profiles: the share of users who disclose."
DATA_NOTES = {
    None: "The paper did not use this data, so its values are not shown.",
    "yelp": "The paper's Yelp sample is not public, so only the order of the results compares.",
}


def reproduce(
    name: str,
    data: Data = "ml-100k",
    *,
    out: str | os.PathLike[str] = DEFAULT_OUT,
    dry_run: bool = False,
    **keywords: Any,
) -> dict[str, Any]:
    """Runs one of the paper's studies, and gives what `jaxsim reproduce --json` prints.

    Args:
        name: `table1` to `table7`, `figure3` or `figure4`.
        out: a sweep's folder, which the studies share. The report goes into `name` in it.
        dry_run: only list the runs, and estimate their hours and memory.
        **keywords: as for `sweep`, on `preset="paper"`. `mechanism` adds rows.
    """
    study, (options, given) = _look_up(name), Options.split(keywords)
    given = {key: value for key, value in given.items() if value is not None}
    command, path = describe(["reproduce", name], data, given), Path(out).expanduser()
    points = _points(name, study, {"preset": "paper"} | given)
    if dry_run and study.measures:
        return try_points(data, points, path, options)
    if dry_run:
        raise UserError(
            f"{name} simulates nothing, and takes minutes at most. Leave out --dry_run."
        )
    log = load_with(data, settings_for(data, Scope.RUN, points[0].given))
    known = beside.papers_data(log, points[0].given["preset"])

    runs = None
    if study.measures:
        runs = run_points(data, points, path, options, command)
        rows = beside.run_rows(study, scenarios(runs), known)
    else:
        manifest.claim(path)
        rows = (
            _fit_rows(data, points, options, known) if study.grid else beside.data_rows(log, known)
        )
    caption = f"{CAPTION} {LEGEND}" if study.measures else CAPTION if study.grid else ""
    table, agreement = Table(name, caption, rows), beside.agreement(rows)
    notes = [DATA_NOTES.get(known), known == "ml-100k" and study.note, _departures(given, points)]
    stated = [note for note in notes if note]
    stated += answer.progress(runs)[:1] if runs and runs.failed else []
    written = publish(
        path / name, study.title, stated, lambda: _sections(table, agreement, command, runs)
    )
    found = {"study": name, "title": study.title, "caption": caption, "rows": records(table)}
    found |= {"agreement": agreement, "notes": stated, **written}
    return found | (runs.outcome() if runs else {"runs": [], "failed": []})


def _look_up(name: str) -> PaperStudy:
    if name not in STUDIES:
        raise UserError(
            f"There is no study '{name}'.{suggest(name, STUDIES)} Name one of {', '.join(STUDIES)}."
        )
    return STUDIES[name]


def _points(name: str, study: PaperStudy, given: dict[str, Any]) -> list[Point]:
    for key in given.keys() & study.grid.keys() - {"mechanism", "model"}:
        raise UserError(f"{name} sets --{key} itself. Leave it out, or use jaxsim sweep.")
    grid = study.grid | given
    if "mechanism" in given and "mechanism" in study.grid:
        papers = {menu: menu for menu in study.grid["mechanism"]}
        grid["mechanism"] = papers | values_of("mechanism", given["mechanism"])
    points = expand(grid)
    for key in points[0].labels.keys() - study.grid.keys() - {"mechanism", "model", "seed"}:
        raise UserError(f"{name} takes one value of --{key}. For several, use jaxsim sweep.")
    return [dataclasses.replace(point, given=_as_run(point.given)) for point in points]


def _as_run(given: dict[str, Any]) -> dict[str, Any]:
    given = dict(given)
    if given.get("profiles") is False:
        given = {key: given[key] for key in given if key not in ("user_table", "profile_columns")}
    if parts.find_recommender(Settings(model=given["model"])).per_user_weights:
        given.pop("retrain_every", None)
    if given["mechanism"] == REFERENCE and not given.get("profiles"):  # It has nothing to learn.
        averaged = result_epochs(given.get("retrain_every", 1))
        given["epochs"] = min(given.get("epochs", averaged), averaged)
    return given


def _fit_rows(data: Data, points: list[Point], options: Options, known: str | None) -> beside.Rows:
    ndcgs = collections.defaultdict(list)
    for point in tqdm(points, "fits", disable=not options.progress, file=sys.stderr):
        own = {k: v for k, v in point.given.items() if FIELDS[k].metadata["scope"] <= Scope.TRAIN}
        fit = train(data, device=options.device, **own)
        ndcgs[point.labels["model"], point.labels["profiles"]].append(fit["ndcg"])
    return [
        beside.fit_row({"model": model, "profiles": profiles}, own, known)
        for (model, profiles), own in ndcgs.items()
    ]


def _departures(given: dict[str, Any], points: list[Point]) -> str | None:
    usual = {name: field.default for name, field in FIELDS.items()} | PRESETS["paper"]
    changed = [
        f"--{name}={as_text(value)}"
        for name, value in given.items()
        if name not in ("seed", "seeds", "mechanism", "model", "preset", "regret")
        if as_text(value) != as_text(usual[name])
    ]
    exempt = any(point.given.get("retrain_every") != given.get("retrain_every") for point in points)
    ncf = " NCF is always retrained in every epoch." * exempt
    return f"Changed from the study's defaults: {' '.join(changed)}.{ncf}" if changed else None


def _sections(table: Table, agreement: list[str], command: str, runs: Study | None) -> list[Any]:
    from jaxsim.studies.reports import figures, page

    first = page.Section("Beside the paper", text=agreement, tables=[table])
    if runs is None:
        return [first, page.Section("To repeat this study", code=[command])]
    found, styles = scenarios(runs), figures.styles_for(runs.members)
    pictures = []
    for measure in STUDIES[table.name].measures if table.name.startswith("figure") else ():
        if table.name == "figure3":
            papers = STUDIES[table.name].grid["mechanism"]
            left_out = set(papers) - set(FIGURE_3)
            shown = [run for run in found[0].runs if run.labels["mechanism"] not in left_out]
            picture = figures.curves(shown, measure, styles, FIGURE_3_EPOCHS)
        else:
            picture = figures.across(found, measure, styles)
        pictures.append(dataclasses.replace(picture, name=f"{table.name}-{measure}"))
    verdict = page.Section("Which mechanism to pick", lead=answer.headline(runs, found))
    return [dataclasses.replace(first, pictures=pictures), verdict, *page.sections(runs, found)]
