"""A design's result as plain values. `--json` prints it, and the report is made from it."""

from typing import Any

from jaxsim.designing import verdict
from jaxsim.designing.brief import Brief
from jaxsim.designing.confirmation import Confirmation
from jaxsim.designing.goal import DISCLOSURE, Quantity
from jaxsim.designing.record import Record
from jaxsim.designing.search import ranked, size_of
from jaxsim.mechanisms.words import offer_in_words, options_in_words
from jaxsim.runner.wording import headline


def outcome(
    brief: Brief, record: Record, menu: str | None, found: Confirmation | None
) -> dict[str, Any]:
    """`menu` is the search's best. It is `found` only if its runs and the baseline's finished."""
    unconfirmed = verdict.RUNS_FAILED if menu else verdict.no_menu_fits(brief.baseline)
    answer, recommends = verdict.verdict(found) if found else unconfirmed
    return {
        "answer": answer,
        "mechanism": menu if recommends else None,
        "found": menu,
        "options": options_in_words(menu) if menu else [],
        "objective": brief.goal.objective.name,
        "objective_in_words": brief.goal.phrase,
        "unit": brief.goal.objective.unit,
        "minimize": brief.goal.minimize,
        "baseline": brief.baseline,
        "gain": found and found.gain(found.menu),
        "search_gain": menu and float(brief.goal.gain(record.played[menu].scores)),
        "notes": verdict.cautions(found) if found else [],
        "confirmation": found and _confirmation(found),
        "search": _search(brief, record),
        "command": brief.command,
    }


def _search(brief: Brief, record: Record) -> dict[str, Any]:
    goal = brief.goal

    def row(menu: str) -> dict[str, Any]:
        scores = record.played[menu].scores
        values = zip(goal.constraints, goal.by_constraint(scores).tolist(), strict=True)
        return {
            "mechanism": menu,
            "options": size_of(menu),
            "search_gain": float(goal.gain(scores)),
            DISCLOSURE: float(goal.disclosure(scores)),
            "misses": [
                constraint.text for constraint, value in values if constraint.slack(value) < 0
            ],
        }

    played = list(map(row, ranked(brief, record)))
    best_by_size = {one["options"]: one for one in reversed(played) if not one["misses"]}
    return {
        "seeds": brief.search_seeds,
        "users": len(brief.searched.searched),
        "candidates": brief.candidates.texts[1:],
        "rounds": len(record.rounds),
        "menus_scored": max(one.scored for one in record.rounds),
        "played": played,
        "by_options": [best_by_size[size] for size in sorted(best_by_size)],
        "by_disclosure": record.rounds[-1].front,
    }


def _confirmation(found: Confirmation) -> dict[str, Any]:
    menu, brief = found.menu, found.brief
    summary, groups = found.summaries(menu)[0], found.groups
    profile_choices = summary["options"] // size_of(menu)  # A run has each option once for each.

    def changes(name: str, group: str | None = None) -> dict[str, Any]:
        is_baseline = name == brief.baseline
        return {
            "gain": None if is_baseline else found.gain(name, group=group),
            "welfare_gain": None
            if is_baseline
            else found.value(name, Quantity("welfare", group, True)),
            DISCLOSURE: found.value(name, Quantity(DISCLOSURE, group)).mean,
        }

    def compared(name: str) -> dict[str, Any]:
        about = found.summaries(name)[0]
        return {
            "mechanism": name,
            "offer": offer_in_words(about["mechanism"], about["option_names"]),
            "options": about["options"] // profile_choices,
            "mean": found.value(name, Quantity(brief.goal.objective.name)).mean,
            **changes(name),
            "lead_of_found": None
            if name in (menu, brief.baseline)
            else found.gain(menu, over=name),
        }

    shares = {group: found.takers(group).tolist() for group in [None, *groups]}
    return {
        "runs": headline(summary).rpartition(", seed")[0].removeprefix(f"{menu} with "),
        "policy": summary["policy"],
        "seeds": brief.seeds,
        "users": brief.users - len(brief.searched.searched),
        "comparison": list(map(compared, found.mechanisms)),
        "groups": [{"group": group} | changes(menu, group) for group in groups],
        "takers": [
            {
                "option": words,
                "share": shares[None][at],
                "groups": {g: shares[g][at] for g in groups},
            }
            for at, words in enumerate(summary["option_names"])
        ],
        "constraints": [
            {
                "constraint": check.constraint.text,
                "unit": brief.goal.measures[check.constraint.quantity.measure].unit,
                "value": check.value,
                "met": check.is_met,
                "clear": check.is_clear,
            }
            for check in found.checks
        ],
        "robustness": [
            {
                "variant": variant.name,
                "assumption": variant.words,
                "state": variant.state.value,
                "reason": variant.reason,
                "gain": gain,
            }
            for variant, gain in found.variants
        ],
    }
