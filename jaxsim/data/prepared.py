"""Saves and loads a prepared log: a Parquet file with a row for each event, plus metadata."""

import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from jaxsim.data.log import EventColumns, Log, UserColumns, offsets
from jaxsim.data.tables.files import is_parquet
from jaxsim.errors import UserError
from jaxsim.version import __version__

FORMAT = "jaxsim-log"
FORMAT_VERSION = 2  # It adds columns of events and users. A log with none is still saved as 1.
BY_ID = "jaxsim-log-ids"  # the metadata key of the ids, lengths, attributes and categories


def read_header(source: Any) -> dict[str, Any] | None:
    """Returns the header of the prepared log at `source`, or None if `source` is anything else."""
    if not isinstance(source, str | os.PathLike) or not is_parquet(Path(source).expanduser()):
        return None
    from jaxsim.data.tables.frames import open_parquet

    with open_parquet(os.path.expanduser(source), str(source)) as file:
        if (stored := (file.metadata.metadata or {}).get(FORMAT.encode())) is None:
            return None
    try:
        header = json.loads(stored)
        later, _ = header["format_version"] > FORMAT_VERSION, header["prepared_with"].items()
    except (ValueError, KeyError, TypeError, AttributeError):
        raise _changed(source) from None
    if later:
        raise UserError(f"{source} is from a later jaxsim. Upgrade to open it.")
    return header


def read_log(source: Any, header: dict[str, Any]) -> Log:
    """Loads a prepared log, and checks it against the fingerprint in its header."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from jaxsim.data.tables.frames import open_parquet

    try:
        kept = header.get("event_columns", [])
        with open_parquet(os.path.expanduser(source), source, read_dictionary=["item"]) as file:
            table = file.read(["item", "time", *kept])
            stored = file.metadata.metadata[BY_ID.encode()]
        by_id, item = json.loads(stored), table["item"].combine_chunks()
        number = pc.index_in(item.dictionary, pa.array(by_id["items"], pa.string()))
        listed = by_id["categories"]
        log = Log(
            item=number.take(item.indices).to_numpy(),
            time=table["time"].to_numpy(),
            offset=offsets(by_id["lengths"]),
            user_ids=np.array(by_id["users"], object),
            item_ids=np.array(by_id["items"], object),
            profile=_attributes(by_id["profile"]),
            categories=listed and np.fromiter(map(tuple, listed), object),
            dated=header["dated"],
            reading=header["reading"],
            columns=EventColumns({name: table[name].to_numpy() for name in kept}),
            user_columns=UserColumns(_attributes(by_id.get("user_columns", {}))),
        )
        hashes = header["fingerprint"], header.get("columns_fingerprint")
        if (log.fingerprint(), _columns_fingerprint(log)) == hashes:
            return log
    except (ValueError, KeyError, TypeError, AttributeError, pa.ArrowException):
        pass
    raise _changed(source)


def check_destination(out: str | os.PathLike[str]) -> None:
    """Raises an error if writing to `out` would replace anything but a prepared log."""
    if Path(out).expanduser().exists() and read_header(out) is None:
        raise UserError(
            f"{out} exists, and is no prepared log. Set --out to a new file, such as log.parquet."
        )


def write_log(log: Log, out: str | os.PathLike[str]) -> None:
    """Saves a log atomically: after a crash, `out` is the old file or the whole new one."""
    import pyarrow as pa
    import pyarrow.parquet

    header = {"format_version": 1, "jaxsim": __version__, "dated": log.dated}
    header |= {"fingerprint": log.fingerprint(), "reading": log.reading}
    by_id = {"users": log.user_ids, "lengths": log.lengths, "items": log.item_ids}
    extras = {"profile": log.profile, "categories": log.categories}
    if of_columns := _columns_fingerprint(log):
        header |= {"format_version": FORMAT_VERSION, "columns_fingerprint": of_columns}
        header |= {"event_columns": list(log.columns)}
        extras |= {"user_columns": log.user_columns}
    # An unset setting is left out, so that adding a setting does not change the format.
    given = {name: value for name, value in log.prepared_with.items() if value is not None}
    metadata = {FORMAT: header | {"prepared_with": given}, BY_ID: by_id | extras}
    ids = {"user": (log.user.astype(np.int32), log.user_ids), "item": (log.item, log.item_ids)}
    columns = {role: pa.DictionaryArray.from_arrays(*pair) for role, pair in ids.items()}
    table, path = pa.table(columns | {"time": log.time} | log.columns), Path(out).expanduser()
    repetitive = [*ids, *log.columns]
    options = {"store_schema": False, "write_page_checksum": True, "use_dictionary": repetitive}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
            with (
                open(partial := Path(folder, "partial"), "wb") as file,
                pyarrow.parquet.ParquetWriter(file, table.schema, **options) as writer,
            ):
                writer.write_table(table, row_group_size=2**23)
                writer.add_key_value_metadata(
                    {
                        k: json.dumps(value, default=np.ndarray.tolist)
                        for k, value in metadata.items()
                    }
                )
            partial.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {out}: {error.strerror or error}. Use another --out."
        ) from None


def _attributes(stored: dict[str, list[str]]) -> dict[str, np.ndarray]:
    return {name: np.array(values, object) for name, values in stored.items()}


def _columns_fingerprint(log: Log) -> str | None:
    """A hash of the columns, if any. The log's fingerprint lacks them, as it identifies runs."""
    digest, named = hashlib.sha256(), [*log.columns.items(), *log.user_columns.items()]
    for name, column in named:
        digest.update(json.dumps([name, *(column if column.dtype == object else ())]).encode())
        digest.update(b"" if column.dtype == object else column.astype("<f8").data)
    return digest.hexdigest() if named else None


def _changed(source: Any) -> UserError:
    return UserError(
        f"{source} has been changed or damaged since it was prepared. Prepare it anew."
    )
