"""What can go wrong in an epoch. A compiled step cannot raise, so it sets a flag for the host."""

import enum
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.errors import UserError, diverged


class Fault(enum.IntFlag):
    CHOICE = 1
    EVENTS = 2
    OUTCOME = 4
    USES = 8


MESSAGES = {
    Fault.CHOICE: "the policy chose an option that a user may not take. Choose only where "
    "offer.allowed is true. A lever must leave each user an option.",
    Fault.EVENTS: "a lever's perturb added or dropped events. It may only change their items and "
    "the attributes. To hold segments back, override disclose.",
    Fault.OUTCOME: "a lever's settle changed the outcome's utility, choice, share or another "
    "given fact, which the results would not show. Change only its cost, transfer or metrics.",
    Fault.USES: "a lever's set_uses trained on other segments than it served from. This model has "
    "weights for each user, so it serves from what it was trained on. Use another --model.",
}


def flag(fault: Fault, happened: Any) -> jax.Array:
    return jnp.where(happened, jnp.int32(int(fault)), 0)


def differ(first: Any, second: Any) -> Any:
    """bool[]: whether two pytrees of one structure differ anywhere. NaN equals NaN."""
    pairs = zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True)
    equal = [jnp.array_equal(one, other, True) for one, other in pairs if one is not other]
    return ~jnp.stack(equal).all() if equal else False


def check_epochs(first_epoch: int, faults: np.ndarray, values: dict[str, np.ndarray]) -> None:
    """Raises for the first of E epochs that went wrong. `values` ([E, U]) are their measures."""
    finite = {name: np.isfinite(column).all(axis=1) for name, column in values.items()}
    if len(faulty := np.flatnonzero(~np.all([faults == 0, *finite.values()], axis=0))):
        row = faulty[0]
        raise _error(first_epoch + row, faults[row], [n for n in finite if not finite[n][row]])


def _error(epoch: int, faults: int, not_finite: list[str]) -> UserError:
    if faults:
        return UserError(f"In epoch {epoch}, {MESSAGES[next(iter(Fault(int(faults))))]}")
    if {"ndcg", "audit_ndcg"} & set(not_finite):
        return diverged(f"in epoch {epoch}, the recommender")
    return UserError(
        f"In epoch {epoch}, {not_finite[0]} is not finite. "
        "Guard each division and logarithm in your cost, utility, lever or measure."
    )
