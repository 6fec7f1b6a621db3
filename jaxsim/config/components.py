"""All the components that one run's settings name."""

from typing import Any, NamedTuple

from jaxsim.config import registry
from jaxsim.config.bound import Bound
from jaxsim.config.measures import find_measures
from jaxsim.config.people import find_population
from jaxsim.config.settings import Settings
from jaxsim.core.measures import Measure
from jaxsim.errors import UserError
from jaxsim.levers import Chain
from jaxsim.mechanisms.menu import Mechanism
from jaxsim.recommenders.base import Recommender
from jaxsim.setting_types import name_of
from jaxsim.users.policy import Policy


class Components(NamedTuple):
    mechanism: Mechanism
    levers: Chain
    policy: Policy
    recommender: Recommender
    calibration_model: Recommender
    cost: Any
    utility: Any
    population: Bound | None  # None unless it is the user's
    measures: tuple[Measure, ...]
    settings: Settings  # A snapshot knows these by their id, so they must stay alive.

    @classmethod
    def of(cls, settings: Settings) -> "Components":
        found = cls(
            registry.find_mechanism(settings.mechanism),
            registry.find_levers(settings),
            registry.find_policy(settings),
            registry.find_recommender(settings),
            registry.find_calibration_model(settings),
            registry.find_function(settings, "cost"),
            registry.find_function(settings, "utility"),
            find_population(settings),
            find_measures(settings),
            settings,
        )
        if found.policy.sees_every_option and found.recommender.per_user_weights:
            raise UserError(
                f"{name_of(settings.model)} has weights for each user, so it cannot score the "
                "options that a user did not take, as informed users need. "
                "Use another --policy or --model."
            )
        return found
