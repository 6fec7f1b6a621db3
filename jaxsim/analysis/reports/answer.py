"""The sentences around a ranking: its reasons, its cautions and what it assumes."""

import numpy as np

from jaxsim.analysis.reports.comparison import Scenario
from jaxsim.analysis.reports.entry import Entry
from jaxsim.analysis.reports.notes import made_by
from jaxsim.analysis.reports.phrases import allowing_for, in_points, listed
from jaxsim.config.settings import Settings
from jaxsim.core.measures import BUILT_IN, UNSETTLED_EXPLORATION
from jaxsim.runner.lever_notes import lever_notes
from jaxsim.runner.populations import STALLED
from jaxsim.setting_types import as_text

UNSETTLED_DRIFT = 0.02
USERS = {False: "learn from what their choices pay", True: "are informed of what each option pays"}


def reasons(scenario: Scenario) -> list[str]:
    if len(scenario.ranked) < 2:
        return ["A comparison needs finished runs of two mechanisms that offer a choice."]
    first, contenders = scenario.ranked[0], [entry.name for entry in scenario.contenders]
    second, lead = scenario.leads[0]
    allowance = allowing_for(len(scenario.ranked) - 1)
    found = [
        f"{first.name} has the highest {BUILT_IN[scenario.measure].phrase}, "
        f"{first.mean(scenario.measure):.1%}, with {first.mean('disclosed_events'):.1%} of events "
        f"disclosed. It leads {second.name} by {in_points(lead, allowance)}."
    ]
    if len(contenders) > 1 and not scenario.lacks_intervals:
        if beaten := [entry.name for entry in scenario.ranked if entry.name not in contenders]:
            found.append(f"It does beat {listed(beaten)}.")
        found.append("More users or seeds would narrow the intervals.")
    welfare = max(entry.mean("welfare") for entry in scenario.ranked)
    kindest = [entry.name for entry in scenario.ranked if not entry.mean("welfare") < welfare]
    found.append(
        "Users' mean welfare, which counts the cost to their privacy, is "
        f"{'also ' if kindest == [first.name] else ''}highest under {listed(kindest)}."
    )
    if richest := scenario.best_net_of_payments:
        found.append(f"Net of its payments, the platform does best with {richest.name}.")
    return found


def cautions(scenario: Scenario) -> list[str]:
    found = [f"{STALLED} Try --policy={Settings.policy}."] if scenario.has_stalled else []
    if scenario.entries and scenario.measure == "ndcg":
        several = scenario.entries[0].summaries[0].get("reward_items", 1) > 1
        found.append(
            "There is no audit item, so the results include selection: users tune their choices "
            f"to the very {'items that are' if several else 'item that is'} scored, and a larger "
            "menu gives them more tries."
        )
    of_levers = (lever_notes(run.settings, run.summary or {}) for run in scenario.counted)
    found += dict.fromkeys(note for notes in of_levers for note in notes)
    if len(scenario.seeds) == 1 and len(scenario.entries) > 1:
        found.append("With one seed, the intervals cover the variation among users only.")
    if names := [entry.name for entry in scenario.ranked if entry.coercive]:
        found.append(f"Some users have no way to refuse under {listed(names)}.")
    unsettled = [entry for entry in scenario.ranked if not settled(entry)]
    if names := [entry.name for entry in unsettled if entry.is_informed]:
        found.append(
            f"Disclosure had not come to rest under {listed(names)}. Informed users respond to "
            "each new model, so more seeds give a steadier share."
        )
    if names := [entry.name for entry in unsettled if not entry.is_informed]:
        found.append(f"Choices had not settled under {listed(names)}. Run more epochs.")
    for informed in (False, True):  # Informed users need far fewer epochs, which is no fault.
        runs = [run for e in scenario.ranked if e.is_informed == informed for run in e.runs]
        if len(lengths := sorted({run.epochs_done for run in runs})) > 1:
            found.append(f"The runs differ in length: {listed(map(str, lengths))} epochs.")
    if len({run.settings.get("utility", Settings.utility) for run in scenario.counted}) > 1:
        found.append("The utilities differ, so welfare and net utility are on different scales.")
    return found + _absent_groups(scenario)


def _absent_groups(scenario: Scenario) -> list[str]:
    summaries = [summary for entry in scenario.entries for summary in entry.summaries]
    absent = {name: sum(name not in one["groups"] for one in summaries) for name in scenario.groups}
    return [
        f"Nobody is in {name} in {count} of {len(summaries)} runs. That group's results are from "
        "the other runs."
        for name, count in absent.items()
        if count
    ]


def assumptions(scenario: Scenario) -> str:
    summary = scenario.entries[0].summaries[0]
    read, every = summary["users_read"], summary["retrain_every"]
    kept = f", {summary['users'] / read:.0%} of the log's {read:,}"
    kinds = dict.fromkeys(USERS[entry.is_informed] for entry in scenario.entries)
    return (
        f"{_population(scenario)} Users {', or '.join(kinds)}. "
        f"The model is {scenario.labels['model']}, retrained every "
        f"{f'{every} epochs' if every > 1 else 'epoch'}. Users kept: {summary['users']:,}{kept}. "
        f"Seeds compared: {', '.join(map(str, scenario.seeds))}. "
        f"Made by {made_by(scenario.counted)}."
    )


def _population(scenario: Scenario) -> str:
    """Where the users' weights and groups come from."""
    first, groups = scenario.entries[0], scenario.groups.values()
    settings, users = first.runs[0].settings, first.summaries[0]["users"]
    weights = as_text([group["weight"] for group in groups])
    shares = "/".join(f"{group['users'] / users:.0%}" for group in groups)
    sizes = f"privacy weights {weights}, in shares of {shares}"
    if column := settings.get("weight_column"):
        source = f"Each user's privacy weight is from the user table's column {column}"
    elif fit := settings.get("weights_from"):
        source = f"Privacy weights follow a survey's Rasch fit ({fit}), and are dealt out at random"
    elif settings.get("group_column"):
        drawn = as_text(settings["weights"])
        source = f"Privacy weights are assumed, not measured: {drawn}, dealt out at random"
    else:
        return f"The population is assumed, not measured: {sizes}."
    if (factor := settings["weight_factor"]) != 1:
        source += f", times {factor:g}"
    column = settings.get("group_column")
    by = f"are from the user table's column {column}" if column else "are by weight"
    return f"{source}. The groups {by}: {'; '.join(scenario.groups)}. They have the mean {sizes}."


def drift(entry: Entry) -> float | None:
    """The share of events disclosed in the averaged epochs, less that in as many before them."""
    window = entry.summaries[0]["averaged_epochs"]
    if min(run.epochs_done for run in entry.runs) < 2 * window:
        return None
    curves = np.array([run.epochs["disclosed_events"][-2 * window :] for run in entry.runs])
    return float(curves[:, window:].mean() - curves[:, :window].mean())


def settled(entry: Entry) -> bool:
    calm = (moved := drift(entry)) is not None and abs(moved) <= UNSETTLED_DRIFT
    decided = entry.is_informed or entry.mean("exploring") <= UNSETTLED_EXPLORATION
    return entry.options == 1 or (calm and decided)


def pareto_front(scenario: Scenario) -> list[Entry]:
    """The entries that none beats in both utility and disclosure, from the least disclosure up."""
    front: list[Entry] = []
    for entry in sorted(scenario.ranked, key=lambda entry: entry.mean("disclosed_events")):
        if not front or entry.mean(scenario.measure) > front[-1].mean(scenario.measure):
            front.append(entry)
    return front
