"""The one runner under `run`, `run_many` and `sweep`.

It takes a batch of jobs from their folders, through calibration and epochs, to their results.
Workers do the computing, and only the runner writes.
"""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.core.regret import EndedRun
from jaxsim.core.stacking import layout
from jaxsim.devices import on_device, out_of_memory
from jaxsim.errors import UserError, explain
from jaxsim.files import PathOrNone
from jaxsim.runner.calibrations import Calibrations
from jaxsim.runner.chunk import (
    ChunkResult,
    ChunkTask,
    Leaves,
    compile_ahead,
    find_regrets,
    play_chunks,
)
from jaxsim.runner.epoch_table import EpochTable
from jaxsim.runner.jobs import Job, unfinished
from jaxsim.runner.legs import Leg, next_leg
from jaxsim.runner.memory import in_halves
from jaxsim.runner.memory_maps import make_room_for_programs
from jaxsim.runner.progress import ProgressBar
from jaxsim.runner.result import Result
from jaxsim.runner.saving import Saver
from jaxsim.runner.session import RunSession
from jaxsim.runner.workers import Worker

SAVE_SECONDS = 10.0  # A kill loses no more work than this, or else the epoch in progress.
FIRST_SAVE_SECONDS = 3.0  # which is also the length of a sweep's trial


class Trial(NamedTuple):
    """What a batch's first epochs cost."""

    run_seconds: float  # an epoch's, divided among the runs
    runs: int
    compile_seconds: float
    bytes: int


@dataclasses.dataclass
class Runner:
    """Threads may each `play` another batch at once."""

    calibrations: Calibrations
    bar: ProgressBar
    device: str | None  # on which runs are prepared
    save_seconds: float = SAVE_SECONDS
    keep_going: bool = False  # whether a run's error goes into its job, instead of being raised
    dry_run: bool = False  # whether to play trials only, and count none of their epochs
    profile_dir: PathOrNone = None
    on_result: Callable[[Job, Result], None] = lambda job, result: None
    trials: dict[Hashable, Trial] = dataclasses.field(default_factory=dict)  # by the jobs' cost
    stopping: threading.Event = dataclasses.field(default_factory=threading.Event)

    def play(self, batch: list[Job], worker: Worker, as_trial: bool = False) -> None:
        """Plays `batch` to its end, or as a trial only until its cost is known.

        A batch that fails is halved, until it fits in memory or the faulty run is alone.
        """

        def attempt(jobs: list[Job]) -> None:
            try:
                with on_device(self.device) as device, contextlib.ExitStack() as locks:
                    _Attempt(self, worker, device, as_trial).play(jobs, locks)
            except Exception as error:  # A plug-in can raise anything.
                if len(unfinished(jobs)) > 1 and not self.stopping.is_set():
                    raise
                self.fail(unfinished(jobs), error)

        make_room_for_programs()
        in_halves(attempt, batch, self._should_split)

    def fail(self, jobs: list[Job], error: Exception) -> None:
        if not self.keep_going:
            raise error
        for job in [] if self.stopping.is_set() else jobs:
            job.error = explain(error)
            self.bar.total -= job.epochs - job.done
            self.bar.say(f"{job.name} failed: {job.error}")

    def _should_split(self, jobs: list[Job], error: Exception) -> bool:
        count = len(unfinished(jobs))
        if count < 2 or not (self.keep_going or out_of_memory(error)):
            return False
        cause = "do not fit at once" if out_of_memory(error) else "failed together"
        self.bar.say(f"{count} runs {cause}. Trying half.")
        return True


