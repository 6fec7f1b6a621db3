"""One epoch as one compiled step: choice, disclosure, retraining, reward and learning."""

import functools

import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.mechanisms.menu import Menu
from jaxsim.recommenders.base import Model, Recommender
from jaxsim.recommenders.ranking import Utility, expected_utility, ndcg
from jaxsim.simulation.evaluation import Evaluation
from jaxsim.simulation.keys import Purpose, key_for
from jaxsim.users.costs import Cost, Sizes
from jaxsim.users.policy import Offer, Policy, PolicyState

# A result is the mean of the last epochs (§4.4), or of the last retrainings if that is longer.
RESULT_EPOCHS = 20
RESULT_RETRAININGS = 5


def result_epochs(retrain_every: int) -> int:
    return max(RESULT_EPOCHS, RESULT_RETRAININGS * retrain_every)


class Run(struct.PyTreeNode):
    """What stays fixed through a run. Numbers are leaves, so that runs stack under `vmap`."""

    key: jax.Array
    menu: Menu
    sizes: Sizes
    offer: Offer  # batched over users
    evaluation: Evaluation
    group: jax.Array  # int32[U]
    sensitivity: jax.Array  # float32[U]: λ
    policy: Policy
    recommender: Recommender
    group_names: tuple[str, ...] = struct.field(pytree_node=False)
    retrain_every: int = struct.field(pytree_node=False)
    cost: Cost = struct.field(pytree_node=False)
    utility: Utility = struct.field(pytree_node=False, default=ndcg)

    @property
    def result_epochs(self) -> int:
        return result_epochs(self.retrain_every)


class UserResults(struct.PyTreeNode):
    """One epoch, user by user."""

    choice: jax.Array  # int32[U]
    greedy: jax.Array  # int32[U]: the option that the user thought best
    disclosed: jax.Array  # int32[U]: events
    utility: jax.Array  # float32[U, T]; NaN where the recommender diverged
    reward: jax.Array  # float32[U]


class Outcome(struct.PyTreeNode):
    users: UserResults
    passes: jax.Array  # int32[]: 0 in an epoch without retraining
    legal: jax.Array  # bool[]: everyone chose an option that their offer allowed


class State(struct.PyTreeNode):
    """The whole checkpoint. It holds no weights: they follow from `trained_on` and the key."""

    policy: PolicyState  # batched over users
    recent: UserResults  # epoch e is in row e % run.result_epochs
    trained_on: jax.Array | None  # bool[U, S] shown at the last retraining; None if every epoch is


class Platform(struct.PyTreeNode):
    """What a retraining leaves: a cache beside the state."""

    model: Model
    popularity: jax.Array  # float32[I]
    trained_at: jax.Array  # int32[]: the epoch


@jax.jit
def initial_state(run: Run) -> State:
    shape = (run.result_epochs, *run.evaluation.targets.shape)
    counts, values = jnp.zeros(shape[:2], jnp.int32), jnp.zeros(shape, jnp.float32)
    recent = UserResults(counts, counts, counts, utility=values, reward=values[..., 0])
    # A weakly typed leaf would change its type in the first epoch, and trace the step again.
    policy = jax.tree.map(
        lambda leaf: leaf.astype(leaf.dtype), jax.vmap(run.policy.init)(run.offer)
    )
    trained_on = jnp.zeros(run.sizes.events.shape, bool) if run.retrain_every > 1 else None
    return State(policy, recent, trained_on)


@jax.jit
def blank_platform(events: Events, run: Run) -> Platform | None:
    """What a run starts or resumes with. The first step sees that it is stale, and retrains."""
    if run.retrain_every == 1:
        return None
    model, _ = jax.eval_shape(run.recommender.fit, run.key, events)
    popularity = jnp.zeros(events.num_items, jnp.float32)
    return Platform(jax.tree.map(jnp.zeros_like, model), popularity, trained_at=jnp.int32(-1))


def disclose(events: Events, menu: Menu, shown: jax.Array) -> Events:
    """The platform's view: what lies in the segments that `shown` (bool[U, S]) marks."""
    view = events.select(shown[events.user, menu.segment])
    if menu.attribute_segment is None:
        return view
    return view.select_attributes(shown[:, menu.attribute_segment])


def choose(run: Run, policy: PolicyState, epoch: jax.Array) -> tuple[jax.Array, ...]:
    """Each user's option, the one that they think best, and whether the first was allowed."""
    users = jnp.arange(len(run.group))
    keys = jax.random.split(key_for(run.key, Purpose.CHOICE, epoch), len(users))
    select = jax.vmap(run.policy.select, in_axes=(0, 0, None, 0))
    choice, greedy = (jnp.int32(option) for option in select(policy, keys, epoch, run.offer))
    legal = (choice >= 0) & run.offer.allowed.at[users, choice].get(mode="fill", fill_value=False)
    return choice, greedy, legal


def _retrain(run: Run, view: Events, epoch: jax.Array) -> tuple[Platform, jax.Array]:
    model, info = run.recommender.fit(key_for(run.key, Purpose.TRAINING, epoch), view)
    return Platform(model, view.item_counts(), epoch), jnp.int32(info.passes)


@functools.partial(jax.jit, donate_argnames="platform")
def step(
    events: Events, epoch: jax.Array, run: Run, state: State, platform: Platform | None = None
) -> tuple[State, Platform, Outcome]:
    """`platform` is the last step's, or `blank_platform`. If every epoch retrains, it is None."""
    choice, greedy, legal = choose(run, state.policy, epoch)
    shown = jnp.asarray(run.menu.options)[choice]
    view = disclose(events, run.menu, shown)
    if platform is None:
        trained_on, (platform, passes) = None, _retrain(run, view, epoch)
    else:
        # A resumed run refits in this same program, so its weights equal the lost ones exactly.
        due = epoch - epoch % run.retrain_every
        trained_on = jnp.where(epoch == due, shown, jnp.asarray(state.trained_on))
        platform, passes = jax.lax.cond(
            platform.trained_at == due,
            lambda kept: (kept, jnp.int32(0)),
            lambda _: _retrain(run, disclose(events, run.menu, trained_on), due),
            platform,
        )
        passes = jnp.where(epoch == due, passes, 0)

    ranks = run.evaluation.rank(run.recommender, platform.model, platform.popularity, events, view)
    utility = expected_utility(ranks, events.num_items, run.utility)
    reward = utility[:, 0] - run.sensitivity * run.cost(shown, run.sizes)  # Eq. 3

    results = UserResults(choice, greedy, view.lengths, utility, reward)
    row = epoch % run.result_epochs
    state = State(
        policy=jax.vmap(run.policy.update)(state.policy, choice, reward),
        recent=jax.tree.map(lambda recent, new: recent.at[row].set(new), state.recent, results),
        trained_on=trained_on,
    )
    return state, platform, Outcome(results, passes, legal.all())
