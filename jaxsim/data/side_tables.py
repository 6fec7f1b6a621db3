"""Reads users' profiles from a table of users, and items' categories from a table of items."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxsim.data import columns
from jaxsim.data.log import Profile
from jaxsim.data.tables import files
from jaxsim.data.tables.layout import Layout
from jaxsim.data.tables.opening import open_table
from jaxsim.data.tables.table import Table, plain_name
from jaxsim.errors import UserError

GENRES = [
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance"),
    *("Sci-Fi", "Thriller", "War", "Western"),
]
MOVIELENS = {
    "u.user": Layout("|", ["user", "age", "sex", "occupation", "zip"]),
    "users.dat": Layout("::", ["user", "sex", "age", "occupation", "zip"]),
    "u.item": Layout("|", ["item", "title", "release", "video", "url", *GENRES]),
    "movies.dat": Layout("::", ["item", "title", "genres"]),
}
CATEGORY_NAMES = ("category", "categories", "genre", "genres", "class")
NO_CATEGORY = ("", "(no genres listed)")

# From the names of a table's attributes to those that are wanted, each under the key that it gets.
Chooser = Callable[[list[str]], dict[str, str]]


def read_attributes(
    source: Any, pick: files.Picker, ids: np.ndarray, flag: str | None, choose: Chooser
) -> Profile:
    """Reads attributes of the users `ids`. A user whom the table does not list gets none.

    `flag` is the value of `--user_column`.
    """
    with open_table(source, pick, lambda f: bool(_id_places(f, "user", flag)), MOVIELENS) as table:
        key = _id_place(table, "user", flag, "user,age,city")
        # A column with no name is a data frame's index, or a spreadsheet's margin.
        others = [at for at, name in enumerate(table.fields) if name.strip() and at != key]
        places = {table.fields[at].strip().lower().split(":token")[0]: at for at in others}
        if len(places) < len(others) or "user" in places:
            raise UserError(f"{table.name}: two columns have one name. Rename one.")
        chosen = {wanted: places[name] for wanted, name in choose(list(places)).items()}
        return _by_id(table, "user", key, chosen, ids)


def read_categories(
    source: Any, pick: files.Picker, ids: np.ndarray, flag: str | None, category_flag: str | None
) -> np.ndarray:
    """Reads the categories of the items `ids`, as an array with a sorted tuple for each item.

    `flag` and `category_flag` are the values of `--item_column` and `--category_column`.
    """
    with open_table(source, pick, lambda f: bool(_id_places(f, "item", flag)), MOVIELENS) as table:
        key = _id_place(table, "item", flag, "item,category")
        if list(table.fields[-len(GENRES) :]) == GENRES and not category_flag:
            places = {genre: table.fields.index(genre) for genre in GENRES}
            marks = np.stack(list(_by_id(table, "item", key, places, ids).values()), axis=1) == "1"
            lists = [np.array(GENRES)[row].tolist() for row in marks]
        else:
            place = _category_place(table, key, category_flag)
            between = r"\s+" if table.fields[place].endswith(":token_seq") else r"\s*[|;,]\s*"
            (cells,) = _by_id(table, "item", key, {"category": place}, ids).values()
            lists = [re.split(between, cell) for cell in cells]
    return np.fromiter((tuple(sorted(set(names) - {*NO_CATEGORY})) for names in lists), object)


def _category_place(table: Table, key: int, flag: str | None) -> int:
    if flag:
        return columns.flagged(table, "category", flag)
    others = [at for at, field in enumerate(table.fields) if at != key and field]
    found = [at for at in others if plain_name(table.fields[at]) in CATEGORY_NAMES]
    return columns.only(table, "category", found)


def _id_places(fields: Sequence[str], role: str, flag: str | None) -> list[int]:
    """Finds the id column: by its name in the log, by the role's usual names, or as `id`."""
    as_in_log = [flag] if flag and not flag.isdecimal() else []
    return next(
        filter(None, (columns.named(fields, role, n) for n in (*as_in_log, None, "id"))), []
    )


def _id_place(table: Table, role: str, flag: str | None, example: str) -> int:
    if len(found := _id_places(table.fields, role, flag)) != 1:
        cause = f"two columns that name the {role}" if found else f"no header like {example}"
        raise UserError(f"{table.name} has {cause}. {columns.listing(table)} Mend its first line.")
    return found[0]


def _by_id(
    table: Table, role: str, key: int, places: dict[str, int], ids: np.ndarray
) -> dict[str, np.ndarray]:
    """Returns each column's value for each of `ids`, with "" for an id that is not in the table."""
    block = table.whole({role: key} | places)
    listed = block.required(role)
    first = pc.index_in(listed, listed)
    for name in places:
        values = block.columns[name]
        if (row := pc.index(pc.equal(values, values.take(first)), False).as_py()) >= 0:
            raise block.error(
                row,
                f"{role} {listed[row].as_py()!r} has another {name} than in "
                f"{block.where.rpartition(' ')[2]} {block.number[first[row].as_py()]}. "
                f"Keep one row for each {role}.",
            )
    rows = pc.index_in(pa.array(ids, pa.string()), listed)
    if rows.null_count == len(rows):
        raise UserError(
            f"{table.name} lists none of the log's {role}s, such as {ids[0]!r}. "
            "Spell the ids alike in both files."
        )
    found = {name: block.columns[name].take(rows).fill_null("") for name in places}
    return {name: column.to_numpy(zero_copy_only=False) for name, column in found.items()}
