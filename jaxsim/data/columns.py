"""Which column is what: by a flag, by its name, or by its place where there is no header."""

import dataclasses
import re
from collections.abc import Sequence

from jaxsim.data.tables.table import Table, plain_name
from jaxsim.errors import UserError

# A later line of names counts only where none of an earlier one is there.
NAMES = {
    "user": [
        "user userid",
        "customer customerid client clientid member memberid reviewerid visitorid uid",
    ],
    "item": [
        "item itemid movieid",
        "businessid productid articleid bookid trackid songid videoid venueid asin isbn sku iid",
        "product movie",
    ],
    "time": [
        "timestamp time",
        "datetime eventtime unixtime unixreviewtime createdat ts",
        "date eventdate orderdate invoicedate",
    ],
}
LIKE_A_TIME = re.compile(r"(\d{9,}|(19|20)\d{6})([.,]\d*)?$|\w+[-/. ]+\w+[-/., ]+\d{2}")
LIKE_A_CLOCK = re.compile(r"\d{1,2}:\d\d")
CLOCK = "time of day"


@dataclasses.dataclass(frozen=True)
class Hints:
    """What the user said about their columns."""

    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    in_order: bool = False

    def flag(self, role: str) -> str | None:
        return getattr(self, f"{role}_column")

    def is_header(self, fields: Sequence[str]) -> bool:
        flags = (self.flag(role) or "" for role in ("user", "item"))
        names = (None if flag.isdecimal() else flag for flag in flags)
        found = [named(fields, *pair) for pair in zip(("user", "item"), names, strict=True)]
        return all(found) or (any(found) and bool(named(fields, "time", self.time_column)))


def named(fields: Sequence[str], role: str, flag: str | None = None) -> list[int]:
    """The places of the fields that `flag` names, or else of those with the role's usual names."""
    return next(filter(None, _tiers(fields, role, flag)), [])


def _tiers(fields: Sequence[str], role: str, flag: str | None) -> list[list[int]]:
    plain = [plain_name(field) for field in fields]
    if flag:
        exact = [at for at, field in enumerate(fields) if field.strip() == flag.strip()]
        return [exact, [at for at, field in enumerate(plain) if field == plain_name(flag) != ""]]
    tiers = (names.split() for names in NAMES.get(role, ()))
    return [[at for at, field in enumerate(plain) if field in tier] for tier in tiers]


def flagged(table: Table, role: str, flag: str) -> int:
    """A flag is a column's name, or its number from 1."""
    if found := named(table.fields, role, flag):
        return only(table, role, found)
    if flag.isdecimal() and 1 <= int(flag) <= len(table.fields):
        return int(flag) - 1
    raise UserError(f"{table.name} has no --{role}_column={flag}. {listing(table)}")


def only(table: Table, role: str, found: Sequence[int], or_else: str = "") -> int:
    if len(found) == 1:
        return found[0]
    cause = f"two columns could be the {role}" if found else f"no column is clearly the {role}"
    raise UserError(f"{table.name}: {cause}. {listing(table)} Set --{role}_column{or_else}.")


def listing(table: Table) -> str:
    if table.has_header:
        return f"It has {', '.join(field for field in table.fields if field)[:300]}."
    first = [value for at in range(min(len(table.fields), 9)) for value in table.sample(at)[:1]]
    return f"It has no header, and starts with {str(first)[:200]}. Columns count from 1."


def event_columns(table: Table, hints: Hints) -> dict[str, int]:
    if hints.in_order and (hints.time_column or hints.time_format):
        raise UserError("--in_order reads no times. Leave out --time_column and --time_format.")
    roles = ["user", "item", "time"][: 3 - hints.in_order]
    places = {role: flagged(table, role, flag) for role in roles if (flag := hints.flag(role))}
    for role in (role for role in roles if role not in places):
        found = (_by_name if table.has_header else _by_place)(table, role, places)
        or_else = ", or --in_order if its rows run from oldest to newest" * (role == "time")
        places[role] = only(table, role, found, or_else)
    if len(set(places.values())) < len(places):
        raise UserError(f"{table.name}: one column cannot be two of user, item and time.")
    if "time" in places and not any(":" in value for value in table.sample(places["time"])):
        clocks = [at for at in named(table.fields, "time") if _all(table, at, LIKE_A_CLOCK)]
        if clocks and not hints.time_format:
            places[CLOCK] = clocks[0]
    return {key: places[key] for key in (*roles, CLOCK) if key in places}


def _by_name(table: Table, role: str, taken: dict[str, int]) -> list[int]:
    tiers = [
        [at for at in tier if at not in taken.values()] for tier in _tiers(table.fields, role, None)
    ]
    if role == "time" and sum(map(len, tiers)) > 1:  # Beside a date, `time` may be a duration.
        tiers = [[at for at in tier if _all(table, at, LIKE_A_TIME)] for tier in tiers] + tiers
    return next(filter(None, tiers), [])


def _by_place(table: Table, role: str, taken: dict[str, int]) -> list[int]:
    """The user, then the item, and somewhere after them the time."""
    width = len(table.fields)
    free = [at for at in range(width) if at not in taken.values()]
    first_row = "".join(value for at in range(width) for value in table.sample(at)[:1])
    if role == "time":
        dated = [at for at in free if _all(table, at, LIKE_A_TIME)]
        misplaced = any(_all(table, at, LIKE_A_TIME) for at in taken.values())
        return dated or (free[-1:] if width <= 4 and not misplaced else [])
    return free[:1] if re.search(r"\d", first_row) else []  # Else it may be a header.


def _all(table: Table, place: int, pattern: re.Pattern[str]) -> bool:
    values = [value for value in table.sample(place) if value]
    return bool(values) and all(map(pattern.match, values))


def is_guess(table: Table, hints: Hints, place: int) -> bool:
    """Whether only its place made this column the time."""
    return not (table.has_header or hints.time_column or _all(table, place, LIKE_A_TIME))
