"""`jaxsim run`"""

import hashlib
import re
from pathlib import Path
from typing import Any

from jaxsim.cli.flags import DEVICE_MEANING, Command
from jaxsim.cli.tables import aligned, wrapped
from jaxsim.compilation_cache import compilation_cache
from jaxsim.config.measures import find_measures, longest_list
from jaxsim.config.settings import GENERAL, Settings
from jaxsim.core.measures import PERCENT, UNSETTLED_EXPLORATION, Measure, Shown, measures_shown
from jaxsim.runner.changes import PERIODS, measures_of_change
from jaxsim.runner.run import run
from jaxsim.runner.wording import headline, is_informed, target_delay, users_kept
from jaxsim.setting import Scope
from jaxsim.setting_types import MEASURES, cast


@compilation_cache()
def _execute(out: str | None = None, **given: Any) -> dict[str, Any]:
    out = out or _default_folder(given)
    return run(out=out, **given).summary | {"out": out}


def _default_folder(given: dict[str, Any]) -> str:
    """The same for the same flags, so that a run resumes even if its user named no folder."""
    same_run = {name for name, one in GENERAL.items() if not (one.identifies or one.recorded)}
    flags = sorted(
        item for item in given.items() if item[0] not in {*same_run, "device", "profile_dir"}
    )
    measures = find_measures(Settings(measure=cast("measure", MEASURES, given.get("measure"))))
    if lists := longest_list(measures):
        flags.append(("list_length", lists))
    mechanism = re.sub(r"\W+", "-", given.get("mechanism", Settings.mechanism))
    return str(Path("runs", f"{mechanism}-{hashlib.sha256(repr(flags).encode()).hexdigest()[:8]}"))


def _cell(measure: Measure, value: float) -> str:
    return f"{100 * value:.1f}" if measure.unit == PERCENT else f"{value:.4g}"


def _legend(shown: list[Measure]) -> str:
    plain = [measure.name for measure in shown if measure.unit != PERCENT]
    units = f"In percent, but for {', '.join(plain)}." if plain else "In percent."
    meanings = (f"{m.short_label or m.name}: {m.meaning.rstrip('.')}" for m in shown if m.meaning)
    return f"{units} {'; '.join(meanings)}."


def _changes(summary: dict[str, Any]) -> list[str]:
    lines = []
    for change in summary["changes"]:
        periods = {label: change[name] for name, label in PERIODS.items()}
        table = [["The {what} in epoch {epoch}".format(**change), *periods]]
        table.append(
            ["Epochs", *("{first_epoch} to {last_epoch}".format(**one) for one in periods.values())]
        )
        for measure in measures_of_change(summary):
            cells = (_cell(measure, one["means"][measure.name]) for one in periods.values())
            table.append([measure.heading, *cells])
        lines += ["", *aligned(table)]
    return [*lines, ""] if lines else []


def _render(summary: dict[str, Any]) -> str:
    shown = [m for m in measures_shown(Shown.PRINTED, summary) if summary.get(m.name) is not None]
    table = [["group", "w", "users", *(measure.short_label or measure.name for measure in shown)]]
    for name, row in [*summary["groups"].items(), ("everyone", summary)]:
        weight = f"{row['weight']:g}" if "weight" in row else ""
        cells = (_cell(measure, row[measure.name]) for measure in shown)
        table.append([name, weight, f"{row['users']:,}", *cells])
    exploring = f"{summary['exploring']:.1%} of these choices were exploration"
    if summary["exploring"] > UNSETTLED_EXPLORATION:
        exploring += ", so users have not settled: a larger --epochs extends the run"
    averaged = "mean of the last {averaged_epochs} of {epochs} epochs".format(**summary)
    heading = f"{headline(summary)}: {averaged}"
    legend = wrapped([_legend(shown)])
    if means := [f"{name} {summary[name]:.4g}" for name in summary["lever_metrics"]]:
        legend.append(f"The levers' means: {', '.join(means)}.")
    footer = "The epochs took {seconds:.0f} s. Device: {device}\nTables and plot.png are in {out}"
    text = [
        heading,
        users_kept(summary),
        "",
        *aligned(table),
        "",
        *legend,
        *_changes(summary),
        *([] if is_informed(summary) else [f"{exploring}."]),
        target_delay(summary),
        *wrapped(summary["notes"]),
    ]
    return "\n".join([*text, footer.format(**summary)])


COMMAND = Command(
    "Simulate one mechanism. The same command resumes it.",
    Scope.RUN,
    _execute,
    _render,
    {
        "out": "The run folder. By default one under runs/, named by the flags.",
        "device": DEVICE_MEANING,
        "profile_dir": "Write a JAX trace of the first epoch into this folder.",
    },
)
