"""Finds a table's user, item and time columns: by a flag, by their names, or by their position.

A column's "role" is what it holds, such as "user", and its "place" is its index, from 0.
"""

import dataclasses
import re
from collections.abc import Sequence

from jaxsim.data.tables.table import Places, Table, plain_name
from jaxsim.errors import UserError

# The usual column names of each role, in tiers. A tier is tried only if no earlier one matches.
NAMES = {
    "user": [
        "user userid",
        "customer customerid client clientid member memberid reviewerid visitorid uid",
    ],
    "item": [
        "item itemid movieid",
        "businessid productid articleid bookid trackid songid videoid venueid asin isbn sku iid",
        "product movie stockcode",
    ],
    "time": [
        "timestamp time",
        "datetime eventtime unixtime unixreviewtime createdat ts",
        "date eventdate orderdate invoicedate",
    ],
}
LIKE_A_TIME = re.compile(
    r"([1-4]\d|[1-9])\d{8}(\d{3}){0,3}([.,]\d*)?$"  # a Unix time, in seconds down to nanoseconds
    r"|\d\.\d+[eE]\+?(0?[89]|1\d)$"  # the same, as NumPy's savetxt writes it
    r"|(19|20)\d{6}(\d\d){0,3}$"  # 20240125, with or without a time of day
    r"|\w+[-/., ]+\w+[-/., ]+\d{2}"  # a date in three parts
)
LIKE_A_CLOCK = re.compile(r"\d{1,2}:\d\d")
CLOCK = "time of day"
OR_IN_ORDER = ", or --in_order if it has no times and its rows run from oldest to newest"
LISTED_ROWS, LISTED_COLUMNS = 3, 9


@dataclasses.dataclass(frozen=True)
class Hints:
    """The settings in which the caller names the columns, the form of times, and the rows."""

    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    in_order: bool = False
    where: str | None = None
    event_columns: Sequence[str] | None = None

    def flag(self, role: str) -> str | None:
        return getattr(self, f"{role}_column")

    def is_header(self, fields: Sequence[str]) -> bool:
        """Whether a row names two of the three columns: user, item and time."""
        flags = (self.flag(role) or "" for role in ("user", "item"))
        names = (None if flag.isdecimal() else flag for flag in flags)
        found = [named(fields, *pair) for pair in zip(("user", "item"), names, strict=True)]
        return all(found) or (any(found) and bool(named(fields, "time", self.time_column)))


def named(fields: Sequence[str], role: str, flag: str | None = None) -> list[int]:
    """Returns the places of the fields that `flag` names, or with no flag the role's usual ones."""
    return next(filter(None, _tiers(fields, role, flag)), [])


def _tiers(fields: Sequence[str], role: str, flag: str | None) -> list[list[int]]:
    """Returns the places of the matching fields, in one list for each tier, best tier first."""
    plain = [plain_name(field) for field in fields]
    if flag:
        exact = [at for at, field in enumerate(fields) if field.strip() == flag.strip()]
        return [exact, [at for at, field in enumerate(plain) if field == plain_name(flag) != ""]]
    tiers = (names.split() for names in NAMES.get(role, ()))
    return [[at for at, field in enumerate(plain) if field in tier] for tier in tiers]


def flagged(table: Table, role: str, flag: str) -> int:
    """Returns the place of the column that `flag` gives, by its name or by its number from 1."""
    if found := named(table.fields, role, flag):
        return only(table, role, found)
    if flag.isdecimal() and 1 <= int(flag) <= len(table.fields):
        return int(flag) - 1
    raise UserError(f"{table.name} has no --{role}_column={flag}. {listing(table)}")


def place_of(table: Table, roles: Places, name: str, flag: str) -> int:
    """Returns the place of a column that `flag` gives by its name, its number or its role."""
    if len(found := named(table.fields, "", name)) == 1:
        return found[0]
    if not found and name.isdecimal() and 1 <= int(name) <= len(table.fields):
        return int(name) - 1
    if not found and name in roles:
        return roles[name]
    raise UserError(
        f"{table.name} has {'two columns' if found else 'no column'} {name!r} for {flag}. "
        f"{listing(table)} Give a column's name, or its number from 1."
    )


def only(table: Table, role: str, found: Sequence[int], or_else: str = "") -> int:
    """Returns the one place in `found`, and raises an error if there are none or several."""
    if len(found) == 1:
        return found[0]
    cause = f"two columns could be the {role}" if found else f"no column is clearly the {role}"
    raise UserError(f"{table.name}: {cause}. {listing(table)} Set --{role}_column{or_else}.")


