"""Which columns of a table are the events."""

from collections.abc import Sequence

from jaxsim.data.log import Rows
from jaxsim.data.tables import COLUMN_NAMES, Layout, Table, find_column, parse_table
from jaxsim.data.times import parse_times
from jaxsim.errors import UserError

MOVIELENS_LAYOUTS = {
    "u.data": Layout("\t", 4, {"user": 0, "item": 1, "time": 3}),
    # The parser reads `::` as an empty field.
    "ratings.dat": Layout(":", 7, {"user": 0, "item": 2, "time": 6}),
}


def parse_events(content: bytes, name: str) -> Rows:
    """The events in delimited text. `name` is the file's, for its layout and for messages."""
    table = parse_table(content, name, MOVIELENS_LAYOUTS, event_columns, "user,item,time")
    return rows_of(table.cleaned(list(COLUMN_NAMES)))


def event_columns(fields: Sequence[str], where: str) -> dict[str, int] | None:
    matches = {role: find_column(role, fields) for role in COLUMN_NAMES}
    if not all(matches.values()):
        return None
    if any(len(places) > 1 for places in matches.values()):
        raise UserError(
            f"{where}: two columns could be the same one of user, item and time. "
            "Rename the one that is not."
        )
    return {role: place for role, (place,) in matches.items()}


def rows_of(table: Table) -> Rows:
    if not len(table.line):
        raise UserError(f"{table.name} has no events. Pass a file of events.")
    user, item = (
        table.columns[role].dictionary_encode().combine_chunks() for role in ("user", "item")
    )
    return Rows(
        user=user.indices.to_numpy(),
        item=item.indices.to_numpy(),
        time=parse_times(table.columns["time"], table.line, table.name),
        user_ids=user.dictionary.to_numpy(zero_copy_only=False),
        item_ids=item.dictionary.to_numpy(zero_copy_only=False),
    )
