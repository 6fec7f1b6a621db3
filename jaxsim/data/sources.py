"""Reads what `--data` refers to: a named data set, a file, a folder, a zip or a data frame.

The table readers are imported inside functions, so that a run on synthetic data needs no pyarrow.
"""

import dataclasses
import fnmatch
import functools
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from jaxsim.data import movielens
from jaxsim.data.log import AS_TEXT, Rows
from jaxsim.data.synthetic import synthetic
from jaxsim.data.tables import files
from jaxsim.errors import UserError


class Frame(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source = str | os.PathLike[str] | Rows | Frame

# The file names that each flag looks for in a folder or zip, in tiers. A tier is tried only if
# no earlier one matches.
FILES = {
    "--data": [
        "u.data ratings.dat ratings.csv yelp_academic_dataset_review.json *.inter",
        "*.csv *.tsv *.parquet *.json *.jsonl *.ndjson",
        "*.txt *.dat",
        "*.xlsx",
    ],
    "--mechanism": ["*.csv"],
    "--responses": ["*.csv *.tsv *.parquet *.json *.jsonl", "*.xlsx"],
    "--user_table": ["u.user users.dat *.user"],
    "--item_table": ["u.item movies.dat movies.csv yelp_academic_dataset_business.json *.item"],
}
MOVIELENS = {"u.data": "\t", "ratings.dat": "::"}  # its files of events, and their delimiters
MOVIELENS_COLUMNS = ("user", "item", "rating", "time")
ARCHIVES = "*.tar *.tgz *.tar.*"


def read_events(source: Source, **hints: Any) -> Rows:
    """Reads all the events of `source`. `hints` are the fields of `columns.Hints`."""
    if isinstance(located := _locate(source), Rows):
        return _with_only(located, hints.get("event_columns") or ())
    import pyarrow

    from jaxsim.data.columns import Hints
    from jaxsim.data.event_table import read_rows
    from jaxsim.data.tables.layout import Layout
    from jaxsim.data.tables.opening import open_table

    given = Hints(**hints)
    known = {name: Layout(between, MOVIELENS_COLUMNS) for name, between in MOVIELENS.items()}
    with open_table(located, functools.partial(pick, "--data"), given.is_header, known) as table:
        rows = read_rows(table, given)
    pyarrow.default_memory_pool().release_unused()  # NumPy cannot reuse memory in Arrow's pool.
    guessed = not (table.has_header or (given.user_column and given.item_column))
    return dataclasses.replace(rows, reading=rows.reading | {"guessed": guessed})


def _with_only(rows: Rows, wanted: Sequence[str]) -> Rows:
    """Keeps the `wanted` columns of rows that were made in memory, typed as a table's would be."""
    columns = {}
    for given in wanted:
        if (column := rows.columns.get(name := given.removesuffix(AS_TEXT))) is None:
            raise UserError(
                f"These events have no column {name!r} for --event_columns. "
                f"They have {', '.join(rows.columns) or 'none'}."
            )
        is_text = given != name or column.dtype.kind not in "biuf"
        columns[name] = column.astype(str).astype(object) if is_text else column.astype(float)
    return dataclasses.replace(rows, columns=columns)


def with_categories(
    rows: Rows, source: Source, table: Any, flag: str | None, column: str | None
) -> Rows:
    """Adds items' categories to `rows`: those in `table`, or else those that come with `source`."""
    if table is None and rows.categories is not None:
        return rows
    from jaxsim.data.side_tables import read_categories

    found = side_table("--item_table", table, source)
    categories = read_categories(*found, rows.item_ids, flag, column)
    return dataclasses.replace(rows, categories=categories)


def pick(flag: str, container: Path, names: list[str]) -> str:
    """Returns which of the file `names` in a folder or zip to read for `flag`."""

    def matching(patterns: str) -> list[str]:
        return [
            name
            for name in names
            if any(fnmatch.fnmatch(files.base_name(name), one) for one in patterns.split())
        ]

    if len(found := next(filter(None, map(matching, FILES[flag])), [])) == 1:
        return found[0]
    if found:
        raise UserError(
            f"{container} holds {', '.join(found[:5])}. Set {flag} to the one that is the whole "
            "table. If they are parts of it, join them, or for Parquet set it to an unzipped "
            "folder that holds nothing else."
        )
    if archives := matching(ARCHIVES):
        steps = "Unpack it" if container.is_dir() else "Unzip it, unpack that archive"
        raise UserError(
            f"{container} holds the archive {archives[0]}. {steps}, as with "
            f"tar -xf {shlex.quote(archives[0])}, and set {flag} to what comes out."
        )
    raise UserError(
        f"{container} holds none of {FILES[flag][0].replace(' ', ', ')}. "
        f"Set {flag} to the file itself, or to a folder that holds only its Parquet parts."
    )


def side_table(flag: str, table: Any, source: Source) -> tuple[Any, files.Picker]:
    """Returns where a user or item table is: at `table`, or else beside the events."""
    if table is None:
        if not isinstance(located := _locate(source), Path):
            raise UserError(f"These events come with no such table. Set {flag} to one.")
        table = located if files.is_container(located) else located.parent
        if table.is_dir():  # Picking here keeps the events' own parts from being read as the table.
            table /= pick(flag, table, files.names_in(table))
    return table, functools.partial(pick, flag)


def _locate(source: Source) -> Rows | Path | Frame:
    if not isinstance(source, str | os.PathLike):
        return source
    if isinstance(source, str):
        if source.partition(":")[0] == "synthetic":
            return _synthetic(source)
        if source in movielens.SHA256:
            source = movielens.download(source)
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise UserError(
            f"There is no file or folder '{source}'. Set --data to one, or to one of: "
            f"synthetic, {', '.join(movielens.SHA256)}."
        )
    return path


def _synthetic(spec: str) -> Rows:
    if not re.fullmatch(r"synthetic(:\d+(/\d+){2,3})?", spec):
        raise UserError(
            f"Cannot read --data={spec}. Write synthetic:USERS/ITEMS/EVENTS, "
            "with an optional /SEED, as in synthetic:1000/2000/100000."
        )
    return synthetic(*map(int, re.findall(r"\d+", spec)))
