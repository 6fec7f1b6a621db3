"""`jaxsim report`"""

from pathlib import Path
from typing import Any

from jaxsim.analysis.reports.changes import CAPTION
from jaxsim.analysis.reports.report import report
from jaxsim.cli.flags import Command
from jaxsim.cli.tables import aligned, wrapped
from jaxsim.designing.folder import CONFIRMATION, REPORT, read_design
from jaxsim.errors import UserError
from jaxsim.pages.page import PAGE
from jaxsim.pages.table import Interval, Table

BASELINE_MEANING = "The mechanism that gains are against. By default all_or_nothing, or the first."
ACROSS_MEANING = "The settings to compare. By default the mechanisms, or with one, the levers."
PRINTED = (
    *("Mechanism", "Setting", "Audit NDCG", "NDCG gain", "Rewarded NDCG"),
    *("Events disclosed", "Events held", "Users retained", "Welfare", "Net of payments"),
    *("Inference AUC", "Options"),
)
PRINTED_OF_CHANGES = ("Audit NDCG", "Events disclosed", "Events held", "Welfare")


def _execute(folder: str, **given: Any) -> dict[str, Any]:
    if read_design(path := Path(folder).expanduser()):
        raise UserError(
            f"{path} is a design's folder. The design's own command writes {path / REPORT / PAGE}. "
            f"Its {CONFIRMATION} folder is a sweep, whose report counts the search's users too."
        )
    return report(folder, **given)


def render(found: dict[str, Any]) -> str:
    lines = [found["answer"], *wrapped(found["notes"])]
    for scenario in found["scenarios"]:
        if len(found["scenarios"]) > 1 and scenario["ranking"]:
            answer = f"{scenario['name']}: {scenario['answer']}"
            lines += ["", *wrapped([answer, *scenario["warnings"]])]
        if scenario["ranking"] or len(found["scenarios"]) == 1:
            lines += wrapped(scenario["findings"])
        if scenario["ranking"]:
            lines += [
                *_ranking(scenario),
                *_changes(scenario),
                *robustness_lines(scenario["robustness"]),
            ]
    menus = wrapped([f"{name}: {offer}" for name, offer in found["menus"].items()])
    return "\n".join([*lines, "", *menus, "", f"The report is {found['page']}"])


def _ranking(scenario: dict[str, Any]) -> list[str]:
    rows = [{name: row[name] for name in row if name in PRINTED} for row in scenario["ranking"]]
    table = Table("", "", rows)
    text = ["In percent."]
    if "NDCG gain" in table.headings:
        text.append(f"Gains are over {scenario['baseline']}, with 95% intervals.")
    text += scenario["reasons"]
    return ["", *aligned(table.text()), "", *wrapped([" ".join(text), *scenario["cautions"]])]


def _changes(scenario: dict[str, Any]) -> list[str]:
    rows = [row for row in scenario["changes"] if row["Measure"] in PRINTED_OF_CHANGES]
    return ["", *aligned(Table("", "", rows).text()), "", *wrapped([CAPTION])] if rows else []


def robustness_lines(variants: list[dict[str, Any]]) -> list[str]:
    """The robustness table, with a star in place of each interval so that it fits a terminal."""
    if not variants:
        return []
    names = list(dict.fromkeys(name for variant in variants for name in variant["gains"]))
    table = [["Variant", *names, "Leader"]]
    for variant in variants:
        state = "" if variant["state"] == "finished" else f"({variant['state']})"
        leader = f"{variant['leader'] or ''} {state}".strip()
        gains = (_starred(variant["gains"].get(name)) for name in names)
        table.append([variant["variant"], *gains, leader])
    legend = (
        f"The robustness table: gains over {variants[0]['baseline']} in points, with informed "
        "users and at most one other change. *: the 95% interval excludes 0."
    )
    return ["", *aligned(table), "", *wrapped([legend])]


def _starred(gain: Interval | None) -> str:
    if gain is None:
        return ""
    mean, low, high = gain
    return f"{100 * mean:+.2f}{'*' if low > 0 or high < 0 else ' '}"


COMMAND = Command(
    "Say which mechanism is best, in a page with its tables and figures.",
    None,
    _execute,
    render,
    {
        "folder": "The folder of a run or a sweep, finished or not, or an archive's file.",
        "baseline": BASELINE_MEANING,
        "across": ACROSS_MEANING,
        "out": "Where the report goes. By default FOLDER/report.",
    },
    argument="folder",
)
