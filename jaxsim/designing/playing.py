"""Plays menus to their equilibrium with informed users, on a sweep's workers. It writes nothing."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.analysis.study import Columns
from jaxsim.config.registry import find_mechanism
from jaxsim.core.calibration import Calibration
from jaxsim.data.log import Log
from jaxsim.designing.brief import Brief
from jaxsim.designing.halves import Runs
from jaxsim.designing.table import Table, TableTask, candidate_table, frame
from jaxsim.mechanisms.menu import Menu
from jaxsim.mechanisms.options import MENU
from jaxsim.runner.calibrations import Calibrations
from jaxsim.runner.chunk import Leaves
from jaxsim.runner.jobs import Job, batches
from jaxsim.runner.progress import ProgressBar
from jaxsim.runner.result import Result
from jaxsim.runner.runner import Runner
from jaxsim.runner.sweeps.grid import Point, expand
from jaxsim.runner.sweeps.plan import Planner
from jaxsim.runner.sweeps.sweep import start_workers
from jaxsim.runner.workers import Worker, Workers

LEAST_SEGMENTS = 8  # Three options besides nothing can make no more.


class _Ended(NamedTuple):
    users: Columns
    calibration: Calibration
    state: Leaves


def search_points(brief: Brief, mechanism: Any) -> list[Point]:
    """A menu's run for each of the search's seeds."""
    is_listed = isinstance(mechanism, str) and mechanism.startswith(f"{MENU}:")
    if is_listed and brief.ignores_menu_shape:
        mechanism = _padded(mechanism, brief.max_options)
    points = expand(brief.informed | {"mechanism": mechanism, "seeds": brief.search_seeds})
    return [dataclasses.replace(point, kept_in_reruns=None) for point in points]


def _padded(text: str, options: int) -> Callable[[Log], Menu]:
    """The mechanism, with closed options and empty segments added so that menus share programs."""

    def mechanism(histories: Log) -> Menu:
        menu = find_mechanism(text)(histories)
        count, segments = menu.options.shape
        width = max(LEAST_SEGMENTS, 1 << (segments - 1).bit_length())
        closed = max(0, options - count)
        return Menu(
            menu.segment,
            np.pad(menu.options, ((0, closed), (0, width - segments))),
            np.pad(np.asarray(menu.valid), ((0, 0), (0, closed))),
        )

    mechanism.__name__ = text
    return mechanism


class Player:
    """Plays each menu once. Its workers start at their first task, and end with `ending`."""

    def __init__(self, brief: Brief, ending: contextlib.ExitStack, most_menus: int) -> None:
        self._brief, self._ending, self._most_menus = brief, ending, most_menus
        self._planner = Planner(brief.log, None, lambda job: False)
        self._jobs: dict[Any, list[Job]] = {}
        self._ended: dict[Job, _Ended] = {}
        no_bar = ProgressBar("", [], shown=False, smoothing=0)
        device = brief.options.client_device
        self._runner = Runner(Calibrations([]), no_bar, device, on_result=self._keep)

    def play(self, menus: Sequence[str]) -> Iterator[tuple[str, Runs]]:
        """Gives each menu with its users' results, in this order and as soon as it has ended."""
        jobs, options = [job for menu in menus for job in self._jobs_of(menu)], self._brief.options
        cut = batches(jobs, options.batch_size, jax.local_devices(backend=options.client_device))
        cut.sort(key=lambda batch: min(map(jobs.index, batch)))
        ends = self._on_workers([functools.partial(self._runner.play, batch) for batch in cut])
        for menu in menus:
            while not all(job.finished for job in self._jobs[menu]):
                next(ends)
            yield menu, [self._ended[job].users for job in self._jobs[menu]]

    def results(self, menu: str) -> Runs:
        return dict(self.play([menu]))[menu]

    def tables(self, menu: str) -> list[Table]:
        """For each seed, the table under the model that the menu's equilibrium trains."""
        self.results(menu)
        pairs = zip(self._jobs[menu], self._jobs_of(frame), strict=True)
        return list(self._on_workers([self._table_task(*pair) for pair in pairs]))

    def _table_task(self, job: Job, frame_job: Job) -> Callable[[Worker], Table]:
        ended, framed = self._ended[job], frame_job.build()
        played, blank = (one.calibrated(ended.calibration) for one in (job.build(), framed))
        task = TableTask(
            played.replace(events=None),
            ended.state,
            blank.replace(events=None),
            framed.meter(blank),
            self._brief.candidates.events,
        )
        return lambda worker: worker.call(candidate_table, *map(worker.pack, (played.events, task)))

    def _jobs_of(self, mechanism: Any) -> list[Job]:
        if mechanism not in self._jobs:
            self._jobs[mechanism] = self._planner.jobs(search_points(self._brief, mechanism))
        return self._jobs[mechanism]

    def _keep(self, job: Job, result: Result) -> None:
        assert job.session is not None and job.session.calibration is not None
        state = jax.tree.leaves(job.session.state)
        self._ended[job] = _Ended(result.users, job.session.calibration, state)

    def _on_workers(self, tasks: Sequence[Callable[[Worker], Any]]) -> Iterator[Any]:
        """What each task gives, in their order. They run at once, as far as there are workers."""
        if not tasks:
            return iter(())
        workers = self._workers

        def perform(task: Callable[[Worker], Any]) -> Any:
            with workers.reserve() as worker:
                return task(worker)

        threads = ThreadPoolExecutor(max(1, workers.capacity()))
        self._threads.callback(threads.shutdown, cancel_futures=True)
        results = threads.map(perform, tasks)
        threads.shutdown(wait=False)
        return results

    @functools.cached_property
    def _workers(self) -> Workers:
        # The threads are awaited last, once the calls that they wait for have been ended.
        self._threads = self._ending.enter_context(contextlib.ExitStack())
        tasks = self._most_menus * len(self._brief.search_seeds)
        workers = start_workers(self._brief.options, tasks)
        self._ending.callback(workers.close)
        self._ending.callback(self._runner.stopping.set)
        return workers
