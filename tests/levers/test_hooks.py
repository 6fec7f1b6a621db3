"""The methods that a user's lever can override, and that no withheld data leaks through them."""

import ast
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import (
    PROFILED_LOG,
    SMALL_LOG,
    LastItem,
    assert_identical,
    experiment_of,
    first_state,
    params_of,
    simulate,
    with_secrets_replaced,
)

import jaxsim
from jaxsim.core.step import choose, disclose
from jaxsim.levers import LEVERS

BASE = {"model": LastItem, "calibration_model": LastItem}
# Besides the names of `jaxsim` itself, the manual lists these modules for writing a lever.
PUBLIC_MODULES = ("jaxsim.setting", "jaxsim.setting_types", "jaxsim.nudging")


class Apart(jaxsim.Lever):
    """Three unrelated masks, and every fifth user away."""

    def set_presence(self, state, present, world):
        return present & (jnp.arange(len(present)) % 5 > 0)

    def set_uses(self, state, uses, world):
        trained, served, charged = jax.random.bernoulli(world.key, shape=(3, *uses.served.shape))
        return state, uses.replace(trained=trained, served=served, charged=charged)


@jax.jit
def platform_gets(params):
    state = first_state(params)
    disclosure, request = disclose(state, params, choose(state, params))
    return disclosure, request


@pytest.mark.parametrize(
    "levers",
    [
        {"lever": Apart, "privacy_epsilon": 5, "min_share": 0.5},
        {"withhold": "training"},
        {"withhold": "serving"},
    ],
)
def test_what_is_withheld_from_a_use_never_reaches_it(levers):
    params = params_of(PROFILED_LOG, initial_epsilon=1, weights=1, **levers)
    disclosure, request = platform_gets(params)
    masks = {"training": disclosure.uses.trained, "view": disclosure.uses.served}
    assert (masks["training"] != masks["view"]).any()
    for use, other in (("training", "view"), ("view", "training")):
        if not masks[use].all():
            changed = platform_gets(with_secrets_replaced(params, masks[use]))[1]
            assert_identical(getattr(changed, use), getattr(request, use))
            assert (getattr(changed, other).item != getattr(request, other).item).any()
    if "lever" in levers:
        assert not (request.training.lengths[::5].any() or request.view.lengths[::5].any())


def test_the_cost_is_that_of_what_is_charged():
    env, params = jaxsim.make(SMALL_LOG, **BASE, lever=Apart, weights=1, privacy_scale="own")
    users, events = jax.device_get(env.step(env.init(params), params)[1].users), params.sizes.events
    share = (platform_gets(params)[0].uses.charged * events).sum(axis=1) / events.sum(axis=1)
    cost = np.asarray(params.privacy_lambda * share)
    assert cost.any() and users["reward"] == pytest.approx(users["ndcg"] - cost, abs=1e-6)


def test_no_method_sees_an_audit_item():
    class Watcher(jaxsim.Lever):
        needs_cold = True

        def init(self, world):
            return jnp.zeros(())

        def end_epoch(self, total, outcome, world):
            leaves = jax.tree.leaves((outcome, world.replace(key=None, init_key=None)))
            return total + sum(leaf.astype(jnp.float32).sum() for leaf in leaves)

    env, params = jaxsim.make(SMALL_LOG, **BASE, lever=Watcher)
    evaluation = params.evaluation
    targets = jnp.where(jnp.arange(20) >= 10, evaluation.targets // 2, evaluation.targets)
    other = params.replace(evaluation=evaluation.replace(targets=targets))
    (state, info), (same, changed) = (env.rollout(env.init(p), p, 3) for p in (params, other))
    assert_identical(state, same)
    assert state.levers["Watcher"] > 0
    assert (info.users["audit_ndcg"] != changed.users["audit_ndcg"]).any()


@pytest.mark.parametrize("negatives", [0, 40])
def test_pinned_items_lead_the_list_and_take_those_ranks(negatives):
    settings = BASE | {"reward_items": 1, "audit_items": 1, "eval_negatives": negatives}
    settings |= {"seen_filter": "none", "epochs": 1}
    rewarded = np.asarray(params_of(**settings).evaluation.targets[:, 0])

    class Pin(jaxsim.Lever):
        def set_lists(self, state, lists, shown, world):
            return lists.replace(pinned=lists.pinned.at[:, 3].set(rewarded))

    first = jaxsim.Measure("first", "First", "", lambda users: users.lists[:, 0], list_length=1)
    users = simulate(**settings, lever=Pin, measure=first).users
    assert (users["ndcg"] == 1).all()
    assert_identical(users["first"], rewarded)


def test_a_user_counts_epochs_from_arriving_or_being_told():
    class Comings(jaxsim.Lever):
        def set_presence(self, state, present, world):
            return present & ((jnp.arange(len(present)) != 0) | (world.epoch >= 2))

        def announce_change(self, state, told, world):
            return told | ((jnp.arange(len(told)) == 1) & (world.epoch == 3))

    class Counting(jaxsim.Policy):
        def init(self, offer):
            return jnp.int32(0)

        def select(self, state, key, epoch, offer):
            return epoch, state

        def update(self, state, choice, reward):
            return state + 1

    env, params = jaxsim.make(SMALL_LOG, **BASE, lever=Comings, policy=Counting, weights=1)
    users = env.rollout(env.init(params), params, 5)[1].users
    counts = [[0, 0, 0, 1, 2], [0, 1, 2, 0, 1], [0, 1, 2, 3, 4]]
    assert users["choice"].T[:3].tolist() == users["greedy"].T[:3].tolist() == counts


def test_a_model_with_weights_for_each_user_cannot_set_training_and_serving_apart():
    class PerUser(LastItem):
        per_user_weights = True

    with pytest.raises(jaxsim.UserError, match="trained on other segments"):
        simulate(**BASE | {"model": PerUser}, lever=Apart, epochs=1)


def test_a_measure_is_the_same_with_and_without_a_lever_and_is_checked_with_it():
    def here(users):
        return users.present & users.trained.any(axis=1)

    plain, levered = (experiment_of(measure=here, lever=one) for one in ("none", Apart))
    assert plain.described_measures == levered.described_measures
    paid = jaxsim.check(lever=jaxsim.Payment(0.1), measure=paid_to)
    assert paid == {"passed": ["lever", "measure"], "failed": {}}


def paid_to(users):
    return users.metrics["payments"]


def test_check_says_how_to_declare_a_field_that_sets_a_shape():
    class Peers(jaxsim.Lever):
        count: int = 5

        def init(self, world):
            return jnp.zeros(self.count)

    assert "pytree_node=False" in jaxsim.check(lever=Peers)["failed"]["lever"]


def test_a_run_says_so_if_a_lever_leaves_nothing_to_train_on():
    class ServeOnly(jaxsim.Lever):
        def set_uses(self, state, uses, world):
            return state, uses.replace(trained=uses.trained.at[:, 0].set(False))

    notes = simulate(lever=ServeOnly, mechanism="all_or_nothing", epochs=1).summary["notes"]
    assert any("out of training" in note for note in notes)


@pytest.mark.parametrize("lever", LEVERS)
def test_a_built_in_lever_is_short_and_uses_public_names_alone(lever):
    source = inspect.getsource(inspect.getmodule(lever))
    assert len(source.splitlines()) < 60
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxsim"):
            names = {alias.name for alias in node.names}
            assert node.module in PUBLIC_MODULES or names <= set(jaxsim.__all__)
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_") or node.attr.startswith("__")
