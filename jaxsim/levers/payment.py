"""The platform pays for data."""

from typing import Any

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, World
from jaxsim.setting import setting
from jaxsim.setting_types import real


class Payment(Lever):
    """Pays each user in proportion to the share of their events that they disclose."""

    price: float = setting(0.0, real(0, 1e6), "Pay this much utility for a whole history.")

    def settle(self, state: Any, outcome: Outcome, world: World) -> tuple[Any, Outcome]:
        paid = self.price * outcome.share
        metrics = outcome.metrics | {"payments": paid}
        return state, outcome.replace(transfer=outcome.transfer + paid, metrics=metrics)
