"""Personalize, but don't train on me, and the reverse."""

from typing import Any

import jax.numpy as jnp

from jaxsim.levers.base import Lever
from jaxsim.levers.inputs import Outcome, Uses, World
from jaxsim.setting import setting
from jaxsim.setting_types import one_of, real


class Withhold(Lever):
    """Keeps a withheld segment out of one use only. The other use gets every segment."""

    withhold: str = setting(
        "both",
        one_of(("both", "training", "serving")),
        "The uses that a withheld segment is kept out of. By default both.",
        static=True,
    )
    training_cost_share: float = setting(
        0.5,
        real(0, 1),
        "With --withhold, the share of the privacy cost that training bears. By default 0.5.",
        needs="withhold",
    )

    def set_uses(self, state: Any, uses: Uses, world: World) -> tuple[Any, Uses]:
        return state, uses.replace(
            trained=uses.trained | (self.withhold == "serving"),
            served=uses.served | (self.withhold == "training"),
        )

    def settle(self, state: Any, outcome: Outcome, world: World) -> tuple[Any, Outcome]:
        if self.withhold == "both":
            return state, outcome
        training = self.training_cost_share
        refusable = jnp.where(self.withhold == "training", training, 1 - training)
        cost = refusable * outcome.cost + (1 - refusable) * world.full_cost
        return state, outcome.replace(cost=cost)
