"""Compares mechanisms in pairs, among runs that differ in nothing else but the seed."""

import collections
import dataclasses
import functools
import itertools
from typing import Any

from jaxsim.analysis.differences import BETTER_OFF, WORSE_OFF, difference
from jaxsim.analysis.intervals import Interval
from jaxsim.analysis.reports.entry import Entry, level_for
from jaxsim.analysis.reports.regroup import MENU
from jaxsim.analysis.reports.variant import Variant, judged
from jaxsim.analysis.study import (
    BEHAVIOUR_LABEL,
    Differences,
    StoredRun,
    Study,
    are_alike,
    measure_source,
)
from jaxsim.errors import UserError
from jaxsim.runner.populations import has_stalled, mean_weight
from jaxsim.setting_types import as_text, suggest

DEFAULT_BASELINE = "all_or_nothing"


@dataclasses.dataclass(frozen=True)
class Scenario:
    labels: dict[str, Any]
    runs: list[StoredRun]  # finished or not
    ranked: list[Entry]  # best first
    reference: Entry | None
    baseline: Entry | None
    measure: str
    variants: list[Variant] = dataclasses.field(default_factory=list)  # its robustness table

    @property
    def name(self) -> str:
        return ", ".join(f"{name}={as_text(value)}" for name, value in self.labels.items())

    @property
    def compared(self) -> str:
        return "Setting" if MENU in self.labels else "Mechanism"

    @property
    def entries(self) -> list[Entry]:
        return self.ranked + ([self.reference] if self.reference else [])

    def entry(self, name: str | None) -> Entry | None:
        return next((entry for entry in self.entries if entry.name == name), None)

    @property
    def counted(self) -> list[StoredRun]:
        """The runs that are in its means."""
        return [run for entry in self.entries for run in entry.runs]

    @property
    def drawn(self) -> list[StoredRun]:
        """The runs in its curves: those counted, and all of a mechanism that has none counted."""
        names, counted = {entry.name for entry in self.entries}, set(map(id, self.counted))
        return [r for r in self.runs if id(r) in counted or r.labels["mechanism"] not in names]

    @property
    def seeds(self) -> list[int]:
        return [run.labels["seed"] for entry in self.entries[:1] for run in entry.runs]

    @functools.cached_property
    def groups(self) -> dict[str, dict[str, Any]]:
        """Each group that some run has: its mean weight, and its mean number of users."""
        summaries = [summary for entry in self.entries for summary in entry.summaries]
        groups = {}
        for name in sorted({name for summary in summaries for name in summary.get("groups", ())}):
            rows = [row for entry in self.entries for row in entry.rows(name)]
            users = sum(row["users"] for row in rows) / len(summaries)
            groups[name] = {"weight": mean_weight([row["weight"] for row in rows]), "users": users}
        return groups

    @property
    def best_net_of_payments(self) -> Entry | None:
        """None where nobody pays. Of two that net the same, the one that pays less is better."""
        if not any(entry.payments() for entry in self.ranked):
            return None
        return max(self.ranked, key=lambda entry: (entry.net_of_payments(), -entry.payments()))

    def gain(self, entry: Entry, measure: str, group: str | None = None) -> Interval | None:
        """The entry's gain over the baseline. None if they cannot be compared on this measure."""
        base = self.baseline
        if base is None or base is entry or not base.has(measure):
            return None
        if not (entry.rows(group) and base.rows(group)):
            return None
        sources = (measure_source(one.summaries[0], measure) for one in (entry, base))
        return entry.minus(base, measure, group) if len(set(sources)) == 1 else None

    def worse_off(self, entry: Entry, group: str | None = None) -> float | None:
        """The share of users whose welfare is below the baseline's. Older archives lack it."""
        return self._share(entry, WORSE_OFF, group)

    def better_off(self, entry: Entry, group: str | None = None) -> float | None:
        return self._share(entry, BETTER_OFF, group)

    def _share(self, entry: Entry, of: str, group: str | None) -> float | None:
        if self.baseline is None or self.baseline is entry:
            return None
        found = difference(entry.runs, self.baseline.runs, of, group, entry.kept)
        return found.mean if found else None

    @property
    def lambda_is_sound(self) -> bool:
        """Older runs do not say. Each user's own gain set their λ, which counts as sound."""
        return all(one.get("lambda_is_sound", True) for e in self.entries for one in e.summaries)

    @property
    def has_stalled(self) -> bool:
        """Whether nobody disclosed under any mechanism, so that all of them give the same."""
        summaries = [summary for entry in self.ranked for summary in entry.summaries]
        return bool(summaries) and all(map(has_stalled, summaries))

    @functools.cached_property
    def leads(self) -> list[tuple[Entry, Interval]]:
        """The best entry's lead over each other one, in intervals widened by Bonferroni's rule."""
        level = level_for(len(self.ranked) - 1)
        return [(e, self.ranked[0].minus(e, self.measure, level=level)) for e in self.ranked[1:]]

    @functools.cached_property
    def lacks_intervals(self) -> bool:
        """Whether some archived runs are compared with runs that they were not archived with."""
        first = self.ranked[0]
        return any(
            difference(first.runs, other.runs, self.measure, None, first.kept) is None
            for other in self.ranked[1:]
        )

    @property
    def contenders(self) -> list[Entry]:
        """The entries that may be the best: the first, and those that it does not clearly lead."""
        return self.ranked[:1] + [entry for entry, lead in self.leads if not lead.low > 0]

    @property
    def clear_leader(self) -> Entry | None:
        """The entry that wins this comparison, whatever its variants show."""
        is_clear = self.lambda_is_sound and len(self.ranked) > len(self.contenders) == 1
        return self.ranked[0] if is_clear else None

    @functools.cached_property
    def upsets(self) -> list[Variant]:
        """The variants in which another mechanism clearly beats the best of this comparison."""
        return [v for first in self.ranked[:1] for v in self.variants if v.beating(first.name)]

    @property
    def winner(self) -> Entry | None:
        """The clear leader, once it has survived the whole robustness table."""
        is_open = self.upsets or any(variant.is_awaited for variant in self.variants)
        return None if is_open else self.clear_leader


