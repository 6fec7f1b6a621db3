"""What a `--data` value stands for: a name, a file, a folder or a zip."""

import gzip
import os
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from jaxsim.data import movielens
from jaxsim.data.log import Rows
from jaxsim.data.synthetic import synthetic
from jaxsim.errors import UserError

MAX_BYTES = 2 * 2**30
MOVIELENS_FILES = ("u.data", "ratings.dat")
TABLE_ENDINGS = (".csv", ".csv.gz")


def read_source(source: str | os.PathLike[str]) -> Rows:
    if isinstance(source, str):
        if source.partition(":")[0] == "synthetic":
            return _synthetic(source)
        if source in movielens.DOWNLOADS:
            source = movielens.download(source)
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise UserError(
            f"There is no file or folder '{source}'. Set --data to one, or to one of: "
            f"synthetic, {', '.join(movielens.DOWNLOADS)}."
        )
    from jaxsim.data.tables import parse_table

    try:
        name, content = _read_file(path)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path} is damaged or cut short ({error}). Get a new copy.") from error
    except (OSError, RuntimeError) as error:  # zipfile's RuntimeError: a password, or a method
        raise UserError(f"Cannot read {path} ({error}). Pass a copy that you can open.") from error
    return parse_table(content, name)


def _synthetic(spec: str) -> Rows:
    if not re.fullmatch(r"synthetic(:\d+(/\d+){2,3})?", spec):
        raise UserError(
            f"Cannot read --data={spec}. Write synthetic:USERS/ITEMS/EVENTS, "
            "with an optional /SEED, as in synthetic:1000/2000/100000."
        )
    return synthetic(*map(int, re.findall(r"\d+", spec)))


def _read_file(path: Path) -> tuple[str, bytes]:
    """The name and the unpacked content of the file of events at or in `path`."""
    if path.is_dir():
        path = path / _events_file(path, [entry.name for entry in path.iterdir()])
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            member = _events_file(path, archive.namelist())
            with archive.open(member) as stream:
                return _unpack(f"{path}/{member}", stream)
    with path.open("rb") as stream:
        return _unpack(str(path), stream)


def _unpack(name: str, stream: IO[bytes]) -> tuple[str, bytes]:
    content = (gzip.open(stream) if name.lower().endswith(".gz") else stream).read(MAX_BYTES + 1)  # noqa: SIM115
    if len(content) > MAX_BYTES:
        raise UserError(f"{name} holds over {MAX_BYTES:,} bytes, the limit. Pass a part of it.")
    return name, content


def _events_file(container: Path, names: list[str]) -> str:
    visible = [name for name in sorted(names) if not PurePosixPath(name).name.startswith(".")]
    found = [name for name in visible if PurePosixPath(name).name.lower() in MOVIELENS_FILES]
    found = found or [name for name in visible if name.lower().endswith(TABLE_ENDINGS)]
    if len(found) != 1:
        raise UserError(
            f"{container} should hold one {', '.join(MOVIELENS_FILES)} or CSV file, but holds "
            f"{', '.join(found[:5]) or 'none'}. Set --data to the file of events itself."
        )
    return found[0]
