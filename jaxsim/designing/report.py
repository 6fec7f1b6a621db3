"""Arranges a design's outcome into its page."""

from functools import partial
from pathlib import Path

from jaxsim.analysis.reports.page import to_repeat
from jaxsim.designing import figures, tables
from jaxsim.designing.tables import Outcome
from jaxsim.pages.page import Section, publish
from jaxsim.pages.pictures import if_possible
from jaxsim.runner.wording import counted, is_informed

TERMS = {
    "The table": (
        "What each candidate option would give each user under one trained model. It scores a menu "
        "with no retraining, and picks the menus that are then played."
    ),
    "Search score": (
        "A menu's gain on the half of the users that the search counts. The highest of many is "
        "partly luck, so it is no estimate of what the menu gains."
    ),
    "Confirmed gain": (
        "The gain on the other half, under fresh seeds. Only the search's one best menu is put to "
        "this test, so its interval needs no correction for the search."
    ),
}
UNUSED_TERMS = ("Pareto front", "Users disclosing", "Users worse off")


def write_report(found: Outcome, path: Path, terms: dict[str, str]) -> dict[str, str]:
    plots = (figures.against_options, figures.against_disclosure)
    sections = [
        *(_confirmed_sections(found) if found["confirmation"] else []),
        Section(
            "The search",
            text=[about_search(found)],
            tables=[tables.by_options(found)],
            pictures=if_possible(partial(plot, found) for plot in plots),
        ),
        Section(
            "The candidates, and the menus that were played",
            text=[f"The candidates were {', '.join(found['search']['candidates'])}."],
            tables=[tables.played(found)],
            folded=found["found"] is not None,
        ),
        to_repeat(found["command"]),
    ]
    errors = [
        f"Failed: {run['mechanism']}, seed {run['seed']}: {run['error']}" for run in found["failed"]
    ]
    used = {term: meaning for term, meaning in terms.items() if term not in UNUSED_TERMS}
    return publish(path, found["answer"], found["notes"] + errors, sections, TERMS | used)


def about_search(found: Outcome) -> str:
    search = found["search"]
    return (
        f"The search scored {counted(search['menus_scored'], 'menu')} of "
        f"{len(search['candidates'])} candidates, and played {len(search['played'])} to their "
        f"equilibrium, in {counted(search['rounds'], 'round')}. "
        f"It counted {search['users']:,} users."
    )


def about_confirmation(found: Outcome) -> str:
    about = found["confirmation"]
    policy = "" if is_informed(about) else f" and the policy {about['policy']}"
    seeds = counted(len(about["seeds"]), "fresh seed")
    return (
        f"Confirmed on the {about['users']:,} users whom the search did not count, under {seeds}, "
        f"with {about['runs']}{policy}."
    )


def _confirmed_sections(found: Outcome) -> list[Section]:
    variants = tables.robustness(found)
    return [
        Section(
            "The menu" if found["mechanism"] else "The best menu that was found",
            lead=f"Disclose one of these: {'; '.join(found['options'])}.",
            tables=[tables.takers(found)],
            code=[f"--mechanism={found['found']}"],
        ),
        Section(
            "What it gains",
            text=[about_confirmation(found)],
            tables=[tables.comparison(found), tables.constraints(found), tables.groups(found)],
        ),
        *([Section("Under other assumptions", tables=[variants])] if variants.rows else []),
        Section("The menus compared", tables=[tables.offers(found)], folded=True),
    ]
