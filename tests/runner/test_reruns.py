"""The runs of the robustness table."""

import shutil

import jax.numpy as jnp
import pytest
from support import NO_TRAINING, SMALL_LOG, log_of, snapshot

import jaxsim
from jaxsim.runner.sweeps.grid import expand
from jaxsim.runner.sweeps.plan import Planner
from jaxsim.runner.sweeps.variants import VARIANTS

MENUS = ["full", "all_or_nothing", "oldest:1"]


def planned(log=SMALL_LOG, **grid):
    """The first mechanism's rerun of each variant, or why there is none."""
    planner, points = Planner(log, None, lambda job: False), expand({"mechanism": MENUS} | grid)
    reruns = planner.reruns(points, planner.jobs(points))
    assert "full" not in {rerun.labels["mechanism"] for rerun in reruns}
    return {rerun.variant: rerun.job or rerun.skipped for rerun in reversed(reruns)}


def test_each_variant_changes_one_assumption_of_informed_users():
    log = log_of(
        " / ".join(f"u{u},{t},{10**9 + t + 4000 * (t > 20)}" for u in range(100) for t in range(30))
    )
    jobs = planned(log, retrain_every=10, initial_epsilon=0.2, price=0.1, model="ease")
    plain = jobs["none"].build().identity
    assert (plain["policy"], plain["retrain_every"], plain["price"]) == ("informed", 1, 0.1)
    assert {(job.epochs, job.settings.regret) for job in jobs.values()} == {(13, False)}
    changes = {
        variant: {k: v for k, v in job.build().identity.items() if v != plain[k] and k != "menu"}
        for variant, job in jobs.items()
    }
    assert changes == {
        "none": {},
        "gap": {"gap": 10},
        "seen_filter": {"seen_filter": "disclosed"},
        "weights_halved": {"weights": [0, 0.5, 5]},
        "weights_doubled": {"weights": [0, 2, 20]},
        "own_lambda": {"privacy_scale": "own"},
        "visit": {"split": "visit"},
    }


class ForThirty(jaxsim.Lever):
    def settle(self, state, outcome, world):
        return state, outcome.replace(transfer=outcome.transfer + jnp.arange(30.0))


@pytest.mark.parametrize(
    ("grid", "variant", "reason"),
    [
        ({}, "visit", "Users with two visits: "),
        ({"model": "ncf"}, "none", "ncf has weights for each user"),
        ({"seen_filter": "none"}, "seen_filter", "already"),
        ({"privacy_scale": "own"}, "own_lambda", "already"),
        ({"population": lambda key, gain: (gain > 0, gain**2)}, "weights_halved", "own population"),
        ({"lever": ForThirty}, "gap", "incompatible shapes"),
    ],
)
def test_a_variant_that_the_runs_cannot_support_is_skipped(grid, variant, reason):
    assert reason in planned(**grid)[variant]


def test_a_sweep_of_one_mechanism_has_none():
    assert planned(mechanism=MENUS[:2], price=[0, 1]) == {}


def test_they_count_in_a_dry_run_stay_out_of_the_tables_resume_and_are_archived(
    tmp_path, in_process
):
    out, archive = tmp_path / "out", tmp_path / "kept" / "menus.json"
    given = NO_TRAINING | {"mechanism": MENUS[1:], "epochs": 2, "progress": False, "out": out}
    estimate = jaxsim.estimate(SMALL_LOG, **given)
    assert (len(estimate["runs"]), estimate["robustness_left"]) == (2, 12)
    assert not jaxsim.sweep(SMALL_LOG, robustness=False, **given).reruns

    study = jaxsim.sweep(SMALL_LOG, archive=archive, **given)
    assert len(study.runs["seed"]) == 2 and (study.others, study.notes) == (0, [])
    for found in (study, jaxsim.read_study(out), jaxsim.read_study(archive)):
        assert list(found.reruns) == list(VARIANTS) and len(found.reruns["visit"].skipped) == 2
        gapped = found.reruns["gap"].members
        assert [run.labels for run in gapped] == [run.labels for run in study.members]
        assert [(run.summary["gap"], run.summary["epochs"]) for run in gapped] == [(10, 2)] * 2
    assert len(jaxsim.read_study(archive).differences) == 1 + 6

    shutil.rmtree(lost := out / "robustness" / study.reruns["gap"].members[0].name)
    before = snapshot(out)
    jaxsim.sweep(SMALL_LOG, **given)
    assert {path for path, content in snapshot(out).items() if content != before.get(path)} == {
        lost,
        *lost.iterdir(),
    }


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({"launch_at": 100}, {"launch_at": 13, "epochs": 26}),
        ({"launch_at": "100", "breach_at": 104}, {"launch_at": 13, "breach_at": 17, "epochs": 30}),
        ({"breach_at": 50, "epochs": 52, "retention": "forever"}, {"breach_at": 13, "epochs": 15}),
        ({"breach_at": 50, "breach_factor": 1}, {"breach_at": 50, "epochs": 13}),
        ({"retention": 30, "retrain_every": 10}, {"retrain_every": 10, "epochs": 400}),
    ],
)
def test_a_rerun_has_its_runs_changes_as_soon_as_informed_users_have_settled(grid, expected):
    job = planned(**NO_TRAINING | grid)["none"]
    found = job.build().identity | {"epochs": job.epochs}
    assert {name: found[name] for name in expected} == expected and found["policy"] == "informed"
