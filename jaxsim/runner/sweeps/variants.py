"""The variants of the robustness table. Each changes one assumption of a sweep's runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jaxsim.config.settings import Settings
from jaxsim.data.log import Log
from jaxsim.data.splitting import users_with_two_visits
from jaxsim.errors import UserError

FOLDER = "robustness"  # within a sweep's folder
GAP = 10
MIN_USERS_WITH_VISITS = 100


class Variant(NamedTuple):
    words: str  # the assumption, as it completes "With ..."
    # From a run's settled settings and its log to the changes. A UserError says why there are none.
    changes: Callable[[Settings, Log], dict[str, Any]]


def _gap(settings: Settings, log: Log) -> dict[str, Any]:
    return {"gap": settings.gap + GAP}


def _disclosed_filter(settings: Settings, log: Log) -> dict[str, Any]:
    if settings.seen_filter != "all":
        raise UserError("The runs' seen filter already uses no undisclosed event.")
    return {"seen_filter": "disclosed"}


def _weights_times(factor: float) -> Callable[[Settings, Log], dict[str, Any]]:
    def changes(settings: Settings, log: Log) -> dict[str, Any]:
        _require_weights(settings)
        if settings.has_measured_weights:
            return {"weight_factor": factor * settings.weight_factor}
        return {"weights": tuple(factor * weight for weight in settings.weights)}

    return changes


def _own_lambda(settings: Settings, log: Log) -> dict[str, Any]:
    _require_weights(settings)
    if settings.privacy_scale == "own":
        raise UserError("In the runs, each user's lambda already follows their own gain.")
    return {"privacy_scale": "own"}


def _visit(settings: Settings, log: Log) -> dict[str, Any]:
    if settings.split == "visit":
        raise UserError("The runs are already split by visit.")
    if not log.dated:
        raise UserError("The log has no dates, and so no visits.")
    least = settings.gap + 1 + bool(settings.audit_items)  # a target for each role
    if (users := users_with_two_visits(log, least)) < MIN_USERS_WITH_VISITS:
        raise UserError(
            f"Users with two visits: {users}, counting those whose last has {least} or more "
            f"events. It takes {MIN_USERS_WITH_VISITS}."
        )
    return {"split": "visit"}


def _require_weights(settings: Settings) -> None:
    if settings.population != Settings.population:
        raise UserError("Your own population sets each user's lambda.")


VARIANTS = {
    "none": Variant("no other change", lambda settings, log: {}),
    "gap": Variant(f"a gap of {GAP} events before the held-out ones", _gap),
    "seen_filter": Variant("only disclosed items left out of a user's list", _disclosed_filter),
    "weights_halved": Variant("privacy weighing half as much", _weights_times(0.5)),
    "weights_doubled": Variant("privacy weighing twice as much", _weights_times(2)),
    "own_lambda": Variant("each user's privacy cost set by their own gain", _own_lambda),
    "visit": Variant("the last visit held out", _visit),
}
