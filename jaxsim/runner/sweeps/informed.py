"""A run's settings for informed users, who are quicker to simulate than bandits."""

from typing import Any

from jaxsim.config.declarations import check_settings, declarations
from jaxsim.config.experiment import INFORMED_RETRAININGS
from jaxsim.setting import Scope

INFORMED = {"policy": "informed", "regret": False}
CHANGES = ("launch_at", "breach_at")


def with_informed_users(given: dict[str, Any], epochs: int | None) -> dict[str, Any]:
    """The settings of a run of `epochs`, changed to informed users who get a model in each epoch.

    Each period before, between and after changes is cut to what they need. One that is shorter,
    as in a trial, stays so. Retention and churn count epochs, so with them the run keeps its own.
    """
    checked = check_settings(Scope.RUN, given)
    policy_flags = [name for name in given if declarations()[name].scope == Scope.POLICY]
    given = given | dict.fromkeys(policy_flags) | INFORMED
    if checked.get("retention") not in (None, 0, "forever") or checked.get("churn"):
        return given | {"epochs": epochs}

    changes = {name: checked[name] for name in CHANGES if name in checked}
    if checked.get("breach_factor") == 1:  # It changes nothing, whenever it comes.
        changes.pop("breach_at", None)
    moved, last = {0: 0}, 0
    for epoch in sorted(set(changes.values()) - {0}):
        moved[epoch], last = moved[last] + min(epoch - last, INFORMED_RETRAININGS), epoch
    # With None the run gets its default length, which also allows for a lever of the user's.
    is_short = epochs is not None and epochs - last < INFORMED_RETRAININGS
    length = moved[last] + epochs - last if epochs and is_short else None
    moves = {name: moved[epoch] for name, epoch in changes.items()}
    return given | moves | {"retrain_every": 1, "epochs": length}
