"""Refuses levers that could not act as asked, before anything is trained."""

from collections.abc import Sequence

from jaxsim.config.components import Components
from jaxsim.config.declarations import declarations
from jaxsim.errors import UserError
from jaxsim.setting_types import name_of


def check_levers(found: Components) -> None:
    settings, levers = found.settings, found.levers
    given = settings.of_components
    for flag in given:
        if (other := declarations()[flag].needs) and other not in given:
            raise UserError(f"--{flag} has no effect without --{other}. Give both, or neither.")
    if not found.recommender.per_user_weights:
        return
    reason = f"{name_of(settings.model)} has weights for each user, so"
    for flag, neutral in {"withhold": "both", "retention": 0}.items():
        if given.get(flag, neutral) != neutral:
            raise UserError(
                f"{reason} it serves from whatever it was trained on. "
                f"Leave out --{flag}, or use another --model."
            )
    if settings.cold_start == "model" and (levers.needs_cold or levers.overrides("set_lists")):
        raise UserError(
            f"{reason} it has no cold-start list for a user whom it was trained on, which a lever "
            "needs. Use --cold_start=popularity."
        )


def check_changes(changes: Sequence[tuple[int, str]], epochs: int) -> None:
    for epoch, lever in changes:
        if epoch >= epochs:
            raise UserError(
                f"The {lever.lower()} in epoch {epoch} would never come, as epochs count from 0 "
                f"and the run has {epochs}. Leave out --epochs, or raise it."
            )
