"""Reads profiles from a table with a row a user and a column an attribute."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxsim.data.log import Profile
from jaxsim.data.tables import Layout, find_column, parse_table
from jaxsim.errors import UserError

MOVIELENS_LAYOUTS = {
    "u.user": Layout("|", 5, {"user": 0, "age": 1, "sex": 2, "occupation": 3, "zip": 4}),
    "users.dat": Layout(":", 9, {"user": 0, "sex": 2, "age": 4, "occupation": 6, "zip": 8}),
}


def parse_profile(content: bytes, name: str, user_ids: np.ndarray) -> Profile:
    """The attributes of `user_ids`. A user whom the table lacks has none."""
    table = parse_table(content, name, MOVIELENS_LAYOUTS, _user_columns, "user,age,city")
    table = table.cleaned(["user"])
    columns = {key: column.to_numpy() for key, column in table.columns.items()}
    listed = columns.pop("user")

    def first_row(users: np.ndarray) -> np.ndarray:
        found = pc.index_in(pa.array(users, pa.string()), pa.array(listed, pa.string()))
        return found.fill_null(len(listed)).to_numpy()

    first = first_row(listed)
    for attribute, column in columns.items():
        for row in np.flatnonzero(column != column[first])[:1]:
            raise UserError(
                f"{name}, lines {table.line[first[row]]} and {table.line[row]}: user "
                f"{listed[row]!r} has two values of {attribute}. Keep one row a user."
            )
    rows = first_row(user_ids)
    if (rows == len(listed)).all():
        raise UserError(
            f"{name} lists none of the log's users, such as {user_ids[0]!r}. "
            "Spell the ids alike in both files."
        )
    return {attribute: np.append(column, "")[rows] for attribute, column in columns.items()}


def _user_columns(fields: Sequence[str], where: str) -> dict[str, int] | None:
    users = find_column("user", fields)
    # A column with no name is a data frame's index, or a spreadsheet's margin.
    others = [at for at, field in enumerate(fields) if field.strip() and at not in users]
    if not users or not others:
        return None
    columns = {fields[at].strip().lower(): at for at in others}
    if len(users) > 1 or len(columns) < len(others):
        raise UserError(f"{where}: two columns have one name, or name the user. Rename one.")
    return {"user": users[0]} | columns
