"""Adds users' attributes to rows: as profiles, or as private columns that no recommender gets."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxsim.data.log import Profile, Rows
from jaxsim.data.side_tables import Chooser, read_attributes
from jaxsim.data.sources import Source, side_table
from jaxsim.data.tables.table import plain_name
from jaxsim.errors import UserError

MAX_ATTRIBUTES = 64


class UserTable(NamedTuple):
    given: Any  # a path or a data frame, or None for the table that comes with `source`
    source: Source
    id_column: str | None

    def read(self, rows: Rows, choose: Chooser) -> Profile:
        if self.given is None and rows.profile:
            return {key: rows.profile[name] for key, name in choose(list(rows.profile)).items()}
        found = side_table("--user_table", self.given, self.source)
        return read_attributes(*found, rows.user_ids, self.id_column, choose)


def with_user_columns(rows: Rows, table: UserTable, flags: Mapping[str, str]) -> Rows:
    """`flags` has the name of each private column, with the flag that asks for it."""

    def choose(known: list[str]) -> dict[str, str]:
        chosen = {}
        for name, flag in flags.items():
            if len(found := spelled_like(name, known)) != 1:
                raise UserError(
                    f"The user table has {'two columns' if found else 'no column'} {name!r} for "
                    f"--{flag}. Beside the ids, it has {', '.join(known)[:300] or 'none'}."
                )
            chosen[name] = found[0]
        return chosen

    return dataclasses.replace(rows, user_columns=table.read(rows, choose))


def with_profile(
    rows: Rows, table: UserTable, wanted: Sequence[str] | None, private: Sequence[str]
) -> Rows:
    """The profile has the `wanted` attributes, or by default all that are not `private`."""

    def choose(known: list[str]) -> dict[str, str]:
        _require(wanted, known)
        hidden = {found for name in private for found in spelled_like(name, known)}
        # They are sorted, so that the order of columns changes nothing.
        return {name: name for name in sorted(wanted or set(known) - hidden)}

    found = table.read(rows, choose)
    profile = {name: column for name, column in found.items() if (column != "").any()}
    _require(wanted, list(profile))
    if not 1 <= len(profile) <= MAX_ATTRIBUTES:
        beside = f" beside {', '.join(private)}" if private and not wanted else ""
        raise UserError(
            f"The profiles have {len(profile)} attributes{beside}, and need 1 to {MAX_ATTRIBUTES}. "
            "Give another --user_table, or pick some with --profile_columns."
        )
    return dataclasses.replace(rows, profile=profile)


def spelled_like(name: str, known: Sequence[str]) -> list[str]:
    """The attribute of this name, or else those that differ from it in spaces and punctuation."""
    return [name] if name in known else [a for a in known if plain_name(a) == plain_name(name)]


def _require(wanted: Sequence[str] | None, known: Sequence[str]) -> None:
    if unknown := set(wanted or ()) - set(known):
        raise UserError(
            f"The profiles have no '{min(unknown)}'. "
            f"Set --profile_columns to some of {'/'.join(known)}."
        )
