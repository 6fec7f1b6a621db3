"""Informed users, against a plain loop that is written from their definition."""

import jax
import numpy as np
import pytest
from support import (
    NO_TRAINING,
    PROFILED_LOG,
    SMALL_LOG,
    TINY_GRU,
    VISITING,
    LastItem,
    assert_identical,
    assert_same_results,
    experiment_of,
    params_of,
    simulate,
)

import jaxsim
from jaxsim.core.fitting import ModelCache, fit
from jaxsim.core.keys import Purpose, key_for
from jaxsim.core.rewards import option_rewards

INFORMED = {"policy": "informed", "model": LastItem, "calibration_model": LastItem}
INFORMED |= {"mechanism": "latest:2", "weights": "0/0.5/1"}
LEVERS = {"price": 0.002, "attention": 0.8, "switching_cost": 0.001, "nudges": True}


def plain_choices(params, retrainings, every):
    """int[retrainings, U], with scores from the model and everything else by hand."""
    events, segment = params.events, np.asarray(params.menu.segment)
    item, user = np.asarray(events.item), np.asarray(events.user)
    options, allowed = np.asarray(params.menu.options), np.asarray(params.offer.allowed)
    rewarded = np.asarray(params.evaluation.targets)[:, : params.evaluation.reward_items]
    train, score = jax.jit(LastItem().fit), jax.jit(LastItem().score)
    select, users = jax.jit(jaxsim.Events.select), np.arange(events.num_users)

    def ndcg(scores, own, target):
        rivals = np.delete(scores, item[user == own])
        ranks = (rivals > scores[target]).sum() + 1 + np.arange((rivals == scores[target]).sum())
        return np.mean((ranks <= 100) / np.log2(ranks + 1))

    cost = np.array([[row[segment[user == u]].mean() for row in options] for u in users])
    means, chosen = np.zeros(allowed.shape), []
    for t in range(retrainings):
        value = np.where(allowed, means, -np.inf)
        tied = value >= value.max(axis=1, keepdims=True) - 1e-6
        chosen.append(np.where(tied, cost, np.inf).argmin(axis=1))
        kept = options[chosen[-1][user], segment]
        model, _ = train(key_for(params.key, Purpose.TRAINING, t * every), select(events, kept))
        popularity = np.bincount(item[kept], minlength=events.num_items)
        for k, option in enumerate(options):
            scores = np.asarray(score(model, select(events, option[segment]), users, None))
            for u in users:
                row = scores[u] if cost[u, k] else popularity
                utility = np.mean([ndcg(row, u, target) for target in rewarded[u] if target >= 0])
                reward = utility - float(params.privacy_lambda[u]) * cost[u, k]
                means[u, k] += 2 / (t + 2) * (reward - means[u, k])
    return np.array(chosen)


@pytest.mark.parametrize("every", [1, 2])
def test_they_take_the_best_mean_of_the_models_before_the_one_that_they_train(every):
    env, params = jaxsim.make(SMALL_LOG, retrain_every=every, **INFORMED)
    params = params.replace(privacy_lambda=np.linspace(0, 0.05, 30, dtype=np.float32))
    choices = env.rollout(env.init(params), params, 4 * every)[1].users["choice"]
    expected = plain_choices(params, 4, every)
    np.testing.assert_array_equal(choices, expected.repeat(every, axis=0))
    assert len(np.unique(expected[-1])) == 3 and (expected[-1] != expected[1]).any()


def test_a_run_has_thirteen_retrainings_and_averages_the_last_four():
    assert experiment_of(policy="informed", mechanism="separate:8").epochs == 13
    result = simulate(retrain_every=2, regret=True, **INFORMED)
    summary = result.summary
    assert (summary["epochs"], summary["averaged_epochs"], summary["exploring"]) == (26, 8, 0)
    assert summary["ndcg"] == pytest.approx(result.epochs["ndcg"][-8:].mean())
    assert 0 < summary["regret"] < 0.05


def test_with_levers_they_resume_within_a_cycle_and_stack_beside_bandits(tmp_path):
    settings = INFORMED | LEVERS | {"retrain_every": 2, "epochs": 7}
    alone = simulate(**settings)
    simulate(out=tmp_path, **settings | {"epochs": 3})
    assert_same_results(simulate(out=tmp_path, **settings), alone)
    runs = [{"policy": "ucb"}, {"seed": 1}, {}]
    stacked = jaxsim.run_many(
        SMALL_LOG, runs, batch_size=3, progress=False, **NO_TRAINING | settings
    )
    assert_identical(stacked[2].epochs["disclosed"], alone.epochs["disclosed"])
    assert stacked[2].users["reward"] == pytest.approx(alone.users["reward"], abs=1e-6)
    assert alone.summary["nudges_shown"] > 0 and alone.summary["payments"] > 0


def test_a_trial_leaves_the_levers_state_as_it_was():
    class Counts(jaxsim.Lever):
        def init(self, world):
            return np.zeros(len(world.group), np.float32)

        def disclose(self, calls, shown, world):
            return calls + 1, shown

        def settle(self, calls, outcome, world):
            return calls + 1, outcome.replace(metrics={"calls": calls})

    assert simulate(lever=Counts, epochs=3, **INFORMED).epochs["calls"].tolist() == [1, 3, 5]


def test_a_model_with_weights_for_each_user_refuses():
    with pytest.raises(jaxsim.UserError, match="ncf has weights for each user"):
        experiment_of(policy="informed", model="ncf")


@pytest.mark.parametrize("model", ["ease", "gru4rec", "bisa"])
def test_not_ranking_a_repeated_list_again_changes_no_reward(model, monkeypatch):
    sizes = {"context": 3} if model == "ease" else TINY_GRU | {"context": 3}
    params = params_of(PROFILED_LOG, model=model, mechanism="latest:6")
    params = params.replace(recommender=params.recommender.replace(**sizes))
    shapes, _ = fit.eval_shape(params.recommender, params.key, params.events)
    random = np.random.default_rng(0)
    weights = jax.tree.map(
        lambda leaf: random.normal(0, 0.3, leaf.shape).astype(leaf.dtype), shapes
    )
    inputs = params, np.int32(0), {}, ModelCache(weights, params.events.item_counts(), np.int32(0))
    quick = jax.jit(lambda *inputs: option_rewards(*inputs))(*inputs)
    monkeypatch.setattr("jaxsim.core.rewards._basis_of_list", lambda *inputs: None)
    plain = jax.jit(lambda *inputs: option_rewards(*inputs))(*inputs)
    chosen_from = params.offer.allowed
    np.testing.assert_allclose(quick[chosen_from], plain[chosen_from], atol=1e-6)
    assert (plain[:, 5] == plain[:, 6]).mean() > 0.5 > (plain[:, 1] == plain[:, 6]).mean()


def test_regret_is_the_same_from_the_whole_table_and_option_by_option(monkeypatch):
    settings = INFORMED | {"data": VISITING, "epochs": 2, "regret": True}
    by_option = simulate(**settings).users["regret"]
    monkeypatch.setattr("jaxsim.core.regret.SMALL_MENU", 0)
    np.testing.assert_allclose(simulate(**settings).users["regret"], by_option, atol=1e-7)
    assert by_option.any()
