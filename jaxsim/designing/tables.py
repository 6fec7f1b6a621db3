"""The tables of a design's report, from its outcome. The command prints some of them too."""

from typing import Any

from jaxsim.core.measures import PERCENT
from jaxsim.designing.goal import DISCLOSURE
from jaxsim.pages.table import Cell, Interval, Plain, PlainInterval, Table

Outcome = dict[str, Any]

NOT_CONFIRMED = (
    "These are search scores, with informed users and on the half that the search counts. The "
    "best tend to be too high, as they were picked for being high."
)


def takers(found: Outcome) -> Table:
    rows = []
    for one in found["confirmation"]["takers"]:
        row = {"Option": one["option"], "Everyone": one["share"]}
        groups = one["groups"].items()  # A user table may call a group anything.
        rows.append(row | {f"{name} (group)" if name in row else name: x for name, x in groups})
    caption = (
        "The share of users who end up preferring each option, in percent. Where two options hold "
        "the same events for a user, they count under the first."
    )
    return Table("takers", caption, rows)


def comparison(found: Outcome) -> Table:
    rows = [
        {
            "Mechanism": one["mechanism"],
            "Options": one["options"],
            "Gain": _cell(one["gain"], found["unit"]),
            "Search score": _cell(found["search_gain"], found["unit"])
            if one["mechanism"] == found["found"]
            else None,
            **_side_effects(one),
            "Found menu's lead": _cell(one["lead_of_found"], found["unit"]),
        }
        for one in found["confirmation"]["comparison"]
    ]
    return Table(
        "comparison",
        f"{_gains(found)} The search score tends to be too high.",
        rows,
    )


def groups(found: Outcome) -> Table:
    rows = [
        {"Group": one["group"], "Gain": _cell(one["gain"], found["unit"]), **_side_effects(one)}
        for one in found["confirmation"]["groups"]
    ]
    return Table("groups", f"The found menu, by group. {_gains(found)}", rows)


def constraints(found: Outcome) -> Table:
    rows = [
        {
            "Constraint": one["constraint"],
            "Value": _cell(one["value"], one["unit"]),
            "Met": ("yes" if one["met"] else "no") + ("" if one["clear"] else ", but not clearly"),
        }
        for one in found["confirmation"]["constraints"]
    ]
    caption = (
        "A constraint is met if the mean meets it, and clearly so if the whole 95% interval does. "
        "Where it names the baseline, the value is the difference from that."
    )
    return Table("constraints", caption, rows)


def robustness(found: Outcome) -> Table:
    rows = [
        {
            "With": one["assumption"],
            "Gain": _cell(one["gain"], found["unit"]),
            "Note": one["reason"] and f"{one['state'].capitalize()}. {one['reason']}",
        }
        for one in found["confirmation"]["robustness"]
    ]
    caption = f"The found menu with informed users, and at most one other change. {_gains(found)}"
    return Table("robustness", caption, rows)


def by_options(found: Outcome) -> Table:
    caption = f"The best menu of each size that meets any constraints. {NOT_CONFIRMED}"
    return Table("by-options", caption, _played_rows(found, "by_options"))


def played(found: Outcome) -> Table:
    caption = f"Every menu that was played to its equilibrium, from the best. {NOT_CONFIRMED}"
    return Table("played", caption, _played_rows(found, "played"))


def offers(found: Outcome) -> Table:
    rows = [
        {"Mechanism": one["mechanism"], "What it offers": one["offer"]}
        for one in found["confirmation"]["comparison"]
    ]
    return Table("menus", "A user's history is the events that they may disclose.", rows)


def _played_rows(found: Outcome, key: str) -> list[dict[str, Cell]]:
    return [
        {
            "Mechanism": one["mechanism"],
            "Options": one["options"],
            "Search score": _cell(one["search_gain"], found["unit"]),
            "Events disclosed": one[DISCLOSURE],
            "Misses": ", ".join(one["misses"]) or None,
        }
        for one in found["search"][key]
    ]


def _side_effects(row: dict[str, Any]) -> dict[str, Cell]:
    return {
        "Events disclosed": row[DISCLOSURE],
        "Welfare gain": _cell(row["welfare_gain"], PERCENT),
    }


def _gains(found: Outcome) -> str:
    change = f"{'fall' if found['minimize'] else 'rise'} in {found['objective_in_words']}"
    unit = ", in points" if found["unit"] == PERCENT else ""
    return f"A gain is the {change} from {found['baseline']}{unit}, with its paired 95% interval."


def _cell(value: Any, unit: str) -> Cell:
    if isinstance(value, list | tuple):
        mean, low, high = value  # JSON has no infinite ends, which an interval of one user has.
        ends = -float("inf") if low is None else low, float("inf") if high is None else high
        return (Interval if unit == PERCENT else PlainInterval)(mean, *ends)
    return value if value is None or unit == PERCENT else Plain(value)
