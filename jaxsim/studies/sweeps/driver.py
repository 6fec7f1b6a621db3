"""Takes a sweep's runs through the workers, stretch by stretch. Only this side writes."""

import collections
import contextlib
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import jax
from tqdm import tqdm

from jaxsim.errors import UserError
from jaxsim.simulation.devices import on_device
from jaxsim.simulation.loading import Data
from jaxsim.simulation.progress import Progress
from jaxsim.simulation.step import initial_state
from jaxsim.studies.sweeps.calibrations import Calibrations
from jaxsim.studies.sweeps.estimate import estimate
from jaxsim.studies.sweeps.plan import Job
from jaxsim.studies.sweeps.stretch import Span, Stretch, advance, find_regrets
from jaxsim.studies.sweeps.travel import explain
from jaxsim.studies.sweeps.workers import Workers, ask

TRIAL_SECONDS = 3.0
POLL_SECONDS = 1.0  # A cluster's workers come and go.
MAX_LANES = 1024


class Driver:
    """Each batch under way has a thread, which mostly waits for its worker."""

    def __init__(
        self,
        data: Data,
        batches: list[list[Job]],
        workers: Workers,
        out: Path | None,
        device: str | None,
        stretch_seconds: float,
        bar: tqdm,
    ) -> None:
        """With no `out`, this is a dry run: it ends after the trials."""
        self._data, self._batches, self._workers, self._out = data, batches, workers, out
        self._device, self._stretch_seconds, self._bar = device, stretch_seconds, bar
        firsts = {batch[0].cost_key: batch for batch in reversed(batches)}
        self._tried = list(firsts.values())[::-1]
        needed = self._tried if out is None else batches
        self._calibrations = Calibrations(workers, [job for batch in needed for job in batch])
        self._trials: dict[Hashable, Stretch] = {}
        self._stopping = threading.Event()

    def run(self, on_batch_end: Callable[[], None]) -> dict[str, Any]:
        """Each kind of run first has a trial, whose epochs count. Gives the estimate from them."""
        estimated = self._estimate(1)
        tried = set(map(id, self._tried))
        rest = [batch for batch in self._batches if id(batch) not in tried and self._out]
        waiting = collections.deque([(b, True) for b in self._tried] + [(b, False) for b in rest])
        running: dict[Future[None], tuple[list[Job], bool]] = {}
        with ThreadPoolExecutor(MAX_LANES) as lanes, contextlib.ExitStack() as ending:
            ending.callback(self._workers.close)
            ending.callback(self._stopping.set)
            while waiting or running:
                capacity = self._workers.capacity()
                while waiting and len(running) < max(capacity, 1):
                    task = waiting.popleft()
                    running[lanes.submit(self._drive, *task)] = task
                self._show(capacity)
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    batch, was_trial = running.pop(future)
                    trials_left = sum(is_trial for _, is_trial in waiting)
                    if was_trial and self._out and _left(batch):
                        waiting.insert(trials_left, (batch, False))
                    if was_trial and not trials_left and not any(t for _, t in running.values()):
                        estimated = self._estimate(self._workers.capacity())
                    on_batch_end()
        self._show(1)
        return estimated

    def _estimate(self, workers: int) -> dict[str, Any]:
        found = estimate(self._batches, self._trials, self._calibrations.seconds, workers)
        if self._out and found["advice"]:
            self._bar.write(found["advice"], file=sys.stderr)
        return found

    def _show(self, capacity: int) -> None:
        jobs = [job for batch in self._batches for job in batch]
        failed = sum(job.error is not None for job in jobs)
        words = [f"{len(_left(jobs))} runs left", *[f"{failed} failed"] * bool(failed)]
        words += ["waiting for workers"] * (not capacity)
        self._bar.set_postfix_str(", ".join(words), refresh=False)
        self._bar.update(0)

    def _drive(self, batch: list[Job], trial: bool) -> None:
        try:
            with on_device(self._device) as device, contextlib.ExitStack() as locks:
                members = {}
                for job in _left(batch):
                    try:
                        members[job.name] = job, self._open(job, device, locks)
                    except UserError as error:
                        self._fail([job], str(error))
                self._advance(list(members.values()), device, trial)
        except Exception as error:  # A plug-in can raise anything, and must stop no other run.
            self._fail(_left(batch), explain(error))

    def _open(self, job: Job, device: str, locks: contextlib.ExitStack) -> Progress:
        experiment = job.experiment()
        one = Progress(experiment, initial_state(experiment.uncalibrated))
        if self._out:
            one.open(self._out / job.name, self._data, device, locks)
        if one.calibration is None:
            one.calibrate(self._calibrations.of(job))
        return one

    def _advance(self, members: list[tuple[Job, Progress]], device: str, trial: bool) -> None:
        pack, packed_for, runs = self._workers.pack, None, None
        events = pack(members[0][1].experiment.protocol.events) if members else None
        while going := [(job, one) for job, one in members if _left([job])]:
            # A kill may have left some a stretch ahead. The others catch up first.
            start, *ahead = sorted({len(one.rows) for _, one in going} | {going[0][0].epochs})
            behind = [(job, one) for job, one in going if len(one.rows) == start]
            if self._stopping.is_set() or (
                trial and ahead and going[0][0].cost_key in self._trials
            ):
                return
            if not ahead:
                return self._finish(going, device)
            if (names := [job.name for job, _ in behind]) != packed_for:
                packed_for, runs = names, pack([one.calibrated() for _, one in behind])
            states = [jax.tree.leaves(jax.device_get(one.state)) for _, one in behind]
            seconds = min(self._stretch_seconds, TRIAL_SECONDS) if trial else self._stretch_seconds
            span = pack(Span(states, start, ahead[0], seconds))
            stretch = ask(self._workers, advance, events, runs, span)
            device = stretch.device
            self._record(behind, stretch)
            if trial and any(stretch.rows):
                self._trials[going[0][0].cost_key] = stretch

    def _record(self, members: list[tuple[Job, Progress]], stretch: Stretch) -> None:
        for place, (job, one) in enumerate(members):
            if place in stretch.errors:
                self._fail([job], stretch.errors[place])
                continue
            state = jax.tree.unflatten(jax.tree.structure(one.state), stretch.states[place])
            one.record(state, stretch.rows[place])
            if self._out:
                self._bar.update(len(one.rows) - job.done)
                job.done = len(one.rows)

    def _finish(self, members: list[tuple[Job, Progress]], device: str) -> None:
        def on_a_worker(events: Any, run: Any, state: Any, epochs: int) -> Any:
            things = events, run, jax.tree.leaves(jax.device_get(state)), epochs
            return ask(self._workers, find_regrets, *map(self._workers.pack, things))

        for job, one in members if self._out else ():
            one.finish(device, on_a_worker)
            job.finished = True

    def _fail(self, jobs: list[Job], message: str) -> None:
        for job in jobs if not self._stopping.is_set() else ():
            job.error = message
            self._bar.total -= job.epochs - job.done
            if not self._bar.disable:
                self._bar.write(f"{job.name} failed: {message}", file=sys.stderr)


def _left(jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if not job.finished and job.error is None]
