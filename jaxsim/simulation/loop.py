"""The Python loop around the compiled step."""

import collections
import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
from tqdm import tqdm

from jaxsim.errors import UserError
from jaxsim.simulation.batch import Batch, default_batch_size, stacking_key
from jaxsim.simulation.calibration import Calibration
from jaxsim.simulation.devices import on_device, profiled
from jaxsim.simulation.experiment import Experiment, make_experiment
from jaxsim.simulation.loading import Data, settings_for
from jaxsim.simulation.metrics import epoch_row, users_kept
from jaxsim.simulation.progress import Progress
from jaxsim.simulation.result import Result
from jaxsim.simulation.settings import Scope
from jaxsim.simulation.step import Run, initial_state

Folder = str | os.PathLike[str] | None


def run(
    data: Data = "synthetic",
    *,
    out: Folder = None,
    device: str | None = None,
    progress: bool = True,
    profile_dir: Folder = None,
    **settings: Any,
) -> Result:
    """Simulates one mechanism, as `jaxsim run` does.

    Args:
        data: `synthetic`, `ml-100k`, `ml-1m`, a path, a data frame, or what `load` gave.
        out: the run folder, from which the same call resumes. None writes nothing.
        device: `cpu`, `gpu` or `tpu`. None leaves the choice to JAX.
        progress: whether to show the device and a progress bar on standard error.
        profile_dir: where to write a JAX trace of the first epoch that is run.
        **settings: the flags of `jaxsim run`. A part, such as `mechanism`, may be an object.
    """
    options: dict[str, Any] = {"device": device, "progress": progress, "profile_dir": profile_dir}
    return run_many(data, [{"out": out}], **options, **settings)[0]


def run_many(
    data: Data,
    runs: Sequence[Mapping[str, Any]],
    *,
    batch_size: int | None = None,
    device: str | None = None,
    progress: bool = True,
    profile_dir: Folder = None,
    **settings: Any,
) -> list[Result]:
    """Simulates several runs on one log, as many at once as can share a program.

    Args:
        runs: what each run changes in `settings`, and its own `out`.
        batch_size: the most runs in one program, over all devices. By default 16 for each
            accelerator, or one for each CPU device.

    The other arguments are those of `run`.
    """
    if not runs or not (batch_size is None or (isinstance(batch_size, int) and batch_size > 0)):
        raise UserError("run_many needs at least one run, and a whole batch_size from 1.")
    given = [settings | {name: own[name] for name in own if name != "out"} for own in runs]
    with on_device(device) as device_name, contextlib.ExitStack() as locks:
        devices = jax.local_devices(backend=device)
        # Tracing first stops a faulty plug-in before it costs a training or leaves a folder.
        everyone = [_traced(experiment, devices) for experiment in _experiments(data, given)]
        for one, own in zip(everyone, runs, strict=True):
            if own.get("out") is not None:
                one.open(own["out"], data, device_name, locks)
        if progress:
            doing = "Resuming" if all(one.rows for one in everyone) else "Compiling and calibrating"
            protocol = everyone[0].experiment.protocol
            kept = users_kept(protocol.describe(everyone[0].experiment.uncalibrated.recommender))
            tqdm.write(f"{kept} Device: {device_name}. {doing}...", file=sys.stderr)

        calibrations: dict[Any, Calibration] = {}
        results: dict[int, Result] = {}
        for members in _batches(everyone, batch_size or default_batch_size(devices)):
            calibrated = _calibrate(members, calibrations, devices)
            _advance(members, calibrated, devices, progress, profile_dir)
            results |= {id(one): one.finish(device_name) for one in members}
    return [results[id(one)] for one in everyone]


def progress_bar(name: str, done: int, total: int, shown: bool, smoothing: float) -> tqdm:
    return tqdm(
        desc=name,
        initial=done,
        total=total,
        unit="epoch",
        disable=not shown,
        mininterval=0.1 if sys.stderr.isatty() else 2,  # A log file keeps every update.
        smoothing=smoothing,
    )


def _experiments(data: Data, given: list[dict[str, Any]]) -> list[Experiment]:
    chosen = [settings_for(data, Scope.RUN, own) for own in given]
    for name, value in chosen[0].within(Scope.LOG).items():
        if any(getattr(own, name) != value for own in chosen):
            raise UserError(f"The runs share one log, so they must agree in {name}.")
    first = make_experiment(data, chosen[0])
    return [first, *(make_experiment(first.protocol.log, own) for own in chosen[1:])]


def _traced(experiment: Experiment, devices: list[Any]) -> Progress:
    one = Progress(experiment, initial_state(experiment.uncalibrated))
    _batch([one], [experiment.uncalibrated], devices).trace()
    return one


def _batch(members: list[Progress], runs: list[Run], devices: list[Any]) -> Batch:
    events = members[0].experiment.protocol.events
    return Batch(events, runs, [one.state for one in members], devices)


def _batches(everyone: list[Progress], size: int) -> Iterator[list[Progress]]:
    alike = collections.defaultdict(list)
    for one in everyone:
        span = len(one.rows), one.experiment.epochs
        alike[span, stacking_key(one.experiment.uncalibrated)].append(one)
    for members in alike.values():
        yield from (members[first : first + size] for first in range(0, len(members), size))


def _calibrate(
    members: list[Progress], known: dict[Any, Calibration], devices: list[Any]
) -> list[Run]:
    with ThreadPoolExecutor(1) as pool:  # The step compiles while the calibration runs.
        if len(members[0].rows) < members[0].experiment.epochs:
            batch = _batch(members, [one.experiment.uncalibrated for one in members], devices)
            pool.submit(batch.trace().lower().compile)
        for one in members:
            if one.calibration is None:
                if (key := one.experiment.calibration_key) not in known:
                    known[key] = one.experiment.calibrate()
                one.calibrate(known[key])
        return [one.calibrated() for one in members]


def _advance(
    members: list[Progress], runs: list[Run], devices: list[Any], shown: bool, profile_dir: Folder
) -> None:
    batch, first = _batch(members, runs, devices), members[0]
    start, stop = len(first.rows), first.experiment.epochs
    name = first.experiment.identity["mechanism"] + f" and {len(runs) - 1} more" * (len(runs) > 1)
    with progress_bar(name, start, stop, shown, smoothing=0.1 / runs[0].retrain_every) as bar:
        for epoch in range(start, stop):
            with profiled(profile_dir if epoch == start else None):
                outcomes = batch.timed_advance(epoch)
            for one, state, timed in zip(members, batch.states(), outcomes, strict=True):
                one.record(state, [epoch_row(one.experiment.uncalibrated, epoch, *timed)])
            latest = "NDCG {ndcg:.1%}, disclosed {disclosed_events:.1%}".format(**first.rows[-1])
            bar.set_postfix_str(latest, refresh=False)
            bar.update()
