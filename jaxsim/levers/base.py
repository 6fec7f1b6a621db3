"""What the simulation asks of a lever."""

from typing import Any, ClassVar

import jax

from jaxsim.component import Component
from jaxsim.data.events import Events
from jaxsim.levers.inputs import Lists, Outcome, Uses, World
from jaxsim.users.policy import Offer

METHODS = (
    *("init", "perturb", "perturb_training", "set_presence", "set_lambda", "announce_change"),
    *("offer", "disclose", "set_uses", "set_lists", "settle", "end_epoch"),
)


class Lever(Component):
    """Changes who takes part, what they choose, what is done with it, or what they earn.

    Its annotated fields are its numeric settings. Override only what you need. The methods are
    written in JAX for all users at once, and levers take turns in each. From `set_presence` on,
    they stand in the order in which an epoch calls them.
    """

    needs_cold: ClassVar[bool] = False  # If True, an `Outcome` has `cold_utility`.
    _FACTS: ClassVar[tuple[str, ...]] = ("_name", "_overridden", "needs_cold")

    @property
    def changes_at(self) -> int:
        """The epoch of a change that users need time to settle after, or 0 for none.

        By default a run then lasts that much longer, and it reports before and after.
        """
        return 0

    def init(self, world: World) -> Any:
        """The lever's state: any pytree of arrays, whose shapes and types must never change."""
        return ()

    def perturb(self, events: Events, world: World) -> Events:
        """The items and attributes that users report instead of their own, in every epoch.

        It may not add or drop events.
        """
        return events

    def perturb_training(self, events: Events, world: World) -> Events:
        """As `perturb`, for training alone. Lists are still made from the events before this."""
        return events

    def set_presence(self, state: Any, present: jax.Array, world: World) -> jax.Array:
        """bool[U]: who is on the platform. Nothing of the others is used, and they do not learn."""
        return present

    def set_lambda(self, state: Any, privacy_lambda: jax.Array, world: World) -> jax.Array:
        """float32[U]: each user's λ in this epoch. The input is the calibrated one, every time."""
        return privacy_lambda

    def announce_change(self, state: Any, told: jax.Array, world: World) -> jax.Array:
        """bool[U]: the users whose policies start anew, and count epochs from this one."""
        return told

    def offer(self, state: Any, offer: Offer, world: World) -> Offer:
        """Narrows `offer.allowed`, or adds to `offer.bonus`, before users choose."""
        return offer

    def disclose(self, state: Any, shown: jax.Array, world: World) -> tuple[Any, jax.Array]:
        """The next state, and what is disclosed of the chosen segments `shown` (bool[U, S])."""
        return state, shown

    def set_uses(self, state: Any, uses: Uses, world: World) -> tuple[Any, Uses]:
        """The next state, and which segments are trained on, served from and charged for."""
        return state, uses

    def set_lists(self, state: Any, lists: Lists, shown: jax.Array, world: World) -> Lists:
        """Gives some users the cold-start list, or pins items to the top of their lists."""
        return lists

    def settle(self, state: Any, outcome: Outcome, world: World) -> tuple[Any, Outcome]:
        """The next state, and the outcome with only its `cost`, `transfer` or `metrics` changed."""
        return state, outcome

    def end_epoch(self, state: Any, outcome: Outcome, world: World) -> Any:
        """The next state, from the outcome that all levers have settled."""
        return state

    @property
    def _name(self) -> str:
        """The lever's random keys follow from it."""
        return type(self).__name__

    @property
    def _overridden(self) -> str:
        """The methods that this lever overrides, with spaces between. No other is ever called."""
        return " ".join(m for m in METHODS if getattr(type(self), m) is not getattr(Lever, m))
