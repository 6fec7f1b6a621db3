"""What a lever's methods are given. No audit item is in any of it."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.users.costs import Sizes
from jaxsim.users.policy import Offer

PINNED_PLACES = 10


class World(struct.PyTreeNode):
    """What a lever may know of the users and the menu. No held-out item is in it.

    `present` and `sensitivity` are this epoch's, once the levers have set them. Until then, as in
    `init`, everyone is present and has their calibrated λ.
    """

    key: jax.Array  # differs by lever, by method and by `epoch`
    epoch: jax.Array  # int32[]: 0 in `init` and in the methods that perturb
    options: jax.Array  # bool[K, S]: the menu
    offer: Offer  # every user's offer, before any lever has changed it
    sizes: Sizes  # what each user has in each segment
    full_cost: jax.Array  # float32[U]: the privacy cost of all segments together
    group: jax.Array  # int32[U]
    sensitivity: jax.Array  # float32[U]: λ, the weight of privacy in each user's reward
    indifferent: jax.Array  # bool[U]: users with w = 0, who choose to disclose all in any case
    present: jax.Array  # bool[U]: the users who are on the platform
    num_items: int = struct.field(pytree_node=False)  # I
    init_key: Any = None  # the key that `init` got, for draws that last a whole run

    @property
    def least_option(self) -> jax.Array:
        """int32[U]: of the options in each user's `offer`, the one that discloses least."""
        return jnp.where(self.offer.allowed, self._amounts, 2**30).argmin(axis=1)

    @property
    def fullest_option(self) -> jax.Array:
        """int32[U]: the one that discloses most."""
        return jnp.where(self.offer.allowed, self._amounts, -1).argmax(axis=1)

    @property
    def _amounts(self) -> jax.Array:
        return (self.sizes.events + self.sizes.attributes) @ self.options.T


class Uses(struct.PyTreeNode):
    """What is done with each segment. Before any lever, the first three are what was disclosed."""

    trained: jax.Array  # bool[U, S]: the model is trained on these
    served: jax.Array  # bool[U, S]: the user's list is made from these
    charged: jax.Array  # bool[U, S]: the privacy cost is that of these
    # The reported reward and welfare bear the cost of all that is charged.
    overlooked: jax.Array  # bool[U, S]: charged segments that users ignore when they choose


class Lists(struct.PyTreeNode):
    """How each user's list departs from the model's. Before any lever, it does not."""

    cold: jax.Array  # bool[U]: these users get the list of one who discloses nothing
    pinned: jax.Array  # int32[U, 10]: items to put on top, in this order, and -1 for none


class Outcome(struct.PyTreeNode):
    """An epoch's result for each user."""

    choice: jax.Array  # int32[U]
    greedy: jax.Array  # int32[U]: the option that the user thought best
    shown: jax.Array  # bool[U, S]: the segments that were disclosed in the end
    share: jax.Array  # float32[U]: the share of the user's events that those segments hold
    utility: jax.Array  # float32[U]: what the list was worth, by the rewarded items
    cold_utility: jax.Array | None  # float32[U]: the cold-start list's, if a lever `needs_cold`
    privacy_lambda: jax.Array  # float32[U]: λ
    cost: jax.Array  # float32[U]: the privacy cost, before it is multiplied by λ
    transfer: jax.Array  # float32[U]: added to the reward, and 0 before any lever
    metrics: dict[str, jax.Array]  # values [U] by name. Each becomes a measure of the run

    @property
    def reward(self) -> jax.Array:
        """float32[U]: `utility - λ · cost + transfer` (Eq. 3)."""
        return self.utility - self.privacy_lambda * self.cost + self.transfer
