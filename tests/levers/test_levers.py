"""Known answers. With all five levers on, one compilation serves nearly every case."""

import jax
import numpy as np
import pytest
from scipy.special import expit
from support import (
    NO_TRAINING,
    PROFILED_LOG,
    SMALL_LOG,
    LastItem,
    assert_identical,
    assert_same_results,
    first_state,
    params_of,
    simulate,
    step_keeping_model,
    with_secrets_replaced,
)

import jaxsim
from jaxsim.core.step import choose, disclose, step
from jaxsim.core.views import training_events
from jaxsim.levers.noise import Noise
from jaxsim.nudging.model import PAPER_MODEL

BASE = {"model": LastItem, "calibration_model": LastItem, "epochs": 80}
NEUTRAL = {"price": 0, "attention": 1, "switching_cost": 0, "privacy_epsilon": 1000}
NEUTRAL |= {"sensitivities": 0.1}
ACTIVE = {"price": 0.05, "attention": 0.8, "switching_cost": 0.01, "privacy_epsilon": 5}
ACTIVE |= {"sensitivities": 0.9}


def levered(**settings):
    return simulate(**BASE | NEUTRAL | {"indifferent_users": "learn"} | settings)


def test_with_every_lever_neutral_the_results_are_those_without():
    plain, neutral = simulate(**BASE, regret=True), simulate(**BASE, **NEUTRAL, regret=True)
    for table in ("epochs", "users"):
        columns = {name: one for name, one in getattr(plain, table).items() if name != "seconds"}
        assert_identical(columns, {name: getattr(neutral, table)[name] for name in columns})
    assert (neutral.summary["nudges_shown"], neutral.summary["payments"]) == (0, 0)
    assert 0.4 < plain.summary["disclosed"] < 0.9


def test_a_price_far_above_every_lambda_buys_the_data():
    found = levered(price=100).summary
    assert found["disclosed"] >= 0.95 and found["payments"] == pytest.approx(
        100 * found["disclosed"]
    )
    assert found["net_utility"] == pytest.approx(found["audit_ndcg"] - found["payments"])


@pytest.mark.parametrize(("default", "share"), [("none", 0), ("full", 1)])
def test_the_inattentive_never_leave_the_default(default, share):
    assert (levered(default_option=default, attention=0).epochs["disclosed"] == share).all()
    users = levered(default_option=default, attention=0.4).users
    assert (
        users["attentive"].sum() == 12
        and (users["disclosed"][users["attentive"] == 0] == share).all()
    )


def test_users_who_always_disclose_ignore_every_incentive():
    found = levered(
        **ACTIVE | {"attention": 0, "indifferent_users": "disclose", "sensitivities": 0.1}
    )
    assert (found.epochs["non_sensitive_disclosed"] == 1).all()
    assert found.summary["groups"]["normal"]["disclosed"] == 0


def test_above_every_gain_only_exploration_moves_anyone():
    found = levered(switching_cost=1000, price=100)
    assert not found.users["greedy"].any()
    assert_identical(found.epochs["disclosers"], found.epochs["exploring"])
    assert found.epochs["exploring"][:10].mean() > 0.2


def test_noise_keeps_its_share_and_moves_the_rest_evenly():
    params = params_of("synthetic:50/10/40000", privacy_epsilon=1.5)
    events = params.events
    moves = (training_events(params).item - events.item) % 10
    kept = np.exp(1.5) / (np.exp(1.5) + 9)
    assert np.bincount(moves) / len(moves) == pytest.approx(
        [kept] + [(1 - kept) / 9] * 9, abs=0.008
    )
    on_ml_100k = params.world(0).replace(num_items=1278)
    assert [round(100 * float(Noise(e).kept_share(on_ml_100k))) for e in (4, 12)] == [4, 99]


def test_noise_scales_the_cost_and_leaves_lambda():
    clean, noisy = (levered(privacy_epsilon=epsilon).users for epsilon in (1000, 5))
    kept = np.exp(5) / (np.exp(5) + SMALL_LOG.num_items - 1)
    assert_identical(noisy["lambda"], clean["lambda"])
    cost = noisy["lambda"] * kept * noisy["disclosed"]
    assert noisy["reward"] == pytest.approx(noisy["ndcg"] - cost, abs=1e-6)


