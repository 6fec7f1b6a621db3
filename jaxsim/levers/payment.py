"""The platform pays for data."""

from typing import Any

from jaxsim.levers.base import Lever, Outcome, World


class Payment(Lever):
    price: float = 0.0  # for a whole history, in units of utility

    def settle(self, state: Any, outcome: Outcome, world: World) -> tuple[Any, Outcome]:
        paid = self.price * outcome.share
        metrics = outcome.metrics | {"payments": paid}
        return state, outcome.replace(transfer=outcome.transfer + paid, metrics=metrics)
