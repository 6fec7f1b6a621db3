"""The runs of a sweep, checked and named before any of them starts."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxsim.config.experiment import Experiment, make_experiment
from jaxsim.config.loading import Data, load_with, settings_for
from jaxsim.config.settings import Settings
from jaxsim.config.snapshot import Snapshot
from jaxsim.errors import explain
from jaxsim.runner.jobs import Job
from jaxsim.runner.sweeps.folders import folder_name, stored_runs, take_stock
from jaxsim.runner.sweeps.grid import Point
from jaxsim.runner.sweeps.informed import with_informed_users
from jaxsim.runner.sweeps.variants import FOLDER, VARIANTS
from jaxsim.setting import Scope
from jaxsim.setting_types import name_of


class Rerun(NamedTuple):
    """One of a sweep's runs again, for the robustness table."""

    variant: str
    labels: dict[str, Any]  # those of the sweep's run
    job: Job | None
    skipped: str | None = None  # why there is no job


class Planner:
    """Makes a sweep's jobs. Settings that mean the same run share one.

    A job that `is_kept` elsewhere, as in an archive, counts as finished.
    """

    def __init__(self, data: Data, out: Path | None, is_kept: Callable[[Job], bool]) -> None:
        self._data, self._out, self._is_kept = data, out, is_kept
        self._snapshot, self._stored = Snapshot(), stored_runs(out)
        self._jobs: dict[tuple[str, int], Job] = {}

    def jobs(self, points: Sequence[Point]) -> list[Job]:
        chosen = [settings_for(self._data, Scope.RUN, point.given) for point in points]
        return [
            self._job(*self._built(settings), "epochs" in point.labels)
            for point, settings in zip(points, chosen, strict=True)
        ]

    def reruns(self, points: Sequence[Point], jobs: Sequence[Job]) -> list[Rerun]:
        """Each variant of each run, if the sweep compares mechanisms. `full` is not compared."""
        compared = [
            (point, job)
            for point, job in zip(points, jobs, strict=True)
            if point.kept_in_reruns is not None and not _is_reference(job)
        ]
        if len({point.labels["mechanism"] for point, _ in compared}) < 2:
            return []
        reruns = []
        costs: dict[Job, Hashable] = {}
        for variant, (point, job) in itertools.product(VARIANTS, compared):
            reruns.append(rerun := self._rerun(variant, point, job))
            if rerun.job is not None and rerun.job.is_rerun:
                # A run's variants cost about the same, so one trial serves them all.
                rerun.job.cost_key = costs.setdefault(job, rerun.job.cost_key)
        return reruns

    def _rerun(self, variant: str, point: Point, job: Job) -> Rerun:
        given = with_informed_users(point.given, job.epochs) | {"measure": None}
        given |= {name: point.given.get(name) for name in point.kept_in_reruns or ()}
        try:
            given |= VARIANTS[variant].changes(job.settings, job.log)
            build, experiment = self._built(settings_for(self._data, Scope.RUN, given))
            experiment.check_plug_ins()
        except Exception as error:  # A plug-in may suit only the users of the sweep's own runs.
            return Rerun(variant, point.labels, None, explain(error))
        named_by_epochs = given["epochs"] is not None
        return Rerun(variant, point.labels, self._job(build, experiment, named_by_epochs, FOLDER))

    def _built(self, settings: Settings) -> tuple[Callable[[], Experiment], Experiment]:
        """A call that builds the run, and what it gives."""
        snapshot = self._snapshot
        log = snapshot.once(repr(settings.of_log()), lambda: load_with(self._data, settings))
        build = functools.partial(make_experiment, log, settings, snapshot)
        return build, build()

    def _job(
        self,
        build: Callable[[], Experiment],
        experiment: Experiment,
        named_by_epochs: bool,
        subfolder: str = "",
    ) -> Job:
        name = folder_name(experiment.identity)
        if (key := (name, experiment.epochs)) not in self._jobs:
            name += f"-{experiment.epochs}" if named_by_epochs else ""
            out = self._out and self._out / subfolder / name
            job = self._jobs[key] = Job.of(experiment, name, build, out)
            job.is_rerun = bool(subfolder)
            if self._is_kept(job):
                job.done, job.finished = job.epochs, True
            elif out is not None:
                take_stock(job, out, experiment, self._stored)
        return self._jobs[key]


def _is_reference(job: Job) -> bool:
    return name_of(job.settings.mechanism) == "full"
