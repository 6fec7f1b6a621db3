"""`jaxsim.design`: from a log to the best menu for it, confirmed."""

import contextlib
import itertools
import sys
import warnings
from pathlib import Path
from typing import Any

from tqdm import tqdm

from jaxsim.analysis.reports.terms import terms_of
from jaxsim.analysis.sweep import describe, run_points, try_points
from jaxsim.config.loading import Data
from jaxsim.designing.brief import Brief, make_brief
from jaxsim.designing.confirmation import Confirmation, confirming_grid, confirming_points
from jaxsim.designing.folder import CONFIRMATION, REPORT
from jaxsim.designing.outcome import outcome
from jaxsim.designing.playing import search_points
from jaxsim.designing.record import Record, finite, open_record, read_record
from jaxsim.designing.report import write_report
from jaxsim.designing.scoring import enumerated_menus
from jaxsim.designing.search import BANDS, best_menu, most_in_a_round, search
from jaxsim.devices import on_device
from jaxsim.files import PathOrNone
from jaxsim.runner.sweeps.options import Options

USUAL_ROUNDS = 3


def design(
    data: Data = "synthetic", *, out: PathOrNone = None, dry_run: bool = False, **keywords: Any
) -> dict[str, Any]:
    """Finds the best menu and confirms it. Gives what `jaxsim design --json` prints.

    Args:
        data: as for `run`.
        out: the design's folder, from which the same call resumes. None keeps nothing, and writes
            no report.
        dry_run: only list the candidates, and estimate `hours` and `bytes`.
        **keywords: the flags of `jaxsim design`, and `progress`. `constraints` and `candidates`
            may be lists, and a candidate may be a function.
    """
    options, grid = Options.split(keywords)
    path = None if out is None else Path(out).expanduser()
    with on_device(options.client_device):
        brief = make_brief(data, options, grid)
        if dry_run:
            return _estimate(brief, path)
        kept = path and open_record(path, brief.identity, brief.command)
        with kept or contextlib.nullcontext(Record()) as record:
            return _search_and_confirm(brief, record, path)


def _search_and_confirm(brief: Brief, record: Record, path: Path | None) -> dict[str, Any]:
    def say(message: str) -> None:
        if brief.options.progress:
            tqdm.write(message, file=sys.stderr)

    if not record.is_complete:
        candidates, users = len(brief.candidates.texts) - 1, len(brief.searched.searched)
        say(f"Searching among {candidates} candidates, for {users:,} of {brief.users:,} users...")
    search(brief, record)
    study = confirmation = None
    if menu := best_menu(brief, record):
        say(f"Confirming {menu} on the other users.")
        command = describe(["sweep"], brief.log, confirming_grid(brief, menu), brief.options)
        points, folder = confirming_points(brief, menu), path and path / CONFIRMATION
        study = run_points(brief.log, points, folder, brief.options, command)
        confirmation = Confirmation.of(brief, menu, study)
    found = finite(outcome(brief, record, menu, confirmation))
    found["failed"] = study.outcome()["failed"] if study else []
    if found["failed"]:
        warnings.warn(f"{len(found['failed'])} runs of the confirmation failed.", stacklevel=3)
    if path is None:
        return found
    return found | {"out": str(path)} | write_report(found, path / REPORT, terms_of(study))


def _estimate(brief: Brief, path: Path | None) -> dict[str, Any]:
    """A sweep's dry run, in which any menus of the full size stand in for those to be found."""
    record = read_record(path, brief.identity) if path else Record()
    candidates, most = len(brief.candidates.texts) - 1, brief.max_options - 1
    picks = itertools.combinations(range(candidates, 0, -1), most)
    stand_ins = (brief.candidates.mechanism(one[::-1]) for one in picks)
    # A round's table costs about as much as one more menu.
    usual = BANDS + USUAL_ROUNDS * (most_in_a_round(brief) + 1)
    left = 0 if record.is_complete else max(most_in_a_round(brief), usual - len(record.played))
    menus = list(itertools.islice(stand_ins, left))
    menu = best_menu(brief, record) if record.is_complete else menus[-1]
    points = confirming_points(brief, menu) if menu else []
    searching = [point for one in menus for point in search_points(brief, one)]
    found: dict[str, Any] = {
        "candidates": brief.candidates.texts[1:],
        "menus_enumerated": enumerated_menus(candidates, most),
        "menus_played": len(record.played),
        "search_runs": len(searching),
    }
    if not points:
        return found | {"runs": [], "failed": [], "hours": 0.0, "bytes": 0}
    folder = path / CONFIRMATION if path and record.is_complete else None
    found |= try_points(brief.log, points + searching, folder, brief.options)
    for run in found["runs"]:
        if run["mechanism"] == menu and not record.is_complete:
            run["mechanism"] = "(the found menu)"
    return found | {"runs": found["runs"][: len(points)]}
