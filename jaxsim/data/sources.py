"""What a `--data` value stands for: a name, a file, a folder or a zip, and its user table."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path

from jaxsim.data import files, movielens
from jaxsim.data.log import Profile, Rows
from jaxsim.data.synthetic import synthetic
from jaxsim.errors import UserError

Source = str | os.PathLike[str] | Rows

EVENT_FILES = ("u.data", "ratings.dat", "yelp_academic_dataset_review.json")
USER_FILES = ("u.user", "users.dat")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
MAX_ATTRIBUTES = 64


def read_events(source: Source) -> Rows:
    located = _locate(source)
    if isinstance(located, Rows):
        return located
    # These import pyarrow, which a run on synthetic data has no use for.
    from jaxsim.data.event_table import parse_events
    from jaxsim.data.json_lines import stream_events

    with files.open_file(located, _events_file) as (name, stream):
        if name.lower().removesuffix(".gz").endswith(JSON_ENDINGS):
            return stream_events(stream, name, files.MAX_BYTES)
        return parse_events(files.read_whole(stream, name), name)


def with_profile(
    rows: Rows, source: Source, user_table: str | None, columns: Sequence[str] | None
) -> Rows:
    """`rows` with the attributes in `user_table`, or else those that come with their `source`."""
    if user_table is not None:
        path = Path(user_table).expanduser()
        if not path.exists():
            raise UserError(f"There is no file '{user_table}'. Set --user_table to one.")
        profile = _read_profile(path, rows)
    elif rows.profile or isinstance(located := _locate(source), Rows):
        profile = rows.profile
    else:
        profile = _read_profile(located if files.is_container(located) else located.parent, rows)

    profile = {name: column for name, column in profile.items() if (column != "").any()}
    for name in sorted(set(columns or ()) - set(profile)):
        raise UserError(
            f"The profiles have no '{name}'. Set --profile_columns to some of {'/'.join(profile)}."
        )
    chosen = sorted(set(columns or profile))  # so that the order of columns changes nothing
    if not 1 <= len(chosen) <= MAX_ATTRIBUTES:
        raise UserError(
            f"The profiles have {len(chosen)} attributes, and need 1 to {MAX_ATTRIBUTES}. "
            "Give another --user_table, or pick some with --profile_columns."
        )
    return dataclasses.replace(rows, profile={name: profile[name] for name in chosen})


def _read_profile(path: Path, rows: Rows) -> Profile:
    from jaxsim.data.user_table import parse_profile

    with files.open_file(path, _users_file) as (name, stream):
        return parse_profile(files.read_whole(stream, name), name, rows.user_ids)


def _locate(source: Source) -> Rows | Path:
    if isinstance(source, Rows):
        return source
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
    return path


def _synthetic(spec: str) -> Rows:
    if not re.fullmatch(r"synthetic(:\d+(/\d+){2,3})?", spec):
        raise UserError(
            f"Cannot read --data={spec}. Write synthetic:USERS/ITEMS/EVENTS, "
            "with an optional /SEED, as in synthetic:1000/2000/100000."
        )
    return synthetic(*map(int, re.findall(r"\d+", spec)))


def _events_file(container: Path, names: list[str]) -> str:
    def ending(*endings: str) -> list[str]:
        return [name for name in names if name.lower().removesuffix(".gz").endswith(endings)]

    found = files.named(names, EVENT_FILES) or ending(".csv") or ending(*JSON_ENDINGS)
    if len(found) != 1:
        raise UserError(
            f"{container} should hold one {', '.join(EVENT_FILES)}, CSV or JSON file, but holds "
            f"{', '.join(found[:5]) or 'none'}. Set --data to the file of events itself."
        )
    return found[0]


def _users_file(container: Path, names: list[str]) -> str:
    found = files.named(names, USER_FILES)
    if len(found) != 1:
        raise UserError(
            f"--profiles needs one {' or '.join(USER_FILES)} in {container}. "
            "Or set --user_table to a CSV with a row a user."
        )
    return found[0]
