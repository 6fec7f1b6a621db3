"""Labels that tell unlike runs apart: runs with equal labels may differ only in their seed."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jaxsim.analysis.study import BEHAVIOUR_LABEL, Reruns, StoredRun, are_alike
from jaxsim.config.declarations import declaration
from jaxsim.config.settings import CUT_BY, GENERAL
from jaxsim.runner.sameness import DERIVED, if_absent
from jaxsim.runner.sweeps.grid import ALWAYS_LABELLED
from jaxsim.setting import Scope
from jaxsim.setting_types import as_text

# Release 0.1.0 knew a plug-in by `FLAG_source`, and later ones know it by `FLAG_digest`.
PLUG_IN_HASHES = ("_source", "_digest")
SHORT_HASH = 6
SHARE_DIGITS = 3
# The settings that a menu follows from. With others of these, one mechanism gives another menu.
MENU_INPUTS = ("data", *CUT_BY, "profile_split")
COMPONENT_OF = {Scope.MODEL: "model", Scope.POLICY: "policy"}

Runs = list[StoredRun]


def is_hash(name: str) -> bool:
    return name in DERIVED or name.endswith(PLUG_IN_HASHES)


def label_loose_runs(runs: Sequence[StoredRun]) -> Runs:
    """Labels runs that no sweep has named, by the settings in which they differ."""
    runs = [_with(run, {name: run.settings[name] for name in ALWAYS_LABELLED}) for run in runs]
    for name in _differing_settings(runs):
        labels = _as_labels(name, [value_in_force(run, name) for run in runs])
        runs = [_with(run, {name: label}) for run, label in zip(runs, labels, strict=True)]
    runs = _mark_contents(runs, lambda run: None)
    # Menus have different lengths by default, so only one setting at two lengths needs a label.
    finished = [run for run in runs if run.summary]
    if _varies(finished, _length, lambda run: run.labels_but("seed")):
        runs = [_with(run, {"epochs": _length(run)}) for run in runs]
    return _with_behaviour(runs)


def label_swept_runs(runs: Sequence[StoredRun]) -> Runs:
    """Adds to a sweep's labels where one of them stands for two things, as after an edit."""
    return _with_behaviour(_mark_contents(runs, lambda run: run.labels_but("mechanism", "seed")))


def relabelled(reruns: dict[str, Reruns], before: Runs, after: Runs) -> dict[str, Reruns]:
    """Gives reruns the labels that the sweep's runs have `after`, in place of those `before`."""
    labels = {repr(old.labels): new.labels for old, new in zip(before, after, strict=True)}

    def new(old: dict[str, Any]) -> dict[str, Any]:
        return labels.get(repr(old), old)

    return {
        variant: Reruns(
            [dataclasses.replace(run, labels=new(run.labels)) for run in one.members],
            [(new(old), reason) for old, reason in one.skipped],
        )
        for variant, one in reruns.items()
    }


def _differing_settings(runs: Runs) -> list[str]:
    """Even one that only varies along with another, which could else be compared as the cause."""
    names = dict.fromkeys(name for run in runs for name in run.settings)
    differing = [
        name
        for name in names
        if name not in ALWAYS_LABELLED and (name == "data" or not is_hash(name))
        if len({repr(run.settings.get(name)) for run in runs}) > 1
    ]

    def needs_label(name: str) -> bool:
        causes = _follows_from(name, differing)
        return _varies(
            runs, lambda run: value_in_force(run, name), lambda run: _values(run, causes)
        )

    return list(filter(needs_label, differing))


def _follows_from(name: str, differing: list[str]) -> list[str]:
    """The settings that explain a difference in `name`. Two models have other fields, say."""
    if name == "data":
        return [one for one in differing if one in GENERAL and GENERAL[one].scope == Scope.LOG]
    declared = declaration(name)
    return [COMPONENT_OF[declared.scope]] if declared and declared.scope in COMPONENT_OF else []


