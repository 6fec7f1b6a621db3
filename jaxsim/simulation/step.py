"""One epoch as one compiled step: choice, disclosure, retraining, reward and learning."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.mechanisms.menu import Menu
from jaxsim.recommenders.base import Model, Recommender
from jaxsim.recommenders.ranking import Utility, expected_utility, ndcg
from jaxsim.simulation.evaluation import Evaluation
from jaxsim.simulation.keys import Purpose, key_for
from jaxsim.users.costs import Cost, disclosed_share
from jaxsim.users.policy import Offer, Policy, PolicyState

RESULT_EPOCHS = 20  # A result is the mean of this many last epochs (§4.4).


class Run(struct.PyTreeNode):
    """What stays fixed through a run. Numbers are leaves, so that runs stack under `vmap`."""

    key: jax.Array
    menu: Menu
    sizes: jax.Array  # int32[U, S]: events in each segment
    offer: Offer  # batched over users
    evaluation: Evaluation
    group: jax.Array  # int32[U]
    sensitivity: jax.Array  # float32[U]: λ
    policy: Policy
    recommender: Recommender
    group_names: tuple[str, ...] = struct.field(pytree_node=False)
    cost: Cost = struct.field(pytree_node=False, default=disclosed_share)
    utility: Utility = struct.field(pytree_node=False, default=ndcg)


class UserResults(struct.PyTreeNode):
    """One epoch, user by user."""

    choice: jax.Array  # int32[U]
    greedy: jax.Array  # int32[U]: the option that the user thought best
    disclosed: jax.Array  # int32[U]: events
    utility: jax.Array  # float32[U, T]; NaN where the recommender diverged
    reward: jax.Array  # float32[U]


class Outcome(struct.PyTreeNode):
    users: UserResults
    passes: jax.Array  # int32[]
    legal: jax.Array  # bool[]: everyone chose an option that their offer allowed


class State(struct.PyTreeNode):
    """The whole checkpoint. It holds no weights: every epoch trains from scratch."""

    policy: PolicyState  # batched over users
    recent: UserResults  # epoch e is in row e % RESULT_EPOCHS


@jax.jit
def initial_state(run: Run) -> State:
    shape = (RESULT_EPOCHS, *run.evaluation.targets.shape)
    counts, values = jnp.zeros(shape[:2], jnp.int32), jnp.zeros(shape, jnp.float32)
    recent = UserResults(counts, counts, counts, utility=values, reward=values[..., 0])
    # A weakly typed leaf would change its type in the first epoch, and trace the step again.
    policy = jax.tree.map(
        lambda leaf: leaf.astype(leaf.dtype), jax.vmap(run.policy.init)(run.offer)
    )
    return State(policy, recent)


def disclose(events: Events, menu: Menu, shown: jax.Array) -> Events:
    """The platform's view: the events of the segments that `shown` (bool[U, S]) marks."""
    return events.select(shown[events.user, menu.segment])


@jax.jit
def step(events: Events, epoch: jax.Array, run: Run, state: State) -> tuple[State, Model, Outcome]:
    users = jnp.arange(events.num_users)
    keys = jax.random.split(key_for(run.key, Purpose.CHOICE, epoch), len(users))
    select = jax.vmap(run.policy.select, in_axes=(0, 0, None, 0))
    choice, greedy = (jnp.int32(option) for option in select(state.policy, keys, epoch, run.offer))
    legal = (choice >= 0) & run.offer.allowed.at[users, choice].get(mode="fill", fill_value=False)

    shown = jnp.asarray(run.menu.options)[choice]
    view = disclose(events, run.menu, shown)
    model, info = run.recommender.fit(key_for(run.key, Purpose.TRAINING, epoch), view)

    ranks = run.evaluation.rank(run.recommender, model, view.item_counts(), events, view)
    utility = expected_utility(ranks, events.num_items, run.utility)
    reward = utility[:, 0] - run.sensitivity * run.cost(shown, run.sizes)  # Eq. 3

    results = UserResults(choice, greedy, view.lengths, utility, reward)
    row = epoch % RESULT_EPOCHS
    state = State(
        policy=jax.vmap(run.policy.update)(state.policy, choice, reward),
        recent=jax.tree.map(lambda recent, new: recent.at[row].set(new), state.recent, results),
    )
    return state, model, Outcome(results, info.passes, legal.all())
