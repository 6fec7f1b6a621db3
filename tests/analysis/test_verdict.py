"""What a report claims, and what the robustness table does to that."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from made_up_runs import GROUP, USERS, WAVE, made_up

import jaxsim
from jaxsim.analysis.differences import new_differences
from jaxsim.analysis.paper.kept import kept
from jaxsim.analysis.reports.comparison import scenarios
from jaxsim.analysis.study import Reruns
from jaxsim.cli.report import render
from jaxsim.config.registry import BUILT_IN
from jaxsim.mechanisms.words import offer_in_words
from jaxsim.runner.wording import target_delay

MENUS = ("all_or_nothing", "latest:4", "oldest:4")
UNSOUND = {"lambda_is_sound": False}


def runs(*audits, **how):
    return [made_up(name, audit, **how) for name, audit in zip(MENUS, audits, strict=True)]


MAIN = runs(0.1, 0.5, 0.3)


@pytest.fixture
def report(tmp_path, no_drawing):
    def report(members, **variants):
        reruns = {n: v if isinstance(v, Reruns) else Reruns(v, []) for n, v in variants.items()}
        found = jaxsim.report(jaxsim.Study(tmp_path, "", members, reruns=reruns))
        return json.loads(json.dumps(found))

    return report


def test_a_pick_survives_a_rival_that_is_ahead_but_not_clearly(report):
    # 2.1 standard errors are not enough for two rivals.
    skipped = Reruns([], [(run.labels, "No dates.") for run in MAIN])
    found = report(MAIN, none=MAIN, gap=runs(0.1, 0.3, 0.33 + 0.1 * WAVE), visit=skipped)
    (scenario,) = found["scenarios"]
    assert found["answer"] == (
        "Pick latest:4. Every finer menu beats one switch, under every assumption tried."
    )
    assert [(v["variant"], v["leader"], v["skipped"]) for v in scenario["robustness"]] == [
        ("none", "latest:4", None),
        ("gap", "oldest:4", None),
        ("visit", None, "No dates."),
    ]
    assert scenario["robustness"][0]["gains"]["oldest:4"] == pytest.approx([0.2] * 3)
    page = Path(found["page"])
    for shown in (page.read_text(), " ".join(render(found).split())):
        assert "Not checked with the last visit held out. No dates." in shown
    assert "+0.40" not in render(found) and "+40.00*" in render(found)
    assert all("skipped" in page.with_name(f"robustness.{e}").read_text() for e in ("csv", "tex"))


def test_one_clear_loss_ends_a_pick_however_many_variants_there_are(report):
    others = dict.fromkeys(["none", "visit", "own_lambda", "seen_filter"], MAIN)
    found = report(MAIN, gap=runs(0.3, 0.3, 0.335 + 0.1 * WAVE), **others)
    assert found["scenarios"][0]["winner"] is None
    assert found["answer"] == (
        "Every finer menu beats one switch, though not clearly under every assumption. latest:4 "
        "leads, but oldest:4 beats it with a gap of 10 events before the held-out ones."
    )


@pytest.mark.parametrize(("error", "state"), [(None, "unfinished"), ("No memory.", "failed")])
def test_there_is_no_pick_until_every_rerun_has_finished(report, error, state):
    last = dataclasses.replace(MAIN[2], summary=None, error=error)
    found = report(MAIN, none=MAIN, gap=[*MAIN[:2], last])
    (scenario,) = found["scenarios"]
    assert (scenario["winner"], scenario["robustness"][1]["state"]) == (None, state)
    assert found["answer"].startswith("Every finer menu beats one switch. latest:4 leads, but")


def test_each_scenario_has_its_own_reruns(report):
    usual = runs(0.1, 0.5, 0.3, shares=1)
    found = report(usual + runs(0.1, 0.5, 0.3, shares=2), none=usual + runs(0, 0.3, 0.5, shares=2))
    assert [scenario["winner"] for scenario in found["scenarios"]] == ["latest:4", None]
    assert found["answer"].endswith("A leader is overturned with informed users.")


def test_an_unsound_lambda_names_no_winner_but_can_overturn_one(report):
    found = report(runs(0.1, 0.5, 0.3, about=UNSOUND))
    assert found["answer"].startswith("No winner") and "cold start" in found["notes"][0]
    assert found["scenarios"][0]["winner"] is None
    (scenario,) = report(MAIN, gap=runs(0.9, 0.1, 0.5, about=UNSOUND))["scenarios"]
    assert scenario["winner"] is None and "cold start" in scenario["robustness"][0]["reason"]
    assert "not clearly under every assumption" in scenario["answer"]
    (scenario,) = report(MAIN, gap=runs(0.1, 0.5, 0.3, about=UNSOUND))["scenarios"]
    assert scenario["winner"] == "latest:4"


def test_every_finer_menu_must_win_allowing_for_their_number(report):
    found = report(runs(0.1, 0.5, 0.13 + 0.1 * WAVE))
    assert found["answer"] == "Pick latest:4. latest:4 beats one switch."
    assert report(runs(0.1, 0.5, 0.5))["answer"] == (
        "Every finer menu beats one switch. The data cannot tell latest:4 and oldest:4 apart."
    )


def test_a_placebo_is_never_simply_picked(report):
    found = report([*MAIN, made_up("random:4", 0.9)])
    assert found["answer"].startswith("random:4 is best, but is a placebo")
    assert "latest:4 does not clearly beat it" in " ".join(found["scenarios"][0]["findings"])


def test_a_menu_that_cannot_be_told_from_its_placebo_is_not_said_to_beat_it(report):
    found = report([*MAIN, made_up("random:4", 0.47 + 0.1 * WAVE)])
    assert "cannot tell latest:4 and random:4 (a placebo) apart" in found["answer"]
    assert "does not clearly beat it" in " ".join(found["scenarios"][0]["findings"])


def as_archived(members):
    """The runs without their users, and the differences that an archive keeps."""
    bare = [dataclasses.replace(run, users={}) for run in members]
    return jaxsim.Study(None, "", bare, differences=new_differences(members, {}))


@pytest.mark.parametrize("order", [1, -1])
def test_a_group_that_is_worse_off_is_named_on_top_with_its_share(tmp_path, no_drawing, order):
    welfare = np.where(GROUP == "normal", 0.1, np.resize([-0.1, -0.1, -0.1, 0, 0.01], USERS))
    members = [made_up(MENUS[0], 0.5), made_up(MENUS[1], 0.6, users={"welfare": welfare})][::order]
    for study in (jaxsim.Study(None, "", members), as_archived(members)):
        found = jaxsim.report(study, out=tmp_path)
        assert found["notes"][0].startswith("The sensitive group is worse off with latest:4")
        assert "60% of its users" in found["notes"][0] and "normal" not in str(found["notes"])
        assert found["scenarios"][0]["ranking"][0]["Users worse off"] == pytest.approx(0.3)


def test_a_loss_that_may_be_chance_is_called_so(report):
    welfare = np.where(GROUP == "normal", 0.1, -0.04 + 0.1 * WAVE)
    found = report([made_up(MENUS[0], 0.5), made_up(MENUS[1], 0.6, users={"welfare": welfare})])
    assert found["notes"][0].startswith("The sensitive group may be worse off")


def test_the_interval_of_kept_covers_the_true_ratio_and_survives_archiving():
    random, covered = np.random.default_rng(0), []
    base = made_up(MENUS[0], 0.0, users={"ndcg": np.zeros(USERS)})
    for _ in range(300):
        rewarded = random.normal(1, 1.5, USERS)
        ours = made_up("a", 0.6 * rewarded + random.normal(0, 0.3, USERS), users={"ndcg": rewarded})
        (scenario,) = scenarios(jaxsim.Study(None, "", [base, ours]))
        found = kept(scenario.entry("a"), scenario.baseline)
        covered.append(found.low < 0.6 < found.high)
    assert 0.92 < np.mean(covered) < 0.98
    (archived,) = scenarios(as_archived([base, ours]))
    assert kept(archived.entry("a"), archived.baseline) == pytest.approx(found)
    (unclear,) = scenarios(
        jaxsim.Study(None, "", [base, made_up("a", 1, users={"ndcg": WAVE + 0.1})])
    )
    assert kept(unclear.entry("a"), unclear.baseline) == pytest.approx((10, -np.inf, np.inf))


def test_informed_users_are_never_said_to_explore(report):
    informed = {"policy": "informed", "exploring": 0.5, "averaged_epochs": 40}
    page = Path(report(runs(0.1, 0.5, 0.3, about=informed))["page"]).read_text().lower()
    assert "come to rest" in page and "explor" not in page and "more epochs" not in page


def test_every_built_in_menu_is_put_in_words():
    numbered = BUILT_IN["mechanism"].keys() - {"full", MENUS[0], "menu"}
    offers = set(map(offer_in_words, [*(f"{name}:7" for name in numbered), "menu:last=7"]))
    assert len(offers) == len(BUILT_IN["mechanism"]) - 2 and all("7" in offer for offer in offers)
    assert (
        offer_in_words("last:4/16") == "Disclose nothing, the last 4 or 16 events, or everything."
    )
    assert offer_in_words("table:a/b.csv", ["No", "Yes"]).endswith(": No; Yes.")


@pytest.mark.parametrize(
    ("about", "expected"),
    [
        ({"audit_items": 0}, "item comes 1 event after"),
        ({"reward_items": 10, "audit_items": 10, "gap": 5}, "items come 6 to 25 events after"),
        ({"target_delay_events": 10.5, "target_delay_seconds": 250.0}, "4 minutes (10.5 events)"),
        ({"target_delay_events": 1.0, "target_delay_seconds": None}, "1 event after"),
    ],
)
def test_the_targets_delay_is_said_from_whatever_a_run_has(about, expected):
    assert expected in target_delay(about)
