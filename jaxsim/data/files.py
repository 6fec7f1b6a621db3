"""Opens a file that may be gzipped, or lie in a folder or a zip."""

import contextlib
import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from jaxsim.errors import UserError

MAX_BYTES = 2 * 2**30
TAR_MARK = slice(257, 265)

# A folder or zip, and the names in it -> the name of the file to open
Picker = Callable[[Path, list[str]], str]


def is_container(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


@contextlib.contextmanager
def open_file(path: Path, pick: Picker) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and the unpacked content of the file at or in `path`."""
    try:
        with contextlib.ExitStack() as stack:
            if path.is_dir():
                path = path / pick(path, _visible([entry.name for entry in path.iterdir()]))
            stream: Any
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                member = pick(path, _visible(archive.namelist()))
                name, stream = f"{path}/{member}", stack.enter_context(archive.open(member))
            else:
                name, stream = str(path), stack.enter_context(path.open("rb"))
            if name.lower().endswith((".gz", ".tgz")):
                stream = stack.enter_context(gzip.open(stream))
            if stream.peek(tarfile.BLOCKSIZE)[TAR_MARK] in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC):
                raise UserError(f"{name} is a tar archive. Unpack it, and pass what it holds.")
            yield name, stream
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path} is damaged or cut short ({error}). Get a new copy.") from error
    except (OSError, RuntimeError) as error:  # zipfile's RuntimeError: a password, or a method
        raise UserError(f"Cannot read {path} ({error}). Pass a copy that you can open.") from error


def read_whole(stream: IO[bytes], name: str) -> bytes:
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{name} holds over {MAX_BYTES:,} bytes, the limit. Pass a part of it.")
    return content


def named(names: list[str], wanted: tuple[str, ...]) -> list[str]:
    """Those of `names` that are one of the `wanted` files, plain or gzipped."""
    return [n for n in names if PurePosixPath(n).name.lower().removesuffix(".gz") in wanted]


def _visible(names: list[str]) -> list[str]:
    return [name for name in sorted(names) if not PurePosixPath(name).name.startswith(".")]