class _Attempt:
    """One try at a batch, on one worker."""

    def __init__(self, runner: Runner, worker: Worker, device: str, as_trial: bool) -> None:
        self._runner, self._worker, self._device, self._as_trial = runner, worker, device, as_trial
        self._sessions: dict[Job, RunSession] = {}
        self._saver = Saver()
        self._models: dict[int, Leaves] = {}  # of a lone run that has just ended
        self._seconds = min(FIRST_SAVE_SECONDS, runner.save_seconds)

    def play(self, batch: list[Job], locks: contextlib.ExitStack) -> None:
        for job in unfinished(batch):
            with self._failing_alone(job):
                self._sessions[job] = job.open(self._device, locks)
        if not self._sessions:
            return
        self._events = self._worker.pack(next(iter(self._sessions.values())).params.events)
        with self._saver:  # It ends its writing before the locks are released.
            self._calibrate()
            while (jobs := unfinished(self._sessions)) and not self._runner.stopping.is_set():
                leg = self._next_leg(jobs)
                lanes = [jobs[place] for place in leg.lanes] if leg else []
                self._finish([job for job in jobs if job not in lanes])
                if leg is None or self._trial_is_over():
                    break
                self._play_leg(leg, lanes, [jobs[place] for place in leg.counted])
            self._saver.wait()

    @contextlib.contextmanager
    def _failing_alone(self, job: Job) -> Any:
        try:
            yield
        except UserError as error:
            self._runner.fail([job], error)

    def _next_leg(self, jobs: Sequence[Job]) -> Leg | None:
        return next_leg([self._sessions[job].done for job in jobs], [job.epochs for job in jobs])

    def _trial_is_over(self) -> bool:
        return self._as_trial and next(iter(self._sessions)).cost_key in self._runner.trials

    def _calibrate(self) -> None:
        """Calibrates the runs that are new. An idle core meanwhile compiles their epochs."""
        new = {job: one for job, one in self._sessions.items() if one.calibration is None}
        if not new:
            return
        worker, experiment = self._worker, next(iter(new.values())).experiment
        runs = worker.pack([one.params.replace(events=None) for one in self._sessions.values()])

        @functools.cache
        def compile_epochs(training: bool = True) -> None:
            with contextlib.suppress(Exception):  # Playing the epochs will meet any error again.
                worker.call(compile_ahead, self._events, runs, worker.pack(training))

        with ThreadPoolExecutor(1) as background:
            if worker.in_this_process:
                models = experiment.uncalibrated.recommender, experiment.calibration_model
                background.submit(compile_epochs, layout(models[0]) != layout(models[1]))
            for job, session in new.items():
                with self._failing_alone(job):
                    session.calibrate(self._runner.calibrations.of(job, worker, compile_epochs))
        self._saver.save(new[job] for job in unfinished(new))

    def _play_leg(self, leg: Leg, lanes: list[Job], counted: list[Job]) -> None:
        """Plays task after task, and saves after each, until the leg ends or a run fails."""
        runner, worker = self._runner, self._worker
        sessions = [self._sessions[job] for job in lanes]
        runs = worker.pack(
            [(s.params.replace(events=None), s.experiment.meter(s.params)) for s in sessions]
        )

        def show(rows: dict[int, EpochTable]) -> None:
            if not rows and not runner.keep_going:
                runner.bar.unpause()  # The time so far went into compiling, not into epochs.
            for place in [] if runner.dry_run else rows:
                runner.bar.reached(lanes[place], rows[place])

        task = ChunkTask(leg.start, leg.stop, 0, [], {}, profile_dir=runner.profile_dir)
        runner.profile_dir, first = None, None
        while task.start < leg.stop and not (runner.stopping.is_set() or self._trial_is_over()):
            task = dataclasses.replace(
                task,
                seconds=self._seconds,
                states=[_leaves(session) for session in sessions],
                recent={at: sessions[at].recent for at, job in enumerate(lanes) if job in counted},
                on_chunk=show if worker.in_this_process else None,
            )
            result: ChunkResult = worker.call(play_chunks, self._events, runs, worker.pack(task))
            first, self._device, self._models = first or result, result.device, result.models
            sound = {at: rows for at, rows in result.rows.items() if at not in result.errors}
            for place, rows in sound.items():
                sessions[place].record(result.states[place], result.recent[place], rows)
            self._saver.save(sessions[place] for place in sound)
            self._seconds = runner.save_seconds - self._saver.seconds
            if sound and not worker.in_this_process:
                show(sound)
            for place, error in result.errors.items():
                runner.fail([lanes[place]], error)
            if result.errors:
                return
            if self._as_trial:
                self._note_trial(leg, self._sessions[counted[0]], first, result.stop)
            task = ChunkTask(result.stop, leg.stop, 0, [], {}, result.cache, result.pace)

    def _note_trial(self, leg: Leg, session: RunSession, first: ChunkResult, epoch: int) -> None:
        """A trial counts whole retraining cycles, as their epochs cost so differently."""
        played = epoch - leg.start
        if cycles := played - played % session.params.retrain_every or played * (epoch == leg.stop):
            seconds = float(np.mean(session.epochs["seconds"][leg.start :][:cycles]))
            trial = Trial(seconds, len(leg.lanes), first.compile_seconds, first.bytes)
            self._runner.trials[next(iter(self._sessions)).cost_key] = trial

    def _finish(self, jobs: list[Job]) -> None:
        """Finds regret, unless it is off or the model cannot score other options, and results."""
        if not jobs or self._runner.dry_run:
            return
        sessions = {job: self._sessions[job] for job in jobs}
        ended = {
            job: EndedRun(one.params.replace(events=None), _leaves(one), one.averaged, self._models)
            for job, one in sessions.items()
            if job.has_regret and one.averages_a_retraining
        }
        regrets = {}
        if ended:
            found = self._worker.call(
                find_regrets, self._events, self._worker.pack([*ended.values()])
            )
            regrets = dict(zip(ended, found, strict=True))
        self._saver.wait()
        for job, session in sessions.items():
            self._runner.on_result(
                job, session.finish(self._device, regrets.get(job), not job.is_rerun)
            )
            job.finished = True


def _leaves(session: RunSession) -> Leaves:
    return jax.tree.leaves(jax.device_get(session.state))
