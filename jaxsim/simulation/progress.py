"""One run under way: how far it has come, and the folder that keeps that."""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsim.errors import UserError
from jaxsim.simulation.calibration import Calibration, blank_calibration
from jaxsim.simulation.experiment import Experiment
from jaxsim.simulation.folder import RunFolder, open_folder
from jaxsim.simulation.metrics import Row, check_finite, means
from jaxsim.simulation.step import Outcome, State


@dataclasses.dataclass
class Progress:
    experiment: Experiment
    state: State
    calibration: Calibration | None = None
    rows: list[Row] = dataclasses.field(default_factory=list)  # one for each epoch done
    folder: RunFolder | None = None

    def open(
        self, out: str | os.PathLike[str], about: dict[str, Any], locks: contextlib.ExitStack
    ) -> None:
        """Takes up what `out` holds, and keeps it locked until `locks` closes."""
        experiment, settings = self.experiment, self.experiment.protocol.settings
        about = about | {"preset": settings.preset, "recipe": settings.recipe}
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
        if self.folder:
            self.folder.save(self._checkpoint())

    def record(self, state: State, outcome: Outcome, seconds: float) -> None:
        epoch = len(self.rows)
        if not outcome.legal:
            raise UserError(
                f"In epoch {epoch}, the policy chose an option that a user may not take. "
                "Choose only where offer.allowed is true."
            )
        check_finite(np.asarray(outcome.users.utility), f"in epoch {epoch}, the recommender")
        results = jax.tree.map(lambda leaf: leaf[None], outcome.users)
        overall, groups = means(self.experiment.uncalibrated, results)
        row = {"epoch": epoch, "passes": int(outcome.passes), "seconds": seconds} | overall
        row |= {f"{name}_{key}": value for name in groups for key, value in groups[name].items()}
        self.state = state
        self.rows.append(row)
        if self.folder:
            self.folder.save(self._checkpoint(), row)

    def _checkpoint(self) -> dict[str, Any]:
        epochs = np.int32(len(self.rows))
        return {"epochs": epochs, "calibration": self.calibration, "state": self.state}
