"""The run folder: who may write to it, and writes that survive a kill or a full disk."""

import contextlib
import csv
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxsim.errors import UserError
from jaxsim.simulation import checkpoint
from jaxsim.simulation.metrics import Row
from jaxsim.version import __version__

FORMAT = "jaxsim-run"
FORMAT_VERSION = 1

SETTINGS = "settings.json"
CHECKPOINT = "checkpoint.npz"
EPOCHS = "epochs.csv"
LOCK = ".jaxsim-lock"
TEMPORARY = ".jaxsim-partial"

# What a folder means by lacking a setting, where that is not None. Releases can so add settings.
IMPLIED = {"profiles": False, "retrain_every": 1}
HASHED = {
    "data": "data (its events or profiles differ)",
    "menu": "mechanism (its menu differs)",
}


class RunFolder:
    """Use `open_folder`, which holds the lock."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, content: bytes) -> None:
        """Leaves the old file or the new one, never a part of either."""
        temporary = self.path / TEMPORARY
        try:
            _write_through(temporary, "wb", content)
            temporary.replace(self.path / name)
        finally:
            temporary.unlink(missing_ok=True)

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self.write(name, json.dumps(content, indent=2).encode() + b"\n")

    def save(self, progress: dict[str, Any], row: Row | None = None) -> None:
        """The row goes first: one too many is cut on resume, but a missing one would be lost."""
        if row is not None:
            lines = [list(row), [*row.values()]] if row["epoch"] == 0 else [[*row.values()]]
            text = "".join(",".join(map(str, line)) + "\n" for line in lines)
            _write_through(self.path / EPOCHS, "ab", text.encode())
        self.write(CHECKPOINT, checkpoint.encode(progress))

    def restore(self, like: dict[str, Any]) -> dict[str, Any] | None:
        """The checkpoint, if there is one."""
        if (self.path / CHECKPOINT).exists():
            return checkpoint.decode(self.path / CHECKPOINT, like)
        if (self.path / EPOCHS).exists():
            raise UserError(
                f"{self.path} has results but no {CHECKPOINT}. Restore it, or use another --out."
            )
        return None

    def cut_rows(self, count: int) -> list[Row]:
        """The first `count` rows of results. What follows them in the file is removed."""
        file = self.path / EPOCHS
        if count == 0:
            file.unlink(missing_ok=True)
            return []
        lines = file.read_bytes().splitlines(keepends=True) if file.exists() else []
        kept = b"".join(lines[: count + 1])
        try:
            table = csv.DictReader(io.StringIO(kept.decode()))
            rows = [{name: json.loads(value) for name, value in row.items()} for row in table]
            whole = kept.endswith(b"\n") and [row["epoch"] for row in rows] == list(range(count))
        except (ValueError, TypeError, KeyError):
            whole = False
        if not whole:
            raise UserError(
                f"{file} no longer has the {count} epochs that were run. "
                "Restore it from a copy, or start anew in another --out."
            )
        if len(lines) > count + 1:
            os.truncate(file, len(kept))
        return rows


@contextlib.contextmanager
def open_folder(path: Path, identity: dict[str, Any], about: dict[str, Any]) -> Iterator[RunFolder]:
    """Locks the folder of the run that `identity` describes, and makes it if it is new."""
    folder = RunFolder(path)
    try:
        _holds_run(path, identity)  # A folder that is refused must not even get a lock file.
        path.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path / LOCK, blocking=False):
            if not _holds_run(path, identity):
                header = {"format": FORMAT, "format_version": FORMAT_VERSION, "jaxsim": __version__}
                folder.write_json(SETTINGS, header | about | {"settings": identity})
            yield folder
    except filelock.Timeout:
        raise UserError(
            f"Another process is running in {path}. Wait for it, or use another --out."
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot write to {path}: {error.strerror or error}. Free some space or check the "
            "path and its permissions. The same command then resumes where this one stopped."
        ) from error


def _holds_run(path: Path, identity: dict[str, Any]) -> bool:
    """True for this run's folder and False for an empty or absent one. Any other is refused."""
    if not path.exists():
        return False
    if not path.is_dir():
        raise UserError(f"{path} is a file. Set --out to a new or empty folder.")
    if not (names := sorted({entry.name for entry in path.iterdir()} - {LOCK, TEMPORARY})):
        return False
    try:
        stored = json.loads((path / SETTINGS).read_bytes())
        ours = stored["format"] == FORMAT
        version, settings = int(stored["format_version"]), dict(stored["settings"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise UserError(
            f"{path} holds files ({', '.join(names[:3])}) but not the {SETTINGS} of a run. "
            "Set --out to a new or empty folder."
        )
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format {version}, from a later jaxsim. Upgrade to open it.")
    settings = IMPLIED | settings
    differing = [name for name in identity | settings if settings.get(name) != identity.get(name)]
    if differing:
        causes = [name for name in differing if name not in HASHED] or differing[:1]
        named = "; ".join(_difference(name, settings, identity) for name in causes[:5])
        raise UserError(
            f"{path} holds a run with other settings: {named}. Repeat them, or use another --out."
        )
    return True


def _difference(name: str, stored: dict[str, Any], wanted: dict[str, Any]) -> str:
    if name.endswith("_source"):
        return f"{name.removesuffix('_source')} (its source differs)"
    return HASHED.get(name) or f"{name} ({stored.get(name)} there, {wanted.get(name)} now)"


def _write_through(file: Path, mode: str, content: bytes) -> None:
    with file.open(mode) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
