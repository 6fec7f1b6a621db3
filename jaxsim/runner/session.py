"""A run under way: how far it has come, and the folder that keeps that."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

from jaxsim.config.behaviour import BEHAVIOUR, changes_since
from jaxsim.config.experiment import Experiment, last_change
from jaxsim.config.settings import GENERAL
from jaxsim.core.calibration import Calibration, blank_calibration
from jaxsim.core.records import UserRecord, select_epochs
from jaxsim.runner import checkpoint, welfare
from jaxsim.runner.chunk import Leaves, first_state
from jaxsim.runner.epoch_table import EpochTable, joined, length
from jaxsim.runner.folder import SETTINGS, RunFolder, check_not_past, open_folder, read_settings
from jaxsim.runner.result import Result, make_result, save_result


class RunSession:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.params = experiment, experiment.uncalibrated
        self.calibration: Calibration | None = None
        self.state = first_state(self.params)
        # The records of the epochs that a result would average now. There are none yet.
        self.recent: UserRecord = jax.tree.map(
            lambda leaf: np.zeros((0, *leaf.shape), leaf.dtype), experiment.record_shapes()
        )
        self.epochs: EpochTable = {}
        self.folder: RunFolder | None = None

    @property
    def done(self) -> int:
        return length(self.epochs)

    @property
    def averaged(self) -> UserRecord:
        """The `recent` records that a result counts: none from before a launch or a breach."""
        changed = last_change(self.experiment.changes)
        return select_epochs(self.recent, slice(changed - self.done, None))

    @property
    def averages_a_retraining(self) -> bool:
        """Regret needs one, and a run that ends just after a change may have none."""
        return (self.done - 1) % self.params.retrain_every < len(self.averaged.choice)

    def open(self, path: Path, device: str, locks: contextlib.ExitStack) -> None:
        """Takes up what the folder holds, and keeps it locked until `locks` closes."""
        experiment, holdout = self.experiment, self.experiment.holdout
        about = {"jax": jax.__version__, "device": device, "source": holdout.log.source}
        about |= {
            name: getattr(holdout.settings, name) for name in GENERAL if GENERAL[name].recorded
        }
        self.folder = locks.enter_context(open_folder(path, experiment.identity, about))
        if file := self.folder.checkpoint():
            calibration = blank_calibration(holdout.evaluation)
            blank = checkpoint.Checkpoint(calibration, self.state, self.recent)
            calibration, self.state, self.recent = checkpoint.read(file, blank, self.params)
            check_not_past(path, int(self.state.epoch), experiment.epochs)
            self.calibration, self.params = calibration, experiment.calibrated(calibration)
            self.epochs = self.folder.cut_epochs(int(self.state.epoch))
            if self.done < experiment.epochs:
                welfare.add_to_epochs(self.epochs)
        self._note_measures(self.folder)

    def calibrate(self, calibration: Calibration) -> None:
        self.calibration, self.params = calibration, self.experiment.calibrated(calibration)
        self.state = first_state(self.params)  # A lever's state may start from λ.

    def record(self, state: Leaves, recent: UserRecord, rows: EpochTable) -> None:
        self.state = jax.tree.unflatten(jax.tree.structure(self.state), state)
        self.recent, self.epochs = recent, joined([self.epochs, rows])

    def saver(self) -> Callable[[], None]:
        """A call that saves the run as it stands now, also while later epochs are recorded."""
        if self.folder is None or self.calibration is None:
            return lambda: None
        now = checkpoint.Checkpoint(self.calibration, self.state, self.recent)
        write = functools.partial(checkpoint.write, now, self.params)
        return functools.partial(self.folder.save, self.epochs, write)

    def finish(self, device: str, regret: np.ndarray | None, plot: bool) -> Result:
        averaged = self.averaged
        result = make_result(self.experiment, self.params, averaged, self.epochs, device, regret)
        if self.folder:
            save_result(result, self.folder, plot)
            # A run is only continued if its epochs are still right, and now its results are too.
            if changes_since(header := read_settings(self.folder.path) or {}):
                self.folder.write_json(SETTINGS, header | {"behaviour": BEHAVIOUR})
        return result

    def _note_measures(self, folder: RunFolder) -> None:
        """Lists the user's measures in `settings.json`, so that no column mixes two versions.

        A measure that now computes something else loses its values for the epochs so far.
        """
        header = read_settings(folder.path) or {}
        stored, wanted = header.get("custom_measures", {}), self.experiment.described_measures
        if stored | wanted == stored:
            return
        known = wanted.keys() & stored.keys()
        changed = [name for name in known if stored[name]["program"] != wanted[name]["program"]]
        prefixes = ["", *(f"{group}_" for group in self.experiment.group_names)]
        stale = {prefix + name for name in changed for prefix in prefixes}
        self.epochs = {name: column for name, column in self.epochs.items() if name not in stale}
        folder.save_epochs(self.epochs)
        folder.write_json(SETTINGS, header | {"custom_measures": stored | wanted})