@pytest.mark.parametrize("reaches", ["training", "both"])
def test_by_default_noise_reaches_training_alone(reaches):
    given = {} if reaches == "training" else {"noise_reaches": reaches}
    params = params_of(mechanism="full", privacy_epsilon=3, **given)
    state = first_state(params)
    _, request = jax.jit(lambda: disclose(state, params, choose(state, params)))()
    assert (request.training.item != params.events.item).mean() > 0.5
    assert_identical(request.view, params.events if reaches == "training" else request.training)


def nudged(users, epochs, **settings):
    """Everyone has w = 0, and one segment of the highest sensitivity."""
    log = jaxsim.load(f"synthetic:{users}/30/{8 * users}", min_user_events=0)
    params = params_of(log, mechanism="full", weights=0, sensitivities=0.882, **settings)
    play = jax.jit(lambda state: jax.lax.scan(lambda s, _: step(s, params), state, length=epochs))
    state, results = jax.device_get(play(first_state(params)))
    return state, results.users.metrics


def test_a_first_nudge_is_the_nudgers_and_the_bandit_learns_of_its_own_choice():
    state, metrics = nudged(2000, 1, appetite_spread=PAPER_MODEL.step_variance**0.5)
    withheld, nudger = metrics["nudges_accepted"][0] == 1, jaxsim.Nudger()
    (advice,) = nudger.nudge("p", "public", "banking")
    assert withheld.mean() == pytest.approx(advice.accept_probability, abs=0.03)
    after = [
        nudger.record(answer, "public", **{answer: "banking"})
        for answer in ("withheld", "disclosed")
    ]
    assert metrics["current_appetite"][0] == pytest.approx(np.where(withheld, *after))
    assert (state.policy.count == 1).all()


def test_the_adviser_finds_each_true_appetite_so_nudges_end_only_where_it_is_high():
    _, metrics = nudged(400, 400)
    true, estimate = metrics["true_appetite"][-1], metrics["current_appetite"][-1]
    assert (metrics["true_appetite"] == true).all() and true.std() == pytest.approx(0.24, abs=0.02)
    assert np.corrcoef(true, estimate)[0, 1] > 0.85
    low = true < 0.5
    assert metrics["nudges_shown"][-1][low].mean() > 0.99 > metrics["nudges_shown"][-1].mean()
    accepted = metrics["nudges_accepted"][:, low].mean()
    assert accepted == pytest.approx(expit(0.882 - true[low]).mean(), abs=0.01)


def test_a_run_with_all_five_resumes_exactly_and_stacks(tmp_path):
    settings = BASE | ACTIVE | {"retrain_every": 3, "epochs": 23, "regret": True}
    simulate(**settings | {"epochs": 7}, out=tmp_path)
    whole = simulate(**settings)
    assert_same_results(simulate(**settings, out=tmp_path), whole)
    assert whole.summary["nudges_accepted"] > 0
    runs = [{"price": 1, "seed": 1}, {}]
    stacked = jaxsim.run_many(
        SMALL_LOG, runs, batch_size=2, progress=False, **NO_TRAINING | settings
    )
    assert_identical(stacked[1].epochs["disclosed"], whole.epochs["disclosed"])
    assert stacked[1].users["reward"] == pytest.approx(whole.users["reward"], abs=1e-6)


def test_with_all_five_nothing_undisclosed_or_nudged_away_reaches_the_model():
    params = params_of(PROFILED_LOG, model=LastItem, initial_epsilon=1, **ACTIVE)
    events = params.events

    def epoch(params):
        return step_keeping_model(first_state(params), params)[1:]

    cache, result = epoch(params)
    assert (result.users.shown != params.menu.options[result.users.choice]).any()
    assert_identical(epoch(with_secrets_replaced(params, result.users.shown))[0], cache)
    assert not np.array_equal(jax.jit(training_events)(params).item, events.item)


def test_a_chain_is_a_lever_whose_states_have_names():
    levers = jaxsim.Fatigue(0.01), jaxsim.Payment(0.02), jaxsim.Fatigue(0.02)
    assert list(params_of(lever=levers).levers.names) == ["Fatigue", "Payment", "Fatigue_2"]
    nested = first_state(params_of(lever=jaxsim.Chain(levers))).levers["Chain"]
    assert nested.keys() == {"Fatigue", "Payment", "Fatigue_2"}
    flat, chained = (simulate(**BASE, lever=given) for given in (levers, jaxsim.Chain(levers)))
    assert_identical(flat.users, chained.users)
