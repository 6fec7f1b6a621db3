"""`jaxsim design`"""

from typing import Any

from jaxsim.cli import sweep
from jaxsim.cli.flags import Command
from jaxsim.cli.tables import aligned, wrapped
from jaxsim.compilation_cache import compilation_cache
from jaxsim.designing import tables
from jaxsim.designing.brief import CONFIRMING_SEEDS, MAX_OPTIONS, RETRAIN_EVERY, Wishes
from jaxsim.designing.design import design
from jaxsim.designing.report import about_confirmation, about_search
from jaxsim.mechanisms.options import GRAMMAR
from jaxsim.pages.table import Table
from jaxsim.setting import Scope

DEFAULT_OUT = "runs/design"
NOT_PRINTED = ("Found menu's lead", "Note")  # They would not fit a terminal.


@compilation_cache()
def _execute(data: str = "synthetic", out: str = DEFAULT_OUT, **given: Any) -> dict[str, Any]:
    return design(data, out=out, **given)


def _render(found: dict[str, Any]) -> str:
    if "hours" in found:
        return _render_estimate(found)
    lines = wrapped([found["answer"], *found["notes"]])
    if found["confirmation"]:
        for table in (tables.takers, tables.comparison, tables.constraints, tables.robustness):
            lines += _printed(table(found))
        lines += ["", *wrapped([f"{about_search(found)} {about_confirmation(found)}"])]
    else:
        lines += [*_printed(tables.played(found)), "", *wrapped([about_search(found)])]
    return "\n".join([*lines, *sweep.failures(found), "", f"The report is {found['page']}"])


def _printed(table: Table) -> list[str]:
    rows = [{name: row[name] for name in row if name not in NOT_PRINTED} for row in table.rows]
    return ["", *aligned(Table("", "", rows).text()), *wrapped([table.caption])] if rows else []


def _render_estimate(found: dict[str, Any]) -> str:
    search = (
        f"Each round of the search scores at least {found['menus_enumerated']:,} menus. It goes on "
        f"until nothing improves, and is taken here to need {found['search_runs']} more short runs."
        if found["search_runs"]
        else "The search is done."
    )
    lines = wrapped([f"The candidates: {', '.join(found['candidates'])}.", search])
    return "\n".join([*lines, *(["", sweep.render_estimate(found)] if found["runs"] else [])])


COMMAND = Command(
    "Search for the best menu, and confirm it on users whom the search did not count. It resumes.",
    Scope.RUN,
    _execute,
    _render,
    {
        "out": f"The design's folder. By default {DEFAULT_OUT}.",
        "max_options": f"The most options in the menu, counting nothing: 2 to {MAX_OPTIONS}. "
        f"By default {Wishes.max_options}.",
        "objective": "The measure to raise, such as welfare, net_utility or one of --measure. "
        "By default audit_ndcg.",
        "constraints": "What a menu must meet, with commas between, as in "
        "'disclosed_events<=40%,each.welfare>=baseline'.",
        "candidates": f"More options to choose from, with / between: {GRAMMAR}.",
        "baseline": f"The mechanism that gains are against. By default {Wishes.baseline}.",
        **{name: meaning for name, meaning in sweep.FLAGS.items() if name != "archive"},
        "seeds": f"The confirmation's seeds. By default the {CONFIRMING_SEEDS} after --seed.",
    },
    {
        "minimize": "Lower the objective, instead of raising it.",
        "default_candidates": "Choose among our candidates too. On by default.",
        "dry_run": "List the candidates, and estimate hours and memory from a short trial.",
        "robustness": "Also confirm the menu under other assumptions. On by default.",
    },
    other_meanings={
        "mechanism": "More menus to set beside the found one, with commas between.",
        "seed": "Fixes the search, and the half of the users that it counts. By default 0.",
        "policy": "How users choose in the confirmation. By default epsilon_greedy.",
        "retrain_every": "The confirmation keeps a model for this many epochs. By default "
        f"{RETRAIN_EVERY}, or 1 for informed users.",
        "regret": "Measure regret in the confirmation's runs. Off by default.",
    },
)
