"""The known answers of the levers on what a platform does with a choice."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import (
    NO_TRAINING,
    SMALL_LOG,
    LastItem,
    Scripted,
    assert_identical,
    assert_same_results,
    experiment_of,
    simulate,
)

import jaxsim

BASE = {"model": LastItem, "calibration_model": LastItem, "epochs": 40, "privacy_scale": "own"}
NEUTRAL = {"withhold": "both", "retention": 0, "min_share": 0, "launch_at": 0, "churn": 0}
NEUTRAL |= {"breach_at": 5, "breach_factor": 1}
ACTIVE = {"withhold": "training", "retention": 3, "min_share": 0.25, "launch_at": 4, "churn": 0.05}
ACTIVE |= {"breach_at": 9, "breach_factor": 3}
INFORMED = {"policy": "informed", "epochs": None}


def levered(**settings):
    """With all of them on, one compilation serves nearly every case."""
    return simulate(**BASE | NEUTRAL | settings)


def scripted(options, **settings):
    script = Scripted(jnp.resize(jnp.array(options), 12))
    return levered(policy=script, epochs=len(options), indifferent_users="learn", **settings)


def assert_has_results_of(result, plain):
    for table in ("epochs", "users"):
        columns = {name: one for name, one in getattr(plain, table).items() if name != "seconds"}
        assert_identical(columns, {name: getattr(result, table)[name] for name in columns})


@pytest.mark.parametrize("users", [{}, INFORMED])
def test_at_its_neutral_value_no_lever_changes_a_result(users):
    neutral = levered(**users, regret=True)
    assert_has_results_of(neutral, simulate(**BASE | users, regret=True))
    assert_identical(neutral.epochs["held"], neutral.epochs["disclosed_events"])
    assert (neutral.summary["retained"], neutral.summary["changes"]) == (1, [])
    assert 0.3 < neutral.summary["disclosed"] < 0.9


def test_where_only_training_can_be_refused_users_free_ride():
    found, both = levered(**INFORMED, withhold="training"), levered(**INFORMED)
    minds = found.users["lambda"] > 0
    assert not found.users["disclosed"][minds].any() and both.users["disclosed"][minds].any()
    assert (found.epochs["held"] == 1).all()
    # They still bear the half of the cost that serving has.
    cost = np.where(minds, 0.5, 1) * found.users["lambda"]
    assert found.users["reward"] == pytest.approx(found.users["ndcg"] - cost, abs=1e-6)


def test_where_only_serving_can_be_refused_training_gets_everything():
    found = levered(withhold="serving", training_cost_share=0.2)
    assert (found.epochs["trained_on"] == 1).all() and found.summary["disclosed"] < 0.9
    cost = found.users["lambda"] * (0.2 + 0.8 * found.users["disclosed"])
    assert found.users["reward"] == pytest.approx(found.users["ndcg"] - cost, abs=1e-6)


def test_a_withdrawn_segment_is_trained_on_and_charged_for_but_not_served():
    options = [4, 0, 0, 0, 0]
    kept, deleted = (scripted(options, retention=epochs) for epochs in (2, 0))
    assert kept.epochs["held"].tolist() == [1, 1, 1, 0, 0]
    assert (
        kept.epochs["disclosed"].tolist() == kept.epochs["disclosers"].tolist() == [1, 0, 0, 0, 0]
    )
    charge = kept.users["lambda"].mean() * kept.epochs["held"]
    assert kept.epochs["reward"] == pytest.approx(kept.epochs["ndcg"] - charge, abs=1e-6)
    assert kept.epochs["welfare"] == pytest.approx(kept.epochs["audit_ndcg"] - charge, abs=1e-6)
    # The list is the cold start's, from the popularity in what is held.
    cold = simulate(**BASE | {"model": "popularity", "mechanism": "full", "epochs": 1})
    assert kept.epochs["ndcg"][1] == cold.epochs["ndcg"][0] != deleted.epochs["ndcg"][1]


def test_users_choose_by_an_options_own_cost():
    script = Scripted(jnp.array([4, 0]))  # Its state adds up the rewards that it is told.
    env, params = jaxsim.make(SMALL_LOG, **BASE, policy=script, retention=5, weights=1)
    state, infos = jax.device_get(env.rollout(env.init(params), params, 2))
    utility, cost = infos.users["ndcg"].sum(axis=0), np.asarray(params.privacy_lambda)
    assert cost.any() and state.policy == pytest.approx(utility - cost, abs=1e-6)
    assert infos.users["reward"].sum(axis=0) == pytest.approx(utility - 2 * cost, abs=1e-6)


def test_without_deletion_what_is_held_never_falls():
    found = levered(retention="forever", breach_at=20, breach_factor=100)
    assert (np.diff(found.epochs["held"]) >= 0).all()
    assert found.summary["held"] > 0.9 and found.summary["disclosed_events"] < 0.7


def test_a_minimum_share_changes_nothing_under_one_switch():
    switch = {"mechanism": "all_or_nothing"}
    assert_has_results_of(simulate(**BASE | switch, min_share=0.6), simulate(**BASE | switch))


def test_at_a_minimum_share_of_one_a_finer_menu_loses_its_gain():
    found, free = levered(**INFORMED, min_share=1), levered(**INFORMED)
    switch = simulate(**BASE | INFORMED, mechanism="all_or_nothing")
    assert_identical(found.epochs["audit_ndcg"], switch.epochs["audit_ndcg"])
    assert free.summary["reward"] > found.summary["reward"] == switch.summary["reward"]


def test_any_quarter_of_a_history_meets_a_minimum_of_a_quarter():
    oldest = {"mechanism": "oldest:4", "options": [1, 1]}
    met, free, missed = (scripted(**oldest, min_share=share) for share in (0.25, 0, 0.5))
    assert (met.users["disclosed"] < 0.25).any()
    assert met.summary["ndcg"] == free.summary["ndcg"] != missed.summary["ndcg"]


def test_until_its_launch_a_menu_is_one_switch_and_long_after_it_as_if_always_there():
    launched, switch = (
        levered(launch_at=30, epochs=200),
        simulate(**BASE, mechanism="all_or_nothing"),
    )
    for name in ("disclosed", "audit_ndcg", "exploring"):
        assert_identical(launched.epochs[name][:30], switch.epochs[name][:30])
    assert (
        launched.epochs["exploring"][30:35].mean()
        > 0.15
        > launched.epochs["exploring"][25:30].mean()
    )
    always = levered(epochs=170).summary["disclosers"]
    assert launched.summary["disclosers"] == pytest.approx(always, abs=0.07)
    assert always > switch.summary["disclosers"] + 0.07


def test_a_launch_that_adds_no_option_is_not_announced():
    switch = BASE | {"mechanism": "all_or_nothing"}
    assert_identical(*(simulate(**switch, **one).epochs["ndcg"] for one in ({"launch_at": 9}, {})))


def test_informed_users_start_anew_at_a_breach_and_get_their_retrainings_after_it():
    found, before = levered(**INFORMED, breach_at=13, breach_factor=1000), levered(**INFORMED)
    assert (found.summary["epochs"], found.summary["averaged_epochs"]) == (26, 4)
    assert_identical(found.epochs["reward"][:13], before.epochs["reward"])
    minds = found.users["lambda"] > 0
    assert before.users["disclosed"][minds].any() and not found.users["disclosed"][minds].any()
    assert found.epochs["normal_disclosed"][13] == 0 < found.epochs["normal_disclosed"][14]
    (change,) = found.summary["changes"]
    assert (change["epoch"], change["what"]) == (13, "breach")
    for name in ("disclosed", "welfare"):
        assert change["before"]["means"][name] == pytest.approx(before.summary[name])
        assert change["after"]["means"][name] == pytest.approx(found.summary[name])
        assert change["since"]["means"][name] == pytest.approx(found.epochs[name][13:].mean())


def test_a_breach_multiplies_lambda_and_no_result_reaches_back_across_it():
    found = scripted([4] * 5, breach_at=3, breach_factor=2.5)
    cost = found.users["lambda"].mean() * np.array([1, 1, 1, 2.5, 2.5])
    assert found.epochs["reward"] == pytest.approx(found.epochs["ndcg"] - cost, abs=1e-6)
    assert found.summary["averaged_epochs"] == 2
    assert found.summary["reward"] == pytest.approx(found.epochs["reward"][3:].mean())


def test_only_users_below_the_cold_start_leave_and_they_take_their_data_along():
    assert scripted([0] * 4, churn=1).summary["retained"] == 1
    env, params = jaxsim.make(SMALL_LOG, **BASE, mechanism="full", churn=1, retention="forever")
    users = jax.device_get(env.rollout(env.init(params), params, 2)[1].users)
    cold = simulate(**BASE | {"model": "popularity", "mechanism": "full", "epochs": 1}).users
    stays = users["reward"][0] >= cold["ndcg"]
    assert 0.1 < stays.mean() < 0.9 and users["retained"][0].all()
    assert_identical(users["retained"][1], stays)
    for name in ("held", "disclosed", "ndcg", "audit_ndcg", "reward", "welfare"):
        assert not users[name][1][~stays].any() and users[name][1][stays].any()


def test_those_who_left_count_as_zero_in_every_mean():
    def one(users):
        return 1 + 0 / users.present

    found = levered(churn=0.3, measure=one, regret=True, price=0.01)
    assert 0.1 < found.summary["retained"] < 0.9 and (np.diff(found.epochs["retained"]) <= 0).all()
    assert found.summary["one"] == found.summary["retained"]
    gone = found.users["retained"] == 0
    assert not any(found.users[name][gone].any() for name in ("regret", "payments", "exploring"))


@pytest.mark.parametrize("users", [{}, {"policy": "informed"}])
def test_together_they_resume_exactly_and_stack(users, tmp_path):
    settings = BASE | ACTIVE | users | {"retrain_every": 3, "epochs": 23, "regret": True}
    settings |= {"privacy_epsilon": 6, "measure": "coverage"}
    simulate(**settings | {"epochs": 11}, out=tmp_path)
    whole = simulate(**settings)
    assert_same_results(simulate(**settings, out=tmp_path), whole)
    assert whole.summary["retained"] < 1 and len(whole.summary["changes"]) == 2
    runs = [{"retention": "forever", "launch_at": 6, "seed": 1}, {}]
    stacked = jaxsim.run_many(
        SMALL_LOG, runs, batch_size=2, progress=False, **NO_TRAINING | settings
    )
    for name in ("disclosed", "trained_on", "retained", "coverage"):
        assert stacked[1].epochs[name] == pytest.approx(whole.epochs[name], abs=1e-6)
    assert stacked[1].users["reward"] == pytest.approx(whole.users["reward"], abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"breach_factor": 2}, "without --breach_at"),
        ({"training_cost_share": 0.2}, "without --withhold"),
        ({"churn_window": 3}, "without --churn"),
        ({"noise_reaches": "both"}, "without --privacy_epsilon"),
        ({"launch_at": 40, "epochs": 40}, "launch in epoch 40 would never come"),
        ({"retention": "never"}, "or forever"),
        ({"model": "ncf", "withhold": "serving"}, "Leave out --withhold"),
        ({"model": "ncf", "retention": 2}, "Leave out --retention"),
        ({"model": "ncf", "min_share": 0.5, "cold_start": "model"}, "--cold_start=popularity"),
    ],
)
def test_contradictions_are_refused_before_any_training(settings, message):
    with pytest.raises(jaxsim.UserError, match=message):
        experiment_of(**settings)


def test_a_run_with_no_retraining_since_its_change_has_no_regret():
    settings = BASE | {"breach_at": 4, "retrain_every": 3, "regret": True}
    assert simulate(**settings | {"epochs": 6}).summary["regret"] is None
    assert simulate(**settings | {"epochs": 7}).summary["regret"] > 0
