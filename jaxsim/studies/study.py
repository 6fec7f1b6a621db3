"""Stored runs, read back as tidy tables."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from jaxsim.errors import UserError
from jaxsim.simulation.folder import EPOCHS, parse_rows, read_settings
from jaxsim.simulation.identity import ABOUT
from jaxsim.simulation.kinds import as_text
from jaxsim.simulation.result import USERS, stored_summary
from jaxsim.studies.sweeps.grid import ALWAYS_LABELLED, FIELDS, command_line
from jaxsim.studies.sweeps.manifest import read_manifest

Columns = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class StoredRun:
    name: str  # of its folder
    labels: dict[str, Any]  # its mechanism, model and seed, and whatever else was swept
    header: dict[str, Any] | None  # settings.json, once it has started
    planned_epochs: int | None
    error: str | None
    epochs: Columns
    summary: dict[str, Any] | None  # once it has finished, as are the users
    users: Columns

    @property
    def epochs_done(self) -> int:
        return len(self.epochs.get("epoch", ()))


@dataclasses.dataclass(frozen=True)
class Study:
    """`runs`, `epochs` and `users` are tables by column: `pandas.DataFrame` takes each."""

    folder: Path | None
    command: str
    members: list[StoredRun] = dataclasses.field(repr=False)
    others: int = 0  # runs in the folder that are not part of its latest sweep

    @property
    def failed(self) -> list[StoredRun]:
        return [run for run in self.members if run.error]

    @property
    def summaries(self) -> list[dict[str, Any]]:
        """Each finished run's summary, with its labels."""
        return [
            run.summary | run.labels | {"folder": run.name} for run in self.members if run.summary
        ]

    def outcome(self) -> dict[str, Any]:
        """The finished runs and the failed ones, as JSON values."""
        failed = [run.labels | {"error": run.error} for run in self.failed]
        return {"runs": self.summaries, "failed": failed}

    @functools.cached_property
    def runs(self) -> Columns:
        """A row for each finished run. A group's measures are named `GROUP_measure`."""
        return _stacked([(run, _flat(run.summary)) for run in self.members if run.summary])

    @functools.cached_property
    def epochs(self) -> Columns:
        """A row for each epoch done, also of unfinished runs."""
        return _stacked([(run, run.epochs) for run in self.members if run.epochs])

    @functools.cached_property
    def users(self) -> Columns:
        """A row for each user of each finished run."""
        return _stacked([(run, run.users) for run in self.members if run.users])


def read_study(folder: str | os.PathLike[str]) -> Study:
    """Reads a sweep's folder, a run's, or any folder of run folders, finished or not."""
    path = Path(folder).expanduser()
    found = [path] if read_settings(path) else sorted(filter(read_settings, path.glob("*")))
    if manifest := read_manifest(path):
        members = [
            _read_run(path / run["folder"], run["labels"], run["epochs"], run["error"])
            for run in manifest["runs"]
        ]
        others = {own.name for own in found} - {run.name for run in members}
        return Study(path, manifest["command"], members, len(others))
    if not found:
        raise UserError(f"{path} holds no run and no sweep. Name the --out of one.")
    members = [_read_run(*pair) for pair in zip(found, _labels(found), strict=True)]
    return Study(path, "\n".join(map(_run_command, members)), members)


def _read_run(
    path: Path, labels: dict[str, Any], planned: int | None = None, error: str | None = None
) -> StoredRun:
    import pyarrow.parquet

    users: Columns = {}
    try:
        content = (path / EPOCHS).read_bytes() if (path / EPOCHS).exists() else b""
        rows = parse_rows(content[: content.rfind(b"\n") + 1])  # A line may be being written.
        epochs = {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}
        if summary := stored_summary(path, planned or len(rows)):
            table = pyarrow.parquet.ParquetFile(path / USERS).read()
            users = {name: table[name].to_numpy() for name in table.column_names}
            own = "utility" if "utility" in users else "ndcg"
            # The reward, with the audit item in place of the rewarded one
            users["welfare"] = users.get(f"audit_{own}", users[own]) - users[own] + users["reward"]
            summary = summary | {"welfare": float(users["welfare"].mean())}
    except (OSError, ValueError, TypeError, KeyError) as damage:
        epochs, summary, users = {}, None, {}
        error = error or f"Its tables are damaged ({damage}). Restore {path.name} from a copy."
    return StoredRun(path.name, labels, read_settings(path), planned, error, epochs, summary, users)


def _labels(paths: list[Path]) -> list[dict[str, Any]]:
    """For runs that no sweep has named: the fewest settings that keep unlike ones apart."""
    settings = [(read_settings(path) or {})["settings"] for path in paths]
    labels = [{name: own[name] for name in ALWAYS_LABELLED} for own in settings]
    for label, own in zip(labels, settings, strict=True):
        sources = {
            s.get("mechanism_source") for s in settings if s["mechanism"] == own["mechanism"]
        }
        if len(sources) > 1:
            label["mechanism"] += f" ({own['mechanism_source'][:6]})"
    apart = {"mechanism", "mechanism_source", "menu", "seed"}
    names = dict.fromkeys(name for own in settings for name in own if name not in apart)
    kept = ["model"]
    for name in names:
        kinds = [
            {repr([own.get(n) for n in ns]) for own in settings} for ns in (kept, [*kept, name])
        ]
        kept += [name] * (len(kinds[1]) > len(kinds[0]))
    for label, own in zip(labels, settings, strict=True):
        label |= {name: _label(name, own.get(name)) for name in kept}
    return labels


def _label(name: str, value: Any) -> Any:
    if name not in FIELDS and value:  # a hash
        return value[:6]
    if name == "shares":
        value = [round(share, 3) for share in value]
    return as_text(value) if isinstance(value, list) else value


def _run_command(run: StoredRun) -> str:
    header = run.header or {}
    given = {name: value for name, value in header["settings"].items() if name in FIELDS}
    given |= {name: header.get(name) for name in ABOUT if name != "preset"}
    given |= {"epochs": run.epochs_done or None}
    if len(set(given["shares"])) == 1:
        del given["shares"]
    usual = {name: FIELDS[name].default for name in FIELDS}
    stated = {name: v for name, v in given.items() if as_text(v) != as_text(usual[name])}
    return command_line(["run"], header.get("source"), stated)


def _flat(summary: dict[str, Any]) -> Columns:
    by_group = {
        f"{group}_{name}": value
        for group, row in summary["groups"].items()
        for name, value in row.items()
    }
    cells = (summary | by_group).items()
    return {name: np.array([value]) for name, value in cells if np.isscalar(value)}


def _stacked(tables: list[tuple[StoredRun, Columns]]) -> Columns:
    """One table under another, each after its run's labels. A missing value is NaN."""
    parts = []
    for run, table in tables:
        count = len(next(iter(table.values())))
        labels = {
            name: np.full(count, value, object if isinstance(value, str) else None)
            for name, value in run.labels.items()
        }
        parts.append((count, labels | {name: table[name] for name in table if name not in labels}))
    names = dict.fromkeys(name for run, _ in tables for name in run.labels)
    names |= dict.fromkeys(name for _, part in parts for name in part)
    return {
        name: np.concatenate([part.get(name, np.full(count, np.nan)) for count, part in parts])
        for name in names
    }
