"""The command `jaxsim data`, which reads and filters a log and describes the result."""

import itertools
import json
from typing import Any

from jaxsim.cli.flags import Command
from jaxsim.cli.tables import aligned
from jaxsim.config.loading import load
from jaxsim.data.log import columns_taken
from jaxsim.data.summary import describe
from jaxsim.setting import Scope

LISTED_CATEGORIES = 8


def _execute(**given: Any) -> dict[str, Any]:
    log = load(**given)
    minimums = {name: log.prepared_with[name] for name in ("min_user_events", "min_item_events")}
    return describe(log) | minimums | {"out": given.get("out")}


def _render(found: dict[str, Any]) -> str:
    parts = [_reading(found), _dropped(found), _counts(found), _contents(found)]
    parts += [[f"Saved. Later commands take --data={found['out']}"]] if found["out"] else []
    return "\n\n".join("\n".join(part) for part in parts if part)


def _reading(found: dict[str, Any]) -> list[str]:
    if "columns" not in found:
        return []
    roles = list(found["first_rows"][0])
    rows = [[_printable(row[role]) for role in roles] for row in found["first_rows"]]
    taken = columns_taken({role: _printable(label) for role, label in found["columns"].items()})
    lines = [f"Read as {found['form']}{'' if found['header'] else ', with no header'}.", taken]
    if found.get("guessed"):
        lines.append("If that is wrong, set --user_column, --item_column or --time_column.")
    return [*lines, f"Times are {found['times']}. The first rows:", "", *aligned([roles, *rows])]


def _dropped(found: dict[str, Any]) -> list[str]:
    if not (dropped := found["dropped"]):
        return []
    total = sum(dropped.values())
    rows = total + found["read"]["events"] + found["duplicates"]
    each = [[_printable(condition), f"{count:,}"] for condition, count in dropped.items()]
    heading = f"--where dropped {total:,} of {rows:,} rows, and the rest were read."
    return [heading, "", *aligned([["Condition", "dropped"], *each])]


def _counts(found: dict[str, Any]) -> list[str]:
    read, filtered = found["read"], found["filtered"]
    steps = {
        "Read": read | {"events": read["events"] + found["duplicates"]},
        "Duplicates": {"events": found["duplicates"]},
        "Filtered out": {name: read[name] - filtered[name] for name in read},
        "Not sampled": {name: filtered[name] - found[name] for name in read},
        "Kept": found,
    }
    if found["users"] == filtered["users"]:
        del steps["Not sampled"]
    rows = [
        [step, *(f"{sizes[n]:,}" if n in sizes else "" for n in read)]
        for step, sizes in steps.items()
    ]
    rule = "--min_user_events={min_user_events} --min_item_events={min_item_events}".format(**found)
    share = f"{filtered['users'] / read['users']:.1%}"
    return [*aligned([["", *read], *rows]), "", f"The filter ({rule}) kept {share} of the users."]


def _contents(found: dict[str, Any]) -> list[str]:
    lines = [
        "Times run from {earliest} to {latest}. Users have {shortest:,} to {longest:,} events.",
        "Of the events, {equal_times:.1%} share their time with another of that user, and "
        "{repeats:.1%} repeat an item.",
    ]
    lines = [line.format(**found) for line in lines]
    if found["attributes"]:
        listed = ", ".join(f"{name} ({n:,} values)" for name, n in found["attributes"].items())
        lines.append(f"{found['users_with_profile']:,} users have a profile: {listed}.")
    for key, what in (("event_columns", "Events also have"), ("user_columns", "Private columns")):
        about = "{} ({kind}, {values:,} values, {gaps:,} gaps)"
        if each := [about.format(_printable(name), **one) for name, one in found[key].items()]:
            lines.append(f"{what}: {', '.join(each)}.")
    if categories := found["categories"]:
        largest = itertools.islice(categories.items(), LISTED_CATEGORIES)
        listed = ", ".join(f"{_printable(name)} ({count:,})" for name, count in largest)
        lines.append(
            f"{found['items_with_category']:,} items are in {len(categories):,} categories. "
            f"The largest: {listed}."
        )
    return lines


def _printable(text: str) -> str:
    """Shortens text from a file, and escapes control characters that a terminal would act on."""
    return text[:80] if text.isprintable() else json.dumps(text[:80])


COMMAND = Command(
    "Read and filter a log, and say what was understood and what is left.",
    Scope.DATA,
    _execute,
    _render,
    {"out": "A file, such as log.parquet, for the prepared log. --data then loads it at once."},
)
