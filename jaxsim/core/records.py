"""What the steps of an epoch pass to each other, and what an epoch gives back."""

from typing import Any

import jax
from flax import struct

from jaxsim.core.ranking import Evaluation
from jaxsim.data.events import Events
from jaxsim.levers.chain import States
from jaxsim.levers.inputs import Lists, Uses
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.ranks import Ranks


class Choices(struct.PyTreeNode):
    choice: jax.Array  # int32[U]: the option that each user takes
    greedy: jax.Array  # int32[U]: the option that the user thinks best
    faults: jax.Array  # int32[]: the `Fault` flags of the epoch so far


class Disclosure(struct.PyTreeNode):
    choices: Choices
    shown: jax.Array  # bool[U, S]: the segments that are disclosed, after the levers
    uses: Uses
    lists: Lists | None  # None unless a lever can change them
    levers: States
    trained_on: jax.Array | None = None  # as in State

    @property
    def pinned(self) -> jax.Array | None:
        return None if self.lists is None else self.lists.pinned


class Request(struct.PyTreeNode):
    """All that the platform has in an epoch.

    No shape in it depends on the menu or the policy, and only its last two fields on the levers.
    So runs that differ in those can still be trained and ranked by one program.
    """

    recommender: Recommender
    evaluation: Evaluation
    key: jax.Array  # for training
    view: Events  # what the lists are made from now
    training: Events  # what could be trained on at the start of the retraining cycle
    retrain_every: int = struct.field(pytree_node=False)
    pinned: jax.Array | None  # as in Lists
    needs_cold: bool = struct.field(pytree_node=False)


class Served(struct.PyTreeNode):
    """Where the held-out items stand in the lists that users get."""

    ranks: Ranks
    cold: Ranks | None = None  # the rewarded items' in the cold-start list, if a lever needs them


class UserRecord(struct.PyTreeNode):
    """What happened to each user in an epoch. Every measure is computed from it.

    T is 2: the mean over the rewarded items, and that over the audit items. Without those it is 1.
    """

    choice: jax.Array  # int32[U]
    greedy: jax.Array  # int32[U]
    disclosed: jax.Array  # int32[U]: the number of events
    ndcg: jax.Array  # float32[U, T]: NaN where the recommender diverged
    reward: jax.Array  # float32[U]
    utility: jax.Array | None  # float32[U, T]: None where the run's utility is the NDCG
    shown: jax.Array | None  # bool[U, S]: None where no lever can have changed what was chosen
    metrics: dict[str, jax.Array]  # float32[U] by name, from the levers
    # The next four are None unless a lever can set them.
    trained: jax.Array | None = None  # bool[U, S], as in Uses
    served: jax.Array | None = None  # bool[U, S]
    present: jax.Array | None = None  # bool[U]
    privacy_lambda: jax.Array | None = None  # float32[U]
    lists: jax.Array | None = None  # int32[U, k]: each user's top items, if a measure needs them

    def segments(self, options: Any) -> Any:
        """bool[U, S]: what was disclosed in the end. `options` are the menu's."""
        if self.shown is not None:
            return self.shown
        return options.take(self.choice, axis=0, mode="clip")  # A bad choice is reported later.

    def trained_segments(self, options: Any) -> Any:
        return self.segments(options) if self.trained is None else self.trained


class EpochResult(struct.PyTreeNode):
    users: UserRecord
    passes: jax.Array  # int32[]: over the training events, and 0 in an epoch without retraining
    faults: jax.Array  # int32[]: the epoch's `Fault` flags, and 0 if all went well


def select_epochs(results: Any, epochs: Any) -> Any:
    """Indexes the leading axis of a pytree that holds several epochs."""
    return jax.tree.map(lambda leaf: leaf[epochs], results)
