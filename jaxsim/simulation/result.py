"""What a finished run gives back, and leaves in its folder."""

import dataclasses
import io
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsim.simulation.experiment import Experiment
from jaxsim.simulation.folder import RunFolder
from jaxsim.simulation.metrics import Row, history_lengths, means, members, per_user
from jaxsim.simulation.step import Run, State

SUMMARY = "summary.json"
USERS = "users.parquet"
PLOT = "plot.png"


@dataclasses.dataclass(frozen=True)
class Result:
    """`epochs` and `users` are tables by column: `pandas.DataFrame` takes either."""

    summary: dict[str, Any]
    epochs: dict[str, np.ndarray] = dataclasses.field(repr=False)
    users: dict[str, np.ndarray] = dataclasses.field(repr=False)


def make_result(
    experiment: Experiment, run: Run, state: State, rows: list[Row], device: str
) -> Result:
    done, window, protocol = len(rows), run.result_epochs, experiment.protocol
    averaged = np.arange(max(0, done - window), done)
    recent = jax.tree.map(lambda leaf: np.asarray(leaf)[averaged % window], state.recent)
    sensitivity = np.asarray(run.sensitivity)
    weights = dict(zip(run.group_names, protocol.settings.weights, strict=True))

    def complete(row: Row, users: np.ndarray | slice) -> Row:
        zero = float(np.mean(sensitivity[users] == 0))
        return (
            dict.fromkeys(("ndcg", "audit_ndcg", "profile_disclosers"))
            | row
            | {"zero_lambda": zero}
        )

    overall, by_group = means(run, recent)
    groups = {
        name: {"users": int(mask.sum()), "weight": weights[name]} | complete(by_group[name], mask)
        for name, mask in members(run).items()
    }
    summary = {
        "mechanism": experiment.identity["mechanism"],
        "model": experiment.identity["model"],
        **complete(overall, slice(None)),
        "groups": groups,
        "options": len(run.menu.options),
        "can_refuse": _can_refuse(run),
        "epochs": done,
        "retrain_every": run.retrain_every,
        "averaged_epochs": len(averaged),
        "seconds": sum(row["seconds"] for row in rows),
        "device": device,
        **protocol.describe(run.recommender),
    }
    users = {
        "user": protocol.histories.user_ids,
        "group": np.array(run.group_names, object)[np.asarray(run.group)],
        "lambda": sensitivity,
        "events": history_lengths(run),
        "choice": recent.choice[-1],
        "greedy": recent.greedy[-1],
        **per_user(run, recent),
    }
    return Result(summary, {name: np.array([row[name] for row in rows]) for name in rows[0]}, users)


def _can_refuse(run: Run) -> bool:
    """Whether every user has an option that discloses nothing."""
    held = np.asarray(run.sizes.events + run.sizes.attributes) > 0
    discloses = held.astype(np.float32) @ np.asarray(run.menu.options, np.float32).T > 0
    return bool((np.asarray(run.menu.valid) & ~discloses).any(axis=1).all())


def stored_summary(path: Path, epochs: int) -> dict[str, Any] | None:
    """The summary in a run folder, if that run finished at these `epochs`."""
    try:
        summary = json.loads((path / SUMMARY).read_bytes())
        return summary if summary["epochs"] == epochs and (path / USERS).exists() else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def save_result(result: Result, folder: RunFolder) -> None:
    import pyarrow.parquet

    from jaxsim.simulation.plot import plot_epochs

    users, plot = io.BytesIO(), io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(result.users), users)
    plot_epochs(result.summary, result.epochs).savefig(plot, format="png", dpi=130)
    folder.write(USERS, users.getvalue())
    folder.write(PLOT, plot.getvalue())
    folder.write_json(SUMMARY, result.summary)
