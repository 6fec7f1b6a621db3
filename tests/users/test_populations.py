"""Weights and groups from a user table or a Rasch fit, and the columns that no recommender gets."""

import csv
import dataclasses
import json
import shlex

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from support import NO_TRAINING, SMALL_LOG, UNFILTERED, assert_identical, experiment_of, simulate

import jaxsim
from jaxsim.analysis.commands import run_command
from jaxsim.analysis.reports.comparison import scenarios
from jaxsim.analysis.reports.verdict import verdict
from jaxsim.nudging.model import PAPER_MODEL
from jaxsim.runner.populations import STALLED
from jaxsim.runner.sweeps.variants import VARIANTS

DATA = "synthetic:30/150/600"
NAMES = ['=1+1, "so"', "<b>ü</b>", "nan"]
NUMBER = np.array([int(user[1:]) for user in SMALL_LOG.user_ids])  # u0, u1, u10 and so on
USERS = pd.DataFrame(
    {"user": [f"u{n}" for n in range(30)], "W": np.arange(30) / 4, "kind": NAMES * 10, "age": 30}
)
MEASURED = {"weight_column": "w", "group_column": "kind"}


def log_with(table=USERS, **settings):
    return jaxsim.load(DATA, user_table=table, **UNFILTERED | settings)


def saved_fit(folder, **fields):
    folder.mkdir()
    model = dataclasses.replace(PAPER_MODEL, bounds=None, **fields)
    (folder / "model.json").write_text(json.dumps(model.as_json()))
    return folder


def test_weights_and_groups_go_by_id_and_set_lambda():
    experiment = experiment_of(log_with(**MEASURED), privacy_scale="own")
    group, privacy_lambda = experiment.draw_population(np.full(30, 0.5, np.float32))
    assert privacy_lambda.tolist() == (NUMBER / 8).tolist()
    assert [experiment.group_names[n] for n in group] == [NAMES[n % 3] for n in NUMBER]
    assert experiment.uncalibrated.indifferent.tolist() == (NUMBER == 0).tolist()
    learning = experiment_of(log_with(**MEASURED), indifferent_users="learn")
    assert not learning.uncalibrated.indifferent.any()


def test_either_column_works_alone():
    thirds = experiment_of(log_with(weight_column="w")).people
    assert np.bincount(thirds.group).tolist() == [1, 10, 9, 10]
    assert (np.diff(thirds.group[np.argsort(thirds.weight)]) >= 0).all()
    few = experiment_of(log_with(USERS.assign(W=[0, 1, 10] * 10), weight_column="w"))
    assert few.group_names == ("non_sensitive", "normal", "sensitive")
    named, usual = experiment_of(log_with(group_column="kind")).people, experiment_of().people
    assert (named.weight.tolist(), named.group_names) == (usual.weight.tolist(), (*sorted(NAMES),))


def test_the_identity_follows_the_values_and_not_the_file(tmp_path):
    USERS[::-1].to_csv(tmp_path / "german.csv", sep=";", decimal=",", index=False)
    tables = USERS, tmp_path / "german.csv", USERS.assign(W=1), USERS.assign(kind=NAMES[::-1] * 10)
    first, same, *others = (experiment_of(log_with(t, **MEASURED)).identity for t in tables)
    assert first == same and first not in others


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (USERS[2:], "no weight in --weight_column=w: 2 of the run's 30, such as 'u0'"),
        (USERS.assign(kind=["a", None] * 15), "no group in --group_column=kind: 15"),
        (USERS.assign(W="high"), "user 'u0' has 'high', which is not plainly a number"),
        (USERS.assign(W="1,250"), "'1,250', which is not plainly"),
        (USERS.assign(W=-1), "not from 0 to"),
        (USERS.assign(kind=USERS.user), "has 30 values.*8 groups"),
        (USERS.assign(kind="audit"), "another column 'audit_ndcg'"),
        (USERS.assign(kind=["a", "a_audit"] * 15), "another column 'a_audit_ndcg'"),
        (USERS.assign(kind="everyone"), "cannot be called 'everyone'"),
        (USERS.assign(kind="\x1b[2J"), "visible characters"),
        (USERS.drop(columns="W"), "no column 'w' for --weight_column.*kind, age"),
    ],
)
def test_a_faulty_table_is_explained(table, cause):
    with pytest.raises(jaxsim.UserError, match=cause):
        experiment_of(log_with(table, **MEASURED)).record_shapes()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"weight_column": "w", "weights": "1/2"}, "Leave out --weights"),
        ({"weight_column": "w", "weights_from": "fit"}, "Leave out --weights_from"),
        ({"weights_from": "fit", "shares": "1/1/2"}, "Leave out --shares"),
        ({"group_column": "genre", "population": "a:b"}, "Leave out --group_column"),
        ({"weights_from": "absent"}, "Give the --out of jaxsim rasch"),
        ({"infer": "sex"}, "no column 'sex' for --infer.*genre, region"),
        ({"infer": "genre", "max_users": 1}, "only the value 'g.' among the run's 1 users"),
        ({"infer": "genre", "profiles": True}, "Set --profile_columns=region"),
    ],
    ids=str,
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(jaxsim.UserError, match=cause):
        experiment_of(DATA, **UNFILTERED, **settings)


def test_private_columns_stay_out_of_profiles_unless_they_are_named():
    assert log_with(**MEASURED).profile == log_with(infer="kind").profile == {}
    assert list(log_with().profile) == ["age", "kind", "w"]
    assert list(log_with(**MEASURED, profiles=True).profile) == ["age"]
    assert list(log_with(**MEASURED, profile_columns="kind").profile) == ["kind"]


