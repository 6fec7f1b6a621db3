"""The command that repeats a study with this release, whose defaults may differ from the runs'."""

import shlex
from typing import Any

from jaxsim.analysis.labels import is_hash, value_in_force
from jaxsim.analysis.paper.studies import STUDIES
from jaxsim.analysis.study import StoredRun, Study
from jaxsim.config.declarations import declaration, reads_private_columns
from jaxsim.config.settings import GENERAL, PRESETS
from jaxsim.data import prepared
from jaxsim.setting import Scope
from jaxsim.setting_types import COMPONENT, as_text

# Their defaults changed when the first of them became a setting, which older runs therefore lack.
CHANGED_DEFAULTS = ("reward_items", "audit_items", "privacy_scale")
PLACEHOLDERS = ("YOUR_LOG", "MODULE:")  # They stand for what only Python can give.


def command_to_repeat(study: Study, **of_report: str | None) -> str:
    """The study's command, with flags for the defaults that have changed since it was stored.

    Args:
        of_report: the report's own flags, which `jaxsim sweep` takes too.
    """
    if not study.command.startswith(("jaxsim sweep ", "jaxsim reproduce ")):
        return study.command
    words = shlex.split(study.command)
    given = {word[2:].partition("=")[0]: word.partition("=")[2] for word in words if "=" in word}
    is_old = any(run.header and CHANGED_DEFAULTS[0] not in run.settings for run in study.members)
    flags = _old_defaults(study, words, given.get("preset")) if is_old else {}
    for run in study.members:
        flags |= _old_noise(run)
    flags |= of_report if words[1] == "sweep" else {}
    missing = {name: value for name, value in flags.items() if name not in given}
    added = [f"--{name}={as_text(value)}" for name, value in missing.items() if value is not None]
    return shlex.join([*words, *added])


def _old_defaults(study: Study, words: list[str], preset: str | None) -> dict[str, Any]:
    paper_study = STUDIES.get(words[2]) if words[1] == "reproduce" else None
    is_of_paper = paper_study is not None and not paper_study.is_audit
    today = {name: GENERAL[name].default for name in CHANGED_DEFAULTS}
    today |= PRESETS.get(preset or ("paper" if is_of_paper else ""), {})
    run = next(run for run in study.members if run.header)
    then = {name: value_in_force(run, name) for name in CHANGED_DEFAULTS}
    flags = {name: value for name, value in then.items() if value != today[name]}
    if not study.reruns and not is_of_paper:
        flags["robustness"] = False
    menus = paper_study.grid.get("mechanism", []) if paper_study else []
    ran = {run.settings.get("mechanism", run.labels["mechanism"]) for run in study.members}
    if not ran.issuperset(menus):  # The study has gained menus since.
        flags["only"] = ",".join(menu for menu in menus if menu in ran)
    return flags


def _old_noise(run: StoredRun) -> dict[str, str]:
    """Until it had a flag, noise reached the lists too."""
    is_old = run.settings.get("privacy_epsilon") is not None and "noise_reaches" not in run.settings
    return {"noise_reaches": "both"} if is_old else {}


def run_command(run: StoredRun) -> str:
    """The command that repeats a run. It leaves out the settings that have today's defaults."""
    header = run.header or {}
    given = {name: value for name, value in run.settings.items() if not is_hash(name)}
    given |= {name: value_in_force(run, name) for name in CHANGED_DEFAULTS} | _old_noise(run)
    given |= {n: header.get(n) for n, one in GENERAL.items() if one.recorded and n != "preset"}
    given |= {"epochs": run.epochs_done or None}
    if run.summary and run.summary.get("regret") is None:
        given["regret"] = False
    if len(set(given["shares"] or ())) == 1:
        del given["shares"]
    if not (given.get("profiles") or reads_private_columns(given)):
        del given["user_table"]  # It served only `--infer`, and alone it would imply profiles.
    # A prepared log brings its own settings, and refuses any others but these.
    is_prepared = header["source"] and prepared.read_header(header["source"])
    still_open = ("max_users", "weight_column", "group_column")
    flags = [f"--data={header['source'] or 'YOUR_LOG'}"]
    for name, value in given.items():
        declared = declaration(name) if value is not None else None
        if not declared or as_text(value) == as_text(declared.default):
            continue
        if not (is_prepared and declared.scope == Scope.LOG and name not in still_open):
            text = _importable(name, value) if declared.type is COMPONENT else as_text(value)
            flags.append(f"--{name}={text}")
    return shlex.join(["jaxsim", "run", *flags])


def _importable(flag: str, names: str) -> str:
    """A component that Python gave as an object is stored by its bare name."""
    from jaxsim.config.registry import BUILT_IN  # Reading a sweep needs this module, and no JAX.

    if ":" in names or names in BUILT_IN.get(flag, ()):
        return names
    return "+".join(f"MODULE:{name}" for name in names.split("+"))
