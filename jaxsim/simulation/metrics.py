"""Means over users, for one epoch or several. They are taken on the host, in 64 bits."""

from typing import Any

import jax
import numpy as np

from jaxsim.errors import DivergenceError, UserError
from jaxsim.simulation.step import Outcome, Run, UserResults

Row = dict[str, Any]

# A run of the default length ends with about 2% of its choices exploring.
UNSETTLED_EXPLORATION = 0.04


def check_finite(utility: np.ndarray, model: str) -> None:
    if np.isnan(utility).any():
        raise DivergenceError(
            f"Training diverged: {model} gave NaN scores. Use a lower --learning_rate."
        )


def ndcg_columns(utility: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("ndcg", "audit_ndcg"), np.moveaxis(utility, -1, 0), strict=False))


def per_user(run: Run, results: UserResults) -> dict[str, np.ndarray]:
    """float64[U] by name: each user's means over the epochs that `results` ([E, U]) holds."""
    disclosed = np.asarray(results.disclosed)
    columns = {
        **ndcg_columns(np.asarray(results.utility)),
        "disclosed": disclosed / history_lengths(run),
        "disclosers": disclosed > 0,
        "reward": np.asarray(results.reward),
        "exploring": np.asarray(results.choice) != np.asarray(results.greedy),
    }
    if run.menu.attribute_segment is not None:
        attributes = np.asarray(run.menu.options)[:, np.asarray(run.menu.attribute_segment)]
        columns["profile_disclosers"] = attributes[np.asarray(results.choice)].any(axis=-1)
    return {name: column.mean(axis=0, dtype=float) for name, column in columns.items()}


def history_lengths(run: Run) -> np.ndarray:
    return np.asarray(run.sizes.events).sum(axis=1)


def members(run: Run) -> dict[str, np.ndarray]:
    """bool[U] for each group that has anyone in it."""
    masks = {name: np.asarray(run.group) == index for index, name in enumerate(run.group_names)}
    return {name: mask for name, mask in masks.items() if mask.any()}


def means(run: Run, results: UserResults) -> tuple[Row, dict[str, Row]]:
    """The means over everyone, and over each group."""
    columns, lengths = per_user(run, results), history_lengths(run)

    def over(users: np.ndarray | slice) -> Row:
        row = {name: float(column[users].mean()) for name, column in columns.items()}
        share_of_events = np.average(columns["disclosed"][users], weights=lengths[users])
        return row | {"disclosed_events": float(share_of_events)}

    return over(slice(None)), {name: over(mask) for name, mask in members(run).items()}


def epoch_row(run: Run, epoch: int, outcome: Outcome, seconds: float) -> Row:
    """A line of `epochs.csv`. An epoch that went wrong raises instead."""
    if not outcome.legal:
        raise UserError(
            f"In epoch {epoch}, the policy chose an option that a user may not take. "
            "Choose only where offer.allowed is true."
        )
    check_finite(np.asarray(outcome.users.utility), f"in epoch {epoch}, the recommender")
    overall, groups = means(run, jax.tree.map(lambda leaf: leaf[None], outcome.users))
    row = {"epoch": epoch, "passes": int(outcome.passes), "seconds": seconds} | overall
    return row | {f"{name}_{key}": value for name in groups for key, value in groups[name].items()}


def users_kept(summary: Row) -> str:
    kept, read = summary["users"], summary["users_read"]
    return f"Users kept: {kept:,} of the log's {read:,} ({kept / read:.0%})."


def headline(summary: Row) -> str:
    """What a result is of."""
    every = summary["retrain_every"]
    cycle = "every epoch" if every == 1 else f"every {every} epochs"
    return "{mechanism} with {model} retrained {cycle}, seed {seed}".format(cycle=cycle, **summary)
