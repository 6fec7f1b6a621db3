"""One run under way: how far it has come, and the folder that keeps that."""

import contextlib
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsim.errors import UserError
from jaxsim.simulation.calibration import Calibration, blank_calibration
from jaxsim.simulation.experiment import Experiment
from jaxsim.simulation.folder import RunFolder, open_folder
from jaxsim.simulation.identity import ABOUT
from jaxsim.simulation.loading import Data, source_name
from jaxsim.simulation.metrics import Row
from jaxsim.simulation.regret import regrets
from jaxsim.simulation.result import Result, make_result, save_result
from jaxsim.simulation.step import Run, State, initial_state


@dataclasses.dataclass
class Progress:
    experiment: Experiment
    state: State
    calibration: Calibration | None = None
    rows: list[Row] = dataclasses.field(default_factory=list)  # one for each epoch done
    folder: RunFolder | None = None

    def open(
        self, out: str | os.PathLike[str], data: Data, device: str, locks: contextlib.ExitStack
    ) -> None:
        """Takes up what `out` holds, and keeps it locked until `locks` closes."""
        experiment, settings = self.experiment, self.experiment.protocol.settings
        about = {"jax": jax.__version__, "device": device, "source": source_name(data)}
        about |= {name: getattr(settings, name) for name in ABOUT}
        folder = open_folder(Path(out).expanduser(), experiment.identity, about)
        self.folder = locks.enter_context(folder)
        blank = blank_calibration(experiment.protocol.evaluation)
        if (stored := self.folder.restore(self._checkpoint() | {"calibration": blank})) is None:
            return
        if (done := int(stored["epochs"])) > experiment.epochs:
            raise UserError(
                f"{self.folder.path} has already run {done} epochs, more than "
                f"--epochs={experiment.epochs}. Ask for at least {done}, or use another --out."
            )
        self.calibration, self.state = stored["calibration"], jax.device_put(stored["state"])
        self.rows = self.folder.cut_rows(done)

    def calibrate(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.state = initial_state(self.calibrated())  # A lever may start from λ.
        if self.folder:
            self.folder.save(self._checkpoint())

    def record(self, state: State, rows: list[Row]) -> None:
        self.state = state
        self.rows += rows
        if self.folder:
            self.folder.save(self._checkpoint(), rows)

    def calibrated(self) -> Run:
        assert self.calibration is not None
        return self.experiment.calibrated(self.calibration)

    def finish(self, device: str, find_regrets: Callable[..., Any] = regrets) -> Result:
        run, protocol, regret = self.calibrated(), self.experiment.protocol, None
        if protocol.settings.regret:
            regret = find_regrets(protocol.events, run, self.state, len(self.rows))
        result = make_result(self.experiment, run, self.state, self.rows, device, regret)
        if self.folder:
            save_result(result, self.folder)
        return result

    def _checkpoint(self) -> dict[str, Any]:
        epochs = np.int32(len(self.rows))
        return {"epochs": epochs, "calibration": self.calibration, "state": self.state}
