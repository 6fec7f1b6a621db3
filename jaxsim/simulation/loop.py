"""The Python loop around the compiled step."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from jaxsim.data.events import Events
from jaxsim.errors import UserError
from jaxsim.simulation.calibration import Calibration, blank_calibration
from jaxsim.simulation.devices import on_device
from jaxsim.simulation.experiment import Experiment, make_experiment
from jaxsim.simulation.folder import RunFolder, open_folder
from jaxsim.simulation.metrics import Row, check_finite, means
from jaxsim.simulation.protocol import Data, settings_for
from jaxsim.simulation.result import Result, make_result, save_result
from jaxsim.simulation.settings import Scope
from jaxsim.simulation.step import Run, State, blank_platform, initial_state, step


def run(
    data: Data = "synthetic",
    *,
    out: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Simulates one mechanism, as `jaxsim run` does.

    Args:
        data: `synthetic`, `ml-100k`, `ml-1m`, a path, or what `load` or `synthetic` gave.
        out: the run folder, from which the same call resumes. None writes nothing.
        device: `cpu`, `gpu` or `tpu`. None leaves the choice to JAX.
        progress: whether to show the device and a progress bar on standard error.
        **settings: the flags of `jaxsim run`. `mechanism` and `policy` may also be objects.
    """
    chosen = settings_for(data, Scope.RUN, settings)
    with on_device(device) as device_name, contextlib.ExitStack() as stack:
        experiment = make_experiment(data, chosen)
        events, state = experiment.protocol.events, initial_state(experiment.uncalibrated)
        # Tracing first stops a faulty plug-in before it costs a training or leaves a folder.
        blank = blank_platform.eval_shape(events, experiment.uncalibrated)
        traced = step.trace(events, np.int32(0), experiment.uncalibrated, state, blank)
        folder = None
        if out is not None:
            about = _about(data, experiment, device_name)
            folder = stack.enter_context(
                open_folder(Path(out).expanduser(), experiment.identity, about)
            )
        calibration, state, rows = _resume(folder, experiment, state)

        if progress:
            doing = "Compiling and calibrating" if calibration is None else "Resuming"
            tqdm.write(f"Device: {device_name}. {doing}...", file=sys.stderr)
        with ThreadPoolExecutor(1) as pool:  # The step compiles while the calibration runs.
            if len(rows) < experiment.epochs:
                pool.submit(traced.lower().compile)
            if calibration is None:
                calibration = jax.device_get(experiment.calibrate())
                if folder:
                    folder.save(_checkpoint(0, calibration, state))
        calibrated = experiment.calibrated(calibration)

        with _progress_bar(experiment, len(rows), progress) as bar:
            for reached, row in advance(events, calibrated, state, len(rows), experiment.epochs):
                state = reached
                rows.append(row)
                if folder:
                    folder.save(_checkpoint(len(rows), calibration, state), row)
                shown = f"NDCG {row['ndcg']:.1%}, disclosed {row['disclosed_events']:.1%}"
                bar.set_postfix_str(shown, refresh=False)
                bar.update()

        result = make_result(experiment, calibrated, state, rows, device_name)
        if folder:
            save_result(result, folder)
    return result


def advance(
    events: Events, run: Run, state: State, start: int, stop: int
) -> Iterator[tuple[State, Row]]:
    """Runs the epochs from `start` to `stop - 1`, and yields after each. Touches no file."""
    platform = blank_platform(events, run)
    for epoch in range(start, stop):
        began = time.perf_counter()
        state, platform, outcome = step(events, np.int32(epoch), run, state, platform)
        platform = platform if run.retrain_every > 1 else None
        outcome = jax.device_get(outcome)
        row = {
            "epoch": epoch,
            "passes": int(outcome.passes),
            "seconds": time.perf_counter() - began,
        }
        if not outcome.legal:
            raise UserError(
                f"In epoch {epoch}, the policy chose an option that a user may not take. "
                "Choose only where offer.allowed is true."
            )
        check_finite(outcome.users.utility, f"in epoch {epoch}, the recommender")
        overall, groups = means(run, jax.tree.map(lambda leaf: leaf[None], outcome.users))
        by_group = {
            f"{name}_{key}": value for name in groups for key, value in groups[name].items()
        }
        yield state, row | overall | by_group


def _progress_bar(experiment: Experiment, done: int, shown: bool) -> tqdm:
    return tqdm(
        desc=experiment.identity["mechanism"],
        initial=done,
        total=experiment.epochs,
        unit="epoch",
        disable=not shown,
        mininterval=0.1 if sys.stderr.isatty() else 2,  # A log file keeps every update.
        smoothing=0.1 / experiment.uncalibrated.retrain_every,
    )


def _checkpoint(epochs: int, calibration: Calibration, state: State) -> dict[str, Any]:
    return {"epochs": np.int32(epochs), "calibration": calibration, "state": state}


def _resume(
    folder: RunFolder | None, experiment: Experiment, state: State
) -> tuple[Calibration | None, State, list[Row]]:
    like = _checkpoint(0, blank_calibration(experiment.protocol.evaluation), state)
    if folder is None or (stored := folder.restore(like)) is None:
        return None, state, []
    done = int(stored["epochs"])
    if done > experiment.epochs:
        raise UserError(
            f"{folder.path} has already run {done} epochs, more than --epochs={experiment.epochs}. "
            f"Ask for at least {done}, or use another --out."
        )
    return stored["calibration"], jax.device_put(stored["state"]), folder.cut_rows(done)


def _about(data: Data, experiment: Experiment, device: str) -> dict[str, Any]:
    """What a reader of the folder wants to know, and a resumed run need not repeat."""
    settings = experiment.protocol.settings
    return {
        "jax": jax.__version__,
        "device": device,
        "source": os.fspath(data) if isinstance(data, str | os.PathLike) else None,
        "preset": settings.preset,
        "recipe": settings.recipe,
    }
