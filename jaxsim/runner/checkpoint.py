"""`checkpoint.npz`: all that a run needs to resume, as plain arrays. It has no model and no pickle.

Each array is stored under its path in the tree that `_as_stored` builds.
"""

import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import jax
import numpy as np

from jaxsim.core.calibration import Calibration
from jaxsim.core.params import Params
from jaxsim.core.records import UserRecord, select_epochs
from jaxsim.core.state import State
from jaxsim.errors import UserError

FORMAT_VERSION = 1
STORED_AS = {"ndcg": "utility", "utility": "own_utility"}  # the file's names for a record's fields


class Checkpoint(NamedTuple):
    calibration: Calibration
    state: State  # without its cache
    recent: UserRecord  # the epochs that a result would average now, oldest first


def write(checkpoint: Checkpoint, params: Params, stream: IO[bytes]) -> None:
    leaves = jax.tree.leaves_with_path(jax.device_get(_as_stored(checkpoint, params)))
    arrays = {_name(path): leaf for path, leaf in leaves}
    np.savez(stream, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def read(file: Path, blank: Checkpoint, params: Params) -> Checkpoint:
    """The checkpoint in `file`, which must have the structure and the shapes of `blank`."""
    stored = _read_tree(file, _as_stored(blank, params))
    epochs, state = int(stored["epochs"]), stored["state"]
    fields = vars(blank.recent)
    recent = UserRecord(**{name: state["recent"][STORED_AS.get(name, name)] for name in fields})
    return Checkpoint(
        calibration=stored["calibration"],
        state=State(
            epoch=np.int32(epochs),  # type: ignore[arg-type]
            policy=state["policy"],
            levers=dict(zip(params.levers.names, state["levers"], strict=True)),
            clock=state["clock"],
            trained_on=state["trained_on"],
            cache=None,
        ),
        recent=select_epochs(recent, _ring_rows(epochs, params)),
    )


def epochs_done(file: Path) -> int:
    """0 for a missing or damaged checkpoint. Opening its run then names the damage."""
    try:
        return int(_read_tree(file, {"epochs": 0})["epochs"])
    except (OSError, UserError):
        return 0


def _as_stored(checkpoint: Checkpoint, params: Params) -> dict[str, Any]:
    calibration, state, recent = checkpoint

    def as_ring(leaf: np.ndarray) -> np.ndarray:
        ring = np.zeros((params.result_epochs, *leaf.shape[1:]), leaf.dtype)
        ring[_ring_rows(int(state.epoch), params)] = leaf
        return ring

    fields = vars(jax.tree.map(as_ring, recent))
    ring = {STORED_AS.get(name, name): value for name, value in fields.items()}
    levers = [state.levers[name] for name in params.levers.names]
    kept = {"policy": state.policy, "levers": levers, "trained_on": state.trained_on}
    kept |= {"clock": state.clock, "recent": ring}
    return {"epochs": state.epoch, "calibration": calibration, "state": kept}


def _ring_rows(epochs: int, params: Params) -> np.ndarray:
    """The recent records are stored in a ring, where epoch e is in row e modulo its length."""
    size = params.result_epochs
    return np.arange(max(0, epochs - size), epochs) % size


def _name(path: jax.tree_util.KeyPath) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _read_tree(file: Path, like: dict[str, Any]) -> dict[str, Any]:
    try:
        with file.open("rb") as stream, np.load(stream) as stored:
            version = int(stored["format_version"])
            if version <= FORMAT_VERSION:
                return jax.tree.map_with_path(
                    lambda path, leaf: stored[_name(path)].reshape(np.shape(leaf)), like
                )
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError) as error:
        raise UserError(
            f"{file} is damaged ({error}). Restore it from a copy, or start anew in another --out."
        ) from error
    raise UserError(f"{file} has format {version}, from a later jaxsim. Upgrade to open it.")
