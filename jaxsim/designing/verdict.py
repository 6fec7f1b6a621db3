"""Whether the found menu is recommended, why not, and what a reader should be warned of."""

from typing import NamedTuple

from jaxsim.analysis.reports.entry import level_for
from jaxsim.analysis.reports.phrases import listed
from jaxsim.core.measures import PERCENT, UNSETTLED_EXPLORATION, Measure
from jaxsim.designing.confirmation import Confirmation
from jaxsim.designing.goal import ROUNDING, Quantity
from jaxsim.pages.table import Interval

NONE = "No menu is recommended"


class Verdict(NamedTuple):
    answer: str
    recommends: bool = False


RUNS_FAILED = Verdict(f"{NONE} yet: runs of the confirmation failed. The same command resumes.")


def no_menu_fits(baseline: str) -> Verdict:
    return Verdict(
        f"{NONE}: the search found no alternative to {baseline} that meets the constraints."
    )


def verdict(found: Confirmation) -> Verdict:
    menu, baseline, goal = found.menu, found.brief.baseline, found.brief.goal
    gain, variants = found.gain(menu), found.variants
    size = in_words(gain, goal.objective)
    best = f"{NONE}: the best that was found, {menu},"
    if not found.scenario.lambda_is_sound:
        return Verdict(f"{NONE}: the model is not clearly better than the cold start.")
    if missed := [check.constraint.text for check in found.checks if not check.is_met]:
        return Verdict(f"{best} misses {listed(missed)} on the users who confirm it.")
    if not gain.low > ROUNDING:
        return Verdict(f"{best} does not clearly beat {baseline}. Its gain is {size}.")
    if lost := [variant.condition for variant, there in variants if there and there.high < 0]:
        return Verdict(f"{best} gains {size}, but {baseline} clearly beats it {listed(lost)}.")
    if any(variant.is_awaited for variant, _ in variants):
        return RUNS_FAILED
    change = f"{'lowers' if goal.minimize else 'raises'} {goal.phrase}"
    return Verdict(f"Offer {menu}. Against {baseline} it {change} by {size}.", True)


def cautions(found: Confirmation) -> list[str]:
    menu, brief, summaries = found.menu, found.brief, found.summaries(found.menu)
    said = []
    for group in found.groups:
        if (welfare := found.value(menu, Quantity("welfare", group, True))).high < 0:
            change = in_words(welfare, brief.goal.measures["welfare"])
            said.append(f"The {group} group is worse off: its welfare changes by {change}.")
    if close := [
        check.constraint.text for check in found.checks if check.is_met and not check.is_clear
    ]:
        said.append(
            f"Met on average, but with an interval that crosses the bound: {listed(close)}."
        )
    rivals = [one.name for one in found.scenario.ranked if one.name not in (menu, brief.baseline)]
    level = level_for(len(rivals))
    if ahead := [name for name in rivals if found.gain(name, over=menu, level=level).low > 0]:
        aside = "if --max_options and any constraints are left aside"
        said.append(f"Clearly ahead of {menu}, {aside}: {listed(ahead)}.")
    unclear = [variant.condition for variant, gain in found.variants if gain and gain.low <= 0]
    if unclear and found.gain(menu).low > 0:
        said.append(f"It has no clear gain {listed(unclear)}.")
    if "audit_ndcg" not in brief.goal.measures:
        said.append(
            "There are no audit items, so the gain includes users' luck in tuning to theirs."
        )
    if len(brief.seeds) == 1:
        said.append("With one seed the intervals cover other users, but not other seeds.")
    if max(summary["exploring"] for summary in summaries) > UNSETTLED_EXPLORATION:
        said.append("Users were still exploring when the runs ended. Raise --epochs.")
    return said + summaries[0]["notes"]


def in_words(change: Interval, measure: Measure) -> str:
    if measure.unit == PERCENT:
        return "{:z.2f} points (95% interval {:z.2f} to {:z.2f})".format(*(100 * x for x in change))
    unit = f" {measure.unit}".rstrip()
    return f"{change.mean:z.3g}{unit} (95% interval {change.low:z.3g} to {change.high:z.3g})"
