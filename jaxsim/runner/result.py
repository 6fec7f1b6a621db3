"""What a finished run gives back, and leaves in its folder."""

import dataclasses
import io
from typing import Any

import numpy as np

from jaxsim.config.experiment import Experiment
from jaxsim.core.meter import on_host
from jaxsim.core.params import Params
from jaxsim.core.records import UserRecord
from jaxsim.pages.drawing import warning_on_failure
from jaxsim.pages.pictures import png
from jaxsim.runner.changes import before_and_after
from jaxsim.runner.epoch_table import EpochTable, length
from jaxsim.runner.folder import PLOT, SUMMARY, USERS, RunFolder
from jaxsim.runner.lever_notes import lever_notes
from jaxsim.runner.plot import plot_epochs
from jaxsim.runner.populations import STALLED, has_stalled, mean_weight
from jaxsim.users.population import is_clearly_positive

# Every summary has these, with None where the run has no such measure.
ALWAYS_PRESENT = ("ndcg", "audit_ndcg", "profile_disclosers", "regret")


@dataclasses.dataclass(frozen=True)
class Result:
    """A finished run. `epochs` and `users` are tables by column, which `pandas.DataFrame` takes."""

    summary: dict[str, Any]  # what `jaxsim run --json` prints
    epochs: dict[str, np.ndarray] = dataclasses.field(repr=False)  # as in `epochs.csv`
    users: dict[str, np.ndarray] = dataclasses.field(repr=False)  # as in `users.parquet`


def make_result(
    experiment: Experiment,
    params: Params,
    recent: UserRecord,
    epochs: EpochTable,
    device: str,
    regret: np.ndarray | None,
) -> Result:
    """The means over the `recent` epochs, by user, by group and overall."""
    done, averaged, meter = length(epochs), len(recent.choice), experiment.meter(params)
    values = meter.by_epoch_and_user(params, done - averaged, recent)
    by_user = {name: column.mean(axis=0) for name, column in values.items()}
    by_user |= {} if regret is None else {"regret": regret}
    params = on_host(params)
    overall, by_group = meter.means(params, by_user | {"zero_lambda": params.privacy_lambda == 0})

    def plain(means: dict[str, Any]) -> dict[str, float | None]:
        return dict.fromkeys(ALWAYS_PRESENT) | {name: float(mean) for name, mean in means.items()}

    groups = {
        name: {"users": int(np.sum(params.group == number))}
        | {"weight": _weight(experiment, params, number)}
        | plain(by_group[name])
        for name, number in meter.groups
    }
    summary = {
        "mechanism": experiment.identity["mechanism"],
        "model": experiment.identity["model"],
        "policy": experiment.identity["policy"],
        **plain(overall),
        "groups": groups,
        "lever_metrics": list(recent.metrics),
        "custom_measures": experiment.described_measures,
        "options": len(params.menu.options),
        "option_names": list(experiment.option_names),
        "can_refuse": _can_refuse(params),
        "epochs": done,
        "changes": before_and_after(experiment.changes, epochs, params.result_epochs),
        "retrain_every": params.retrain_every,
        "averaged_epochs": averaged,
        "seconds": float(epochs["seconds"].sum()),
        "device": device,
        **experiment.holdout.describe(params.recommender),
    }
    summary |= _about_lambda(experiment, np.asarray(params.gain, float), summary["notes"])
    del by_user["disclosed_events"]  # It differs from `disclosed` only in its means.
    users = {
        "user": experiment.holdout.histories.user_ids,
        "group": np.array(experiment.group_names, object)[params.group],
        "lambda": params.privacy_lambda,
        "events": params.sizes.events.sum(axis=1),
        "choice": recent.choice[-1],
        "greedy": recent.greedy[-1],
        **by_user,
    }
    settings = experiment.holdout.settings
    if settings.has_measured_weights or settings.group_column:  # Else a group tells its users' w.
        users["weight"] = experiment.people.weight
    if settings.group_column and not settings.has_measured_weights:
        summary["notes"].append(
            "--weights are dealt out at random, whatever a user's group, and a group's w is its "
            "mean. --weight_column gives each user their own."
        )
    summary["notes"] += lever_notes(experiment.identity, summary)
    if has_stalled(summary):
        summary["notes"].append(f"{STALLED} Users of the default --policy explore.")
    return Result(summary, epochs, users)


def save_result(result: Result, folder: RunFolder, plot: bool) -> None:
    """The plot goes last, so that nothing in drawing can lose the results."""
    import pyarrow.parquet

    users = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(result.users), users)
    (folder.path / PLOT).unlink(missing_ok=True)  # An earlier plot shows fewer epochs.
    folder.write(USERS, users.getvalue())
    folder.write_json(SUMMARY, result.summary)
    if plot:
        with warning_on_failure():
            folder.write(PLOT, png(plot_epochs(result.summary, result.epochs)))


def _about_lambda(experiment: Experiment, gain: np.ndarray, notes: list[str]) -> dict[str, Any]:
    """`lambda_is_sound` is False if a common λ rests on a gain that may be none."""
    scale = experiment.holdout.settings.privacy_scale
    sound = scale == "own" or is_clearly_positive(gain)
    warning = (
        f"Disclosing gains users {100 * gain.mean():z.1f} points on average under "
        f"{experiment.identity['calibration_model']}, which is not clearly above 0: on this log it "
        "is no better than the cold start. Lambda follows from that gain, so these results say "
        "little about any mechanism. Try another --calibration_model, or more data."
    )
    return {
        "privacy_scale": scale,
        "mean_gain": float(gain.mean()),
        "lambda_is_sound": sound,
        "notes": notes if sound else [*notes, warning],
    }


def _weight(experiment: Experiment, params: Params, group: int) -> float:
    """The group's mean w. For a population of the user's, the w that gives the same mean λ."""
    members = params.group == group
    if experiment.people.weight is not None:
        return mean_weight(experiment.people.weight[members])
    gain = np.maximum(np.asarray(params.gain)[members], 0).sum()
    return float(f"{params.privacy_lambda[members].sum() / gain:.3g}") if gain else 0.0


def _can_refuse(params: Params) -> bool:
    """Whether every user has an option that discloses nothing."""
    held = np.asarray(params.sizes.events + params.sizes.attributes) > 0
    discloses = held.astype(np.float32) @ np.asarray(params.menu.options, np.float32).T > 0
    return bool((np.asarray(params.menu.valid) & ~discloses).any(axis=1).all())
