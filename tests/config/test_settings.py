"""A setting that is accepted takes effect. Any other is refused, however it was given."""

import numpy as np
import pytest
from support import NO_TRAINING, PROFILED_LOG, SMALL_LOG, UNFILTERED, experiment_of

import jaxsim
from jaxsim.config.declarations import declarations
from jaxsim.runner.sweeps.grid import expand

DATA = "synthetic:30/150/600"


class Reckless(jaxsim.EpsilonGreedy):
    initial_epsilon = 5.0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"policy": "epsilon_greedy:5.0"}, "initial_epsilon must be a number from 0 to 1"),
        ({"policy": jaxsim.EpsilonGreedy(5.0)}, "initial_epsilon must be"),
        ({"policy": Reckless}, "initial_epsilon must be"),
        ({"policy": "ucb:-1"}, "scale must be"),
        ({"policy": "ucb:1e999"}, "scale must be"),
        ({"policy": "thompson:-1"}, "scale must be"),
        ({"policy": "softmax:-1"}, "temperature must be"),
        ({"model": "ease:1000/7"}, "recency must be"),
        ({"calibration_model": "ease:0"}, "ridge must be"),
        ({"model": jaxsim.GRU4Rec(width=0)}, "width must be"),
        ({"lever": jaxsim.Payment(-1)}, "price must be"),
        ({"cost": "power:1e999"}, "exponent above 0 and up to"),
        ({"cost": "weighted:1/1/1/99999999999"}, "from 1e-9 to 1e9"),
        ({"mechanism": "latest:{[]:1}"}, "whole number"),
        ({"appetite": 0.3, "nudges": False}, "--appetite has no effect with --nudges=false"),
        ({"sensitivities": 0.3, "nudges": False}, "--sensitivities has no effect"),
        ({"profile_split": "separate", "profiles": False}, "--profile_split has no effect"),
        ({"profile_columns": "age", "profiles": False}, "--profile_columns has no effect"),
        ({"user_table": "users.csv", "profiles": False}, "--user_table has no effect"),
        ({"item_table": "items.csv", "categories": False}, "--item_table has no effect"),
        ({"recipe": "paper"}, "--recipe means nothing to popularity"),
        ({"model": "bisa", "loss": "full_softmax", "negatives": 5}, "with --loss=full_softmax"),
        ({"policy": "epsilon_greedy:0.5", "initial_epsilon": 0.2}, "but --initial_epsilon sets"),
        ({"model": jaxsim.EASE(ridge=5), "ridge": 7}, "ridge=5, but --ridge sets it to 7"),
        (
            {"model": jaxsim.GRU4Rec(learning_rate=0.01), "recipe": "paper"},
            "but --recipe=paper sets",
        ),
    ],
    ids=str,
)
def test_what_is_out_of_range_or_would_be_ignored_is_refused(settings, cause):
    with pytest.raises(jaxsim.UserError, match=cause):
        experiment_of(DATA, **UNFILTERED, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"price": 0, "attention": 1, "switching_cost": 0, "nudges": False},
        {"profile_split": "together", "profiles": False, "recipe": "fast"},
        {"mechanism": "full", "policy": "ucb"},
        {"eval_negatives": 10_000},
        {"policy": "epsilon_greedy:0.2", "initial_epsilon": 0.2},
    ],
    ids=str,
)
def test_neutral_values_stay_accepted(settings):
    assert experiment_of(**settings).epochs == 400


def test_large_weights_of_a_cost_do_not_overflow():
    small, large = (f"weighted:{scale}/{scale}/{scale}/{2 * scale}" for scale in (1, 5 * 10**8))
    costs = (experiment_of(cost=cost).uncalibrated.offer.cost for cost in (small, large))
    np.testing.assert_allclose(*costs, rtol=1e-6)


def test_set_holds_a_field_with_no_flag_to_its_range():
    with pytest.raises(jaxsim.UserError, match="scale must be"):
        experiment_of(policy="ucb").uncalibrated.set(scale=-1)


def test_certificates_without_a_scheduler_are_refused():
    with pytest.raises(jaxsim.UserError, match="--scheduler"):
        jaxsim.sweep(SMALL_LOG, tls_cert="cert.pem", **NO_TRAINING)


@pytest.mark.parametrize(
    ("grid", "setting", "values"),
    [
        ({"nudges": "false,true", "appetite": "0.2,0.4"}, "appetite", [None, 0.2, 0.4]),
        ({"model": "ease,ncf", "recipe": "paper"}, "recipe", [None, "paper"]),
        ({"policy": "ucb,epsilon_greedy", "initial_epsilon": 0.1}, "initial_epsilon", [None, 0.1]),
    ],
)
def test_a_sweep_gives_a_setting_only_to_the_runs_that_use_it(grid, setting, values):
    assert [point.given.get(setting) for point in expand(grid)] == values


# They change no number that the run's identity stands for, or act through the data's hash.
NEUTRAL = {"epochs", "regret", "measure", "categories", "infer"}
TRIED = {
    "mechanism": ["latest:3", "oldest:4"],
    "cost": ["power:2", "weighted:1/2/3/4/5"],
    "utility": ["hit_ratio", "ndcg:10"],
    "policy": ["ucb", "epsilon_greedy:0.1"],
    "model": ["ease", "ease:10", "bisa"],
    "calibration_model": ["ease", "ease:10"],
    "lever": [jaxsim.Payment(0.5)],
    "population": [lambda key, gain: (gain > 0, gain * gain)],
    "measure": [lambda users: users.share],
    "split": [str(np.datetime64(int(np.median(SMALL_LOG.time)), "s"))],
    "shares": ["1/2/3"],
    "profile_columns": [next(iter(PROFILED_LOG.profile))],
    "infer": ["region"],
    "time_format": ["ms"],
    "where": ["item!=1"],
    **{name: ["other"] for name in declarations() if name.endswith(("_column", "_table"))},
}
ANY = [True, False, 0, 1, 2, 7, 16, 0.3, "0/1/5"]


def candidates(name):
    declared = declarations()[name].type
    choices = declared.expected.removeprefix("one of ").split(", ")
    return TRIED.get(name) or (choices if declared.expected.startswith("one of") else ANY)


def test_any_accepted_setting_changes_the_identity_or_is_known_to_be_neutral():
    random, accepted = np.random.default_rng(0), set()
    bases = [{"model": model} | UNFILTERED for model in ("gru4rec", "bisa", "ease")]
    needed = {one.needs: 1 for one in declarations().values() if one.needs}
    bases.append(UNFILTERED | needed | {"withhold": "training"})
    identities = [experiment_of(DATA, **base).identity for base in bases]
    for name, declared in declarations().items():
        trials = [(at, value) for at in range(len(bases)) for value in candidates(name)]
        for at, value in (trials[place] for place in random.permutation(len(trials))):
            try:
                identity = experiment_of(DATA, **bases[at] | {name: value}).identity
            except jaxsim.UserError:
                continue
            as_cast = declared.type.cast(value)
            if as_cast not in (declared.default, identities[at].get(name)):
                assert identity != identities[at] or name in NEUTRAL, (name, value)
                accepted.add(name)
                break
    # A synthetic log has no columns and no files.
    assert declarations().keys() - accepted <= {n for n, d in declarations().items() if d.recorded}