def scenarios(study: Study, baseline: str | None = None) -> list[Scenario]:
    names = list(dict.fromkeys(run.labels["mechanism"] for run in study.members))
    check_baseline(baseline, names)
    by_context = collections.defaultdict(list)
    for run in study.members:
        by_context[repr(_context(run))].append(run)
    found, has_unlike_versions = [], not are_alike(study.members)
    for runs in itertools.chain.from_iterable(map(_by_behaviour, by_context.values())):
        labels = _context(runs[0])
        if has_unlike_versions:
            versions = sorted({run.behaviour for run in runs})
            labels[BEHAVIOUR_LABEL] = versions[0] if len(versions) == 1 else as_text(versions)
        parts = _by_shared_seeds(runs)
        for part in parts:
            seeds = {"seeds": as_text(_paired_seeds(part)[1])} if len(parts) > 1 else {}
            scenario = _scenario(labels | seeds, part, baseline, study.differences)
            found.append(dataclasses.replace(scenario, variants=_variants(study, part, baseline)))
    return found


def _variants(study: Study, runs: list[StoredRun], baseline: str | None) -> list[Variant]:
    """The variants of the scenario with these runs. A rerun has the labels of its run."""
    ours, variants = {tuple(run.labels.items()) for run in runs}, []
    for name, reruns in study.reruns.items():
        members = [run for run in reruns.members if tuple(run.labels.items()) in ours]
        skipped = [(labels, why) for labels, why in reruns.skipped if tuple(labels.items()) in ours]
        if members or skipped:
            comparison = _scenario(_context(runs[0]), members, baseline, study.differences)
            variants.append(judged(name, comparison, skipped))
    return variants


def check_baseline(baseline: str | None, names: list[str]) -> None:
    if baseline is not None and baseline not in names:
        raise UserError(
            f"There is no run of --baseline={baseline}.{suggest(baseline, names)} "
            f"Pick one of {', '.join(dict.fromkeys(names))}."
        )


def _context(run: StoredRun) -> dict[str, Any]:
    return run.labels_but("mechanism", "seed", BEHAVIOUR_LABEL)


def _by_behaviour(runs: list[StoredRun]) -> list[list[StoredRun]]:
    if are_alike(runs):
        return [runs]
    versions = sorted({run.behaviour for run in runs})
    return [[run for run in runs if run.behaviour == version] for version in versions]


def _by_shared_seeds(runs: list[StoredRun]) -> list[list[StoredRun]]:
    """Mechanisms that were run only with other seeds cannot be paired, and so stand apart."""
    seeds = _paired_seeds(runs)[1]
    with_these_seeds = {run.labels["mechanism"] for run in runs if run.labels["seed"] in seeds}
    apart = {run.labels["mechanism"] for run in runs if run.summary} - with_these_seeds
    if not apart:
        return [runs]
    rest = [run for run in runs if run.labels["mechanism"] in apart]
    return [[run for run in runs if run.labels["mechanism"] not in apart], *_by_shared_seeds(rest)]


def _paired_seeds(runs: list[StoredRun]) -> tuple[list[str], list[int]]:
    """The mechanisms of the most complete seed, and the seeds that all of them have finished."""
    by_seed: dict[int, dict[str, None]] = collections.defaultdict(dict)
    for name, seed in (run.place for run in runs if run.summary):
        by_seed[seed][name] = None
    names = max(by_seed.values(), key=len, default={}).keys()
    return list(names), [seed for seed in sorted(by_seed) if by_seed[seed].keys() >= names]


def _scenario(
    labels: dict[str, Any], runs: list[StoredRun], baseline: str | None, kept: Differences
) -> Scenario:
    names, seeds = _paired_seeds(runs)
    finished = {run.place: run for run in reversed(runs) if run.summary}  # Of two, the first stays.
    entries = [Entry(name, [finished[name, seed] for seed in seeds], kept) for name in names]
    measure = "audit_ndcg" if all(entry.has("audit_ndcg") for entry in entries) else "ndcg"
    choices = [entry for entry in entries if not entry.is_reference]
    named = [entry for entry in entries if entry.name == (baseline or DEFAULT_BASELINE)]
    return Scenario(
        labels=labels,
        runs=runs,
        ranked=sorted(choices, key=lambda entry: -entry.mean(measure)),
        reference=next((entry for entry in entries if entry.is_reference), None),
        baseline=next(iter(named + choices), None),
        measure=measure,
    )