def listing(table: Table) -> str:
    """Returns a sentence for error messages that lists the table's columns."""
    if table.has_header:
        return f"It has {', '.join(field for field in table.fields if field)[:300]}."
    shown = range(min(len(table.fields), LISTED_COLUMNS))
    rows = zip(*(table.sample(at)[:LISTED_ROWS] for at in shown), strict=True)
    first = ", ".join(str(list(row))[:200] for row in rows)
    return f"It has no header, and starts with {first}. Columns count from 1."


def event_columns(table: Table, hints: Hints) -> dict[str, int]:
    """Returns the place of the user, item and time columns, and of any separate time of day."""
    if hints.in_order and (hints.time_column or hints.time_format):
        raise UserError("--in_order reads no times. Leave out --time_column and --time_format.")
    roles = ["user", "item"] if hints.in_order else ["user", "item", "time"]
    places = {role: flagged(table, role, flag) for role in roles if (flag := hints.flag(role))}
    if not table.has_header:
        places = _by_place(table, roles, places)
    for role in (role for role in roles if role not in places):
        or_else = OR_IN_ORDER if role == "time" else ""
        places[role] = only(table, role, _by_name(table, role, places), or_else)
    if len(set(places.values())) < len(places):
        raise UserError(f"{table.name}: one column cannot be two of user, item and time.")
    if "time" in places and not any(":" in value for value in table.sample(places["time"])):
        clocks = [at for at in named(table.fields, "time") if _mostly(table, at, LIKE_A_CLOCK)]
        if clocks and not hints.time_format:
            places[CLOCK] = clocks[0]
    return {key: places[key] for key in (*roles, CLOCK) if key in places}


def _by_name(table: Table, role: str, taken: dict[str, int]) -> list[int]:
    tiers = [
        [at for at in tier if at not in taken.values()] for tier in _tiers(table.fields, role, None)
    ]
    if role == "time" and sum(map(len, tiers)) > 1:
        # A column named `time` may hold durations, so prefer those whose values look like times.
        tiers = [[at for at in tier if _mostly(table, at, LIKE_A_TIME)] for tier in tiers] + tiers
    return next(filter(None, tiers), [])


def _by_place(table: Table, roles: list[str], flags: dict[str, int]) -> dict[str, int]:
    """Completes the columns of a table with no header, where that can be done in only one way."""
    filled = [at for at in range(len(table.fields)) if any(table.sample(at))]
    free = [at for at in filled if at not in flags.values()]
    times = [at for at in free if _mostly(table, at, LIKE_A_TIME)]
    first_row = [table.sample(at)[0] for at in filled]
    if "time" in roles:
        is_usual = len(filled) in (3, 4) and times == filled[-1:]
    else:  # Two words with no digit may be a header whose names we do not know.
        is_usual = len(filled) == 2 and bool(re.search(r"\d", "".join(first_row)))
    # pandas leaves the first cell empty above its index, which is no column of users.
    if not flags and is_usual and first_row[0]:
        return dict(zip(roles, [*filled[:2], filled[-1]], strict=False))

    places = dict(flags)
    if flags and "time" in roles and "time" not in places and len(times) == 1:
        places["time"] = times[0]
        free.remove(times[0])
    left = [role for role in roles if role not in places]
    if left in (["user"], ["item"]) and len(free) == 1:
        return places | {left[0]: free[0]}
    if left:
        asked = " and ".join(f"--{role}_column" for role in left)
        raise UserError(
            f"{table.name}: its values do not show what each column is. {listing(table)} "
            f"Set {asked}{OR_IN_ORDER if 'time' in left else ''}."
        )
    return places


def _mostly(table: Table, place: int, pattern: re.Pattern[str]) -> bool:
    """Whether most first values match. A few faulty ones get their own error, with their line."""
    matches = [bool(pattern.match(value)) for value in table.sample(place) if value]
    return 2 * sum(matches) >= len(matches) > 0


def starts_with_column_numbers(table: Table, places: Places) -> bool:
    """Whether the first row is the 0,1,2 that pandas writes above columns that have no names."""
    if table.has_header:
        return False
    first = [value for at in range(len(table.fields)) for value in table.sample(at)[:1]]
    numbers = first[1:] if first[:1] == [""] else first
    if numbers != [str(number) for number in range(len(numbers))]:
        return False
    if "time" in places and _mostly(table, places["time"], LIKE_A_TIME):
        return True
    raise UserError(
        f"{table.name} starts with {','.join(first)}, which could be an event or the numbers of "
        "its columns. Put names such as user,item in place of that line, or above it if it is an "
        "event."
    )