def _mark_contents(given: Sequence[StoredRun], scenario_of: Callable[[StoredRun], Any]) -> Runs:
    """Puts a hash after a name that stands for different plug-ins, menus or programs."""
    runs = list(given)
    hashes = (name for run in runs for name in run.settings if name.endswith(PLUG_IN_HASHES))
    for flag in dict.fromkeys(name.rpartition("_")[0] for name in hashes):
        entries = [flag + suffix for suffix in PLUG_IN_HASHES]
        runs = _marked(runs, flag, entries, scenario_of)
    runs = _marked(runs, "mechanism", ["menu"], lambda run: _values(run, MENU_INPUTS))

    # Programs differ with almost every setting, so they tell apart only the seeds of one setting.
    def setting_of(run: StoredRun) -> Any:
        return _values(run, sorted(run.settings.keys() - {"seed", "programs"}))

    return _marked(runs, "mechanism", ["programs"], setting_of)


def _marked(runs: Runs, flag: str, entries: list[str], kin: Callable[[StoredRun], Any]) -> Runs:
    """Marks the name of `flag` where runs of one name and `kin` differ in the hash `entries`."""
    names = [run.labels.get(flag, run.settings.get(flag)) for run in runs]
    namesakes: dict[str, dict[int, str]] = collections.defaultdict(dict)
    for at, run in enumerate(runs):
        if found := next(filter(None, map(run.settings.get, entries)), None):
            namesakes[repr((names[at], kin(run)))][at] = found
    mixed = [hashes for hashes in namesakes.values() if len(set(hashes.values())) > 1]
    for hashes in mixed:
        for at, short in zip(hashes, _shortened(list(hashes.values())), strict=True):
            names[at] = f"{names[at]} ({short})"
    if not mixed:
        return runs
    return [_with(run, {flag: name}) for run, name in zip(runs, names, strict=True)]


def _with_behaviour(runs: Runs) -> Runs:
    if are_alike(runs):
        return runs
    return [_with(run, {BEHAVIOUR_LABEL: run.behaviour}) for run in runs]


def _as_labels(name: str, values: list[Any]) -> list[Any]:
    if is_hash(name):
        return _shortened(values)
    if name == "shares":
        return _briefest(values, _rounded_shares, SHARE_DIGITS)
    return [as_text(value) if isinstance(value, list) else value for value in values]


def _rounded_shares(shares: list[float] | None, digits: int) -> str:
    """A population with measured weights has none."""
    return as_text(shares and [round(share, digits) for share in shares])


def _shortened(hashes: list[str]) -> list[str]:
    """Several levers have a hash each, with + between."""
    return _briefest(hashes, lambda v, n: "+".join(one[:n] for one in v.split("+")), SHORT_HASH)


def _briefest(values: list[Any], cut: Callable[[Any, int], str], digits: int) -> list[str]:
    """The values, cut to these digits or as many more as keep different ones different."""
    while len({cut(value, digits) for value in values}) < len(set(map(as_text, values))):
        digits += 1
    return [cut(value, digits) for value in values]


def _varies(runs: Runs, value: Callable[[StoredRun], Any], kin: Callable[[StoredRun], Any]) -> bool:
    """Whether some runs of the same `kin` differ in their `value`."""
    return len({repr((kin(run), value(run))) for run in runs}) > len({repr(kin(r)) for r in runs})


def value_in_force(run: StoredRun, name: str) -> Any:
    """A setting's value in a run, which may be from before there was such a setting."""
    return run.settings[name] if name in run.settings else if_absent(name)


def _values(run: StoredRun, names: Iterable[str]) -> list[Any]:
    return [value_in_force(run, name) for name in names]


def _length(run: StoredRun) -> int:
    return run.summary["epochs"] if run.summary else run.epochs_done


def _with(run: StoredRun, labels: dict[str, Any]) -> StoredRun:
    return dataclasses.replace(run, labels=run.labels | labels)
