"""A sweep's calibrations, each made once for all the runs that share it."""

import threading
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from typing import Any

from jaxsim.simulation.calibration import Calibration, calibrate
from jaxsim.studies.sweeps.plan import Job
from jaxsim.studies.sweeps.workers import Workers, ask


class Calibrations:
    def __init__(self, workers: Workers, jobs: Sequence[Job]) -> None:
        self._workers, self._lock = workers, threading.Lock()
        self._coming = [job for job in jobs if not job.done]
        self._claimed: dict[Hashable, Future[Calibration]] = {}
        self.seconds = 0.0  # the quickest so far, as the first on a worker also compiles

    def of(self, job: Job) -> Calibration:
        """While another thread makes this one, the idle worker makes one that is still to come."""
        self._make(job)
        wanted = self._claimed[job.calibration_key]
        for other in self._coming:
            if not wanted.done():
                self._make(other)
        return wanted.result()

    def _make(self, job: Job) -> None:
        with self._lock:
            if job.calibration_key in self._claimed:
                return
            future = self._claimed[job.calibration_key] = Future()
        try:
            experiment = job.experiment()
            parts = (
                experiment.protocol.events,
                experiment.uncalibrated,
                experiment.calibration_model,
            )
            found, seconds = ask(self._workers, _timed, *map(self._workers.pack, parts))
        except Exception as error:
            future.set_exception(error)
        else:
            self.seconds = min(self.seconds or seconds, seconds)
            future.set_result(found)


def _timed(devices: list[Any], *parts: Any) -> tuple[Calibration, float]:
    began = time.perf_counter()
    return calibrate(*parts), time.perf_counter() - began
