"""A planned sweep: its jobs, its batches and the workers that will play them."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
from tqdm import tqdm

from jaxsim.config.loading import Data
from jaxsim.devices import on_device
from jaxsim.runner.calibrations import Calibrations
from jaxsim.runner.cluster import Cluster
from jaxsim.runner.jobs import Job, batches
from jaxsim.runner.processes import Processes, default_processes
from jaxsim.runner.progress import ProgressBar
from jaxsim.runner.runner import Runner
from jaxsim.runner.sweeps import manifest
from jaxsim.runner.sweeps.grid import Point
from jaxsim.runner.sweeps.options import Options
from jaxsim.runner.sweeps.plan import Planner, Rerun
from jaxsim.runner.sweeps.scheduler import schedule, trial_batches
from jaxsim.runner.wording import users_kept
from jaxsim.runner.workers import ThisProcess, Workers

TLS = ("tls_ca_file", "tls_cert", "tls_key")


@dataclasses.dataclass(frozen=True)
class Sweep:
    jobs: list[Job]  # one for each point
    reruns: list[Rerun]  # for the robustness table
    left: list[list[Job]]  # the batches that are still to play
    workers: Workers
    options: Options

    @property
    def all_jobs(self) -> list[Job]:
        return _each_once(self.jobs, self.reruns)

    def play(self, on_batch_end: Callable[[], None]) -> None:
        self._schedule(on_batch_end, dry_run=False)

    def try_out(self) -> dict[str, Any]:
        """Plays a short trial of each kind of run, writes nothing, and gives the estimate."""
        for job in self.all_jobs:
            job.out = None
        return self._schedule(lambda: None, dry_run=True)

    def _schedule(self, on_batch_end: Callable[[], None], dry_run: bool) -> dict[str, Any]:
        jobs, options, log = self.all_jobs, self.options, self.jobs[0].log
        shown = options.progress and bool(self.left)
        if shown:
            kept = users_kept({"users": log.num_users, "users_read": log.users_read})
            counts = f"Runs to do: {sum(map(len, self.left))} of {len(jobs)}"
            if reruns := sum(job.is_rerun for job in jobs):
                counts += f", with {reruns} for the robustness table"
            doing = "Trying each kind" if dry_run else "Compiling and calibrating"
            message = f"{kept} {counts}. Workers: {self.workers.capacity()}. {doing}..."
            tqdm.write(message, file=sys.stderr)
        with ProgressBar("sweep", jobs, shown and not dry_run, smoothing=0) as bar:
            runner = Runner(
                Calibrations(trial_batches(self.left) if dry_run else self.left),
                bar,
                options.client_device,
                options.stretch_seconds,
                keep_going=True,
                dry_run=dry_run,
            )
            return schedule(runner, self.workers, self.left, on_batch_end)


@contextlib.contextmanager
def planned_sweep(
    data: Data,
    points: Sequence[Point],
    out: Path | None,
    options: Options,
    is_kept: Callable[[Job], bool],
) -> Iterator[Sweep]:
    """Checks every run, and starts the workers. They end with the block."""
    if out is not None:
        manifest.check_folder(out)
    with on_device(options.client_device):
        planner = Planner(data, out, is_kept)
        jobs = planner.jobs(points)
        reruns = [] if options.robustness is False else planner.reruns(points, jobs)
        devices = jax.local_devices(backend=options.client_device)
        left = batches(_each_once(jobs, reruns), options.batch_size, devices)
    with contextlib.closing(start_workers(options, len(left))) as workers:
        yield Sweep(jobs, reruns, left, workers, options)


def start_workers(options: Options, tasks: int) -> Workers:
    """A cluster, this process on accelerators, or else up to a process for each of `tasks`."""
    if options.scheduler is not None:
        tls = {name: os.fspath(file) for name in TLS if (file := getattr(options, name))}
        return Cluster(options.scheduler, options.device, tls)
    if _has_accelerator(jax.local_devices(backend=options.client_device)):
        return ThisProcess(options.device)
    return Processes(min(options.workers or default_processes(), tasks))


def _each_once(jobs: list[Job], reruns: list[Rerun]) -> list[Job]:
    return list(dict.fromkeys([*jobs, *(rerun.job for rerun in reruns if rerun.job)]))


def _has_accelerator(devices: list[Any]) -> bool:
    """Several CPU devices exist only where they were forced, to stand in for accelerators."""
    return devices[0].platform != "cpu" or len(devices) > 1
