"""The headline: what to pick, or else what does hold and why nothing can be picked."""

from collections.abc import Iterable, Sequence

from jaxsim.analysis.reports import finer_menus
from jaxsim.analysis.reports.comparison import Scenario
from jaxsim.analysis.reports.entry import Entry
from jaxsim.analysis.reports.phrases import listed
from jaxsim.analysis.reports.variant import State
from jaxsim.analysis.study import Study
from jaxsim.core.measures import BUILT_IN
from jaxsim.runner.wording import counted

NO_INTERVALS = (
    "The archive has no intervals for these runs together, and they need each user's results. "
    "For a verdict, run without --archive."
)
NO_DISCLOSURE = "No winner can be named: nobody began to disclose."
NO_SOUND_LAMBDA = "No winner can be named: the model is not clearly better than the cold start."


def headline(study: Study, found: Sequence[Scenario]) -> str:
    unfinished = any(run.summary is None for run in study.members)
    compared = [scenario for scenario in found if len(scenario.ranked) > 1]
    text = verdict(found[0]) if len(found) == 1 else _overall(compared)
    return f"So far: {text}" if unfinished and compared else text


def verdict(scenario: Scenario) -> str:
    if not scenario.entries:
        return "No run has finished yet."
    if len(scenario.ranked) < 2:
        only, phrase = scenario.entries[0], BUILT_IN[scenario.measure].phrase
        return (
            f"{only.name} gives {only.mean(scenario.measure):.1%} {phrase}, "
            f"with {only.mean('disclosed_events'):.1%} of events disclosed."
        )
    if not scenario.lambda_is_sound:
        return NO_SOUND_LAMBDA
    if scenario.has_stalled:
        return NO_DISCLOSURE
    if scenario.lacks_intervals:
        return NO_INTERVALS
    holds = finer_menus.claim(scenario)
    if scenario.winner:
        return _joined(f"{_choice([scenario])}.", holds)
    return _joined(holds, _why_no_pick(scenario))


def _why_no_pick(scenario: Scenario) -> str:
    if (leader := scenario.clear_leader) is None:
        return f"The data cannot tell {listed(map(_named, scenario.contenders))} apart."
    if upsets := scenario.upsets:
        first, more = upsets[0], len(upsets) - 1
        others = f", and it loses in {counted(more, 'more variant')}" if more else ""
        rival = first.beating(leader.name)[0]
        return f"{_named(leader)} leads, but {rival} beats it {first.condition}{others}."
    failed = any(variant.state is State.FAILED for variant in scenario.variants)
    state = "has failed runs" if failed else "is unfinished"
    return f"{_named(leader)} leads, but there is no pick yet: the robustness table {state}."


def _choice(won: Sequence[Scenario]) -> str:
    """Names the one winner of these scenarios. A lever has a price, so NDCG cannot pick it."""
    winners = [scenario.ranked[0] for scenario in won]
    if won[0].compared != "Mechanism":
        phrases = dict.fromkeys(BUILT_IN[scenario.measure].phrase for scenario in won)
        return f"The {' or '.join(phrases)} is highest with {winners[0].name}"
    if winners[0].is_placebo:
        return f"{winners[0].name} is best, but is a placebo and no design for a product"
    forced = any(winner.coercive for winner in winners)
    return f"Pick {winners[0].name}" + (", if users may be forced" if forced else "")


def _overall(compared: Sequence[Scenario]) -> str:
    if not compared:
        return "No scenario has results for two mechanisms to compare."
    if not any(scenario.lambda_is_sound for scenario in compared):
        return NO_SOUND_LAMBDA
    if any(scenario.lacks_intervals for scenario in compared):
        return NO_INTERVALS
    holds = finer_menus.claim_for_all(compared)
    winners = [scenario.winner for scenario in compared if scenario.winner]
    if len(winners) == len(compared) and len(_names(winners)) == 1:
        where = counted(len(compared), "scenario")
        return _joined(f"{_choice(compared)}: it wins in all of {where}.", holds)
    return _joined(holds, _no_one_winner(compared, winners), _held_back(compared))


def _no_one_winner(compared: Sequence[Scenario], winners: list[Entry]) -> str:
    where = counted(len(compared), "scenario")
    if not winners:
        return f"The data name no best mechanism in any of {where}."
    if len(names := dict.fromkeys(map(_named, winners))) > 1:
        return f"The winner changes with the scenario: {listed(names)} each win."
    name = winners[0].name
    beaten = any(
        name in _names(s.ranked) - _names(s.contenders) or any(v.beating(name) for v in s.variants)
        for s in compared
        if s.lambda_is_sound
    )
    rest = "It is beaten in another" if beaten else "In the rest the data cannot say"
    return f"{_named(winners[0])} wins in {len(winners)} of {where}. {rest}."


def _held_back(compared: Sequence[Scenario]) -> str | None:
    """Why scenarios with a clear leader have no winner."""
    led = [scenario for scenario in compared if scenario.clear_leader and not scenario.winner]
    if conditions := dict.fromkeys(variant.condition for one in led for variant in one.upsets):
        return f"A leader is overturned {listed(conditions)}."
    return "The robustness table is not complete." if led else None


def _named(entry: Entry) -> str:
    return f"{entry.name} (a placebo)" if entry.is_placebo else entry.name


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def _names(entries: Iterable[Entry]) -> set[str]:
    return {entry.name for entry in entries}