@pytest.mark.parametrize("settings", [{}, {"profile_columns": "genre", "max_users": 28, "gap": 6}])
def test_infer_changes_nothing_that_a_run_is_made_of(settings):
    settings = UNFILTERED | settings
    plain, inferring = (experiment_of(DATA, infer=one, **settings) for one in (None, "region"))
    assert plain.identity == inferring.identity
    assert_identical(plain.uncalibrated.events, inferring.uncalibrated.events)
    histories, region = (
        inferring.holdout.histories,
        jaxsim.synthetic(30, 150, 600).profile["region"],
    )
    expected = [region[int(user[1:])] for user in histories.user_ids]
    assert histories.user_columns["region"].tolist() == expected


def test_a_prepared_log_serves_the_columns_that_it_holds(tmp_path):
    log_with(private_columns="w/kind", out=(out := tmp_path / "log"))
    direct = experiment_of(log_with(**MEASURED))
    assert experiment_of(out, infer="kind", **MEASURED).identity == direct.identity
    with pytest.raises(jaxsim.UserError, match="again from its source, with --infer=age"):
        experiment_of(out, infer="age")
    with pytest.raises(jaxsim.UserError, match="--infer cannot be swept"):
        jaxsim.sweep(out, infer="kind,w", **NO_TRAINING)


def test_weights_from_a_fit_are_exp_of_minus_its_appetites(tmp_path):
    fit, moved = (saved_fit(tmp_path / name, prior_variance=2.25) for name in "ab")
    first, second = (experiment_of(weights_from=fit, seed=seed) for seed in (0, 1))
    appetite = -np.log(first.people.weight)
    assert (np.median(appetite), appetite.std()) == pytest.approx((0, 1.5), abs=0.04)
    assert sorted(first.people.weight) == sorted(second.people.weight)
    assert (first.people.weight != second.people.weight).any()
    assert experiment_of(weights_from=moved).identity == first.identity
    assert experiment_of(weights_from=saved_fit(tmp_path / "c")).identity != first.identity


def test_the_robustness_table_scales_measured_weights_and_keeps_the_groups():
    main = experiment_of(log := log_with(weight_column="w"))
    changes = VARIANTS["weights_doubled"].changes(main.holdout.settings, log)
    doubled = experiment_of(log, **changes).people
    assert_identical((doubled.weight, doubled.group), (2 * main.people.weight, main.people.group))


def by_column(key, gain, scale=1.0, *, users):
    weight = users.user_columns["w"].astype(float)
    return users.user_ids == "u7", scale * weight * jnp.maximum(gain, 0)


def released(key, gain, users=3):
    return gain > 0, users * jnp.maximum(gain, 0)


def test_a_function_gets_the_users_only_if_it_needs_them():
    log, gain = log_with(private_columns="w"), np.ones(30, np.float32)
    experiment = experiment_of(log, population=f"{__name__}:by_column:4")
    assert_identical(experiment.draw_population(gain), (NUMBER == 7, NUMBER))
    other = log_with(USERS.assign(W=1), private_columns="w")
    assert (
        experiment_of(other, population=f"{__name__}:by_column:4").identity != experiment.identity
    )
    for arguments, value in {"": 3, ":5": 5}.items():
        experiment = experiment_of(log, population=f"{__name__}:released{arguments}")
        assert (experiment.draw_population(gain)[1] == value).all()
    with pytest.raises(jaxsim.UserError, match="--private_columns=w"):
        experiment_of(population=by_column)


def test_names_survive_a_folder_a_resume_and_a_report(tmp_path, no_drawing, monkeypatch):
    monkeypatch.setattr("jaxsim.runner.result.png", lambda chart: b"")
    USERS.to_csv(table := tmp_path / "users.csv", index=False)
    settings = UNFILTERED | MEASURED | {"user_table": table, "out": tmp_path / "run"}
    simulate(DATA, epochs=1, **settings)
    result = simulate(DATA, epochs=2, **settings)
    weights = {name: group["weight"] for name, group in result.summary["groups"].items()}
    assert weights == dict(zip(NAMES, (3.38, 3.62, 3.88), strict=True))

    (run,) = jaxsim.read_study(tmp_path / "run").members
    assert list(run.epochs) == list(result.epochs) and set(run.users["group"]) == set(NAMES)
    assert run.users["weight"].tolist() == (NUMBER / 4).tolist()
    header = next(csv.reader((tmp_path / "run" / "epochs.csv").read_text("utf-8").splitlines()))
    assert f"'{NAMES[0]}_ndcg" in header
    assert {"--weight_column=w", f"--user_table={table}"} < {*shlex.split(run_command(run))}

    jaxsim.report(tmp_path / "run", out=tmp_path / "report")
    page = (tmp_path / "report" / "report.html").read_text("utf-8")
    assert "&lt;b&gt;ü" in page and "<b>ü" not in page and "assumed, not measured" not in page


def test_informed_users_who_never_start_are_no_evidence(
    tmp_path, in_process, no_drawing, monkeypatch
):
    monkeypatch.setattr("jaxsim.runner.result.png", lambda chart: b"")
    monkeypatch.setattr("jaxsim.runner.sweeps.plan.VARIANTS", {"none": VARIANTS["none"]})
    grid = {"mechanism": "all_or_nothing,latest:4", "policy": "informed", "epochs": 2}
    grid |= {"privacy_scale": "own"}
    grid |= NO_TRAINING | {"weights_from": saved_fit(tmp_path / "fit"), "progress": False}
    study = jaxsim.sweep(SMALL_LOG, out=tmp_path / "sweep", **grid)
    assert all(STALLED in " ".join(summary["notes"]) for summary in study.summaries)
    (scenario,) = scenarios(study)
    assert verdict(scenario).endswith("nobody began to disclose.")
    assert [(one.state, one.reason) for one in scenario.variants] == [("skipped", STALLED)]
