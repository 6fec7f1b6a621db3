import contextlib
import dataclasses
import json
import shlex
import shutil
from unittest import mock

import jax
import numpy as np
import pytest
from design import shortfall_from_the_best
from support import PROFILED_LOG, QUICK_FLAGS, SMALL_LOG, UNFILTERED, snapshot

import jaxsim
from jaxsim.cli.main import execute
from jaxsim.designing import verdict
from jaxsim.designing.brief import make_brief
from jaxsim.designing.confirmation import Confirmation
from jaxsim.designing.playing import Player
from jaxsim.designing.record import Record
from jaxsim.designing.search import search
from jaxsim.designing.table import Table
from jaxsim.runner.sweeps.options import Options
from jaxsim.runner.sweeps.variants import VARIANTS

EASE = {"model": "ease", "calibration_model": "ease", "privacy_scale": "own"}
SEARCH = EASE | {
    "max_options": 3,
    "epochs": 3,
    "candidates": "last=1/last=2/last=6/latest=50%/oldest=25%/oldest=50%",
    "default_candidates": False,
}
DESIGN = SEARCH | {"constraints": "disclosed_events<=90%", "seeds": "1,2"}
FLAGS = [
    "--data=synthetic:30/150/600",
    *(f"--{name}={value}" for name, value in (UNFILTERED | DESIGN).items()),
]

pytestmark = pytest.mark.usefixtures("in_process")


def brief_of(log=SMALL_LOG, **settings):
    return make_brief(log, Options(progress=False), settings)


@pytest.fixture(scope="module", autouse=True)
def two_variants_and_no_plots_of_runs():
    """One is run, and this log has too few users for the other."""
    variants = {name: VARIANTS[name] for name in ("none", "visit")}
    with (
        mock.patch("jaxsim.runner.sweeps.plan.VARIANTS", variants),
        mock.patch("jaxsim.runner.result.png", lambda chart: b""),
    ):
        yield


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    out = tmp_path_factory.mktemp("design")
    with mock.patch("jaxsim.runner.sweeps.sweep._has_accelerator", lambda devices: True):
        return out, jaxsim.design(SMALL_LOG, out=out, progress=False, **DESIGN)


def test_the_search_finds_the_menu_that_playing_every_one_finds():
    behind = shortfall_from_the_best(SMALL_LOG, **SEARCH)
    assert behind.mean <= behind.error


def test_the_search_never_reads_the_other_users_results(designed, monkeypatch):
    brief, keep, tables = brief_of(**DESIGN), Player._keep, Player.tables
    others = brief.confirming.members(SMALL_LOG.user_ids)

    def hidden(column):
        return np.where(others, np.nan, column) if column.dtype.kind == "f" else column

    def keep_hidden(player, job, result):
        keep(player, job, dataclasses.replace(result, users=jax.tree.map(hidden, result.users)))

    monkeypatch.setattr(Player, "_keep", keep_hidden)
    monkeypatch.setattr(Player, "tables", lambda *given: jax.tree.map(hidden, tables(*given)))
    search(brief, record := Record())
    gains = {row["mechanism"]: row["search_gain"] for row in designed[1]["search"]["played"]}
    assert {menu: one.scores[0] for menu, one in record.played.items()} == gains


def test_the_gain_is_that_of_plain_runs_on_the_other_users(designed):
    out, found = designed
    members = brief_of(**DESIGN).confirming.members(SMALL_LOG.user_ids)
    users = jaxsim.read_study(out / "confirmation").users
    menu, base = (
        users["audit_ndcg"][users["mechanism"] == name].reshape(2, -1)[:, members]
        for name in (found["found"], "all_or_nothing")
    )
    mean, low, high = found["gain"]
    assert low < mean == pytest.approx(np.mean(menu - base)) and mean < high
    assert not set(found["search"]["seeds"]) & set(users["seed"])
    compared = [row["mechanism"] for row in found["confirmation"]["comparison"]]
    assert compared == ["all_or_nothing", found["found"], "latest:2", "oldest:2"]
    assert [row["option"] for row in found["confirmation"]["takers"]] == found["options"]
    assert sum(row["share"] for row in found["confirmation"]["takers"]) == pytest.approx(1)
    assert [row["state"] for row in found["confirmation"]["robustness"]] == ["finished", "skipped"]
    assert (out / "report" / "report.html").read_text().count("<img") == 2


def test_padding_a_menu_changes_no_result():
    brief, menu = brief_of(**SEARCH), "menu:last=2"
    with contextlib.ExitStack() as ending:
        padded = Player(brief, ending, 1).results(menu)[0]
    plain = jaxsim.run(SMALL_LOG, mechanism=menu, progress=False, **brief.informed)
    np.testing.assert_equal(padded, plain.users)


def test_the_table_is_what_the_next_epoch_gives_with_levers_and_profiles():
    settings = EASE | {"price": 0.02, "attention": 0.7, "default_option": "full"}
    brief, menu = brief_of(PROFILED_LOG, **SEARCH | settings), "menu:last=2/oldest=50%/all"
    with contextlib.ExitStack() as ending:
        table: Table = Player(brief, ending, 1).tables(menu)[0]
    env, params = jaxsim.make(PROFILED_LOG, mechanism=menu, policy="informed", **settings)
    users = jax.tree.map(lambda x: x[-1], env.rollout(env.init(params), params, 4)[1].users)
    rows = np.array([0, *brief.candidates.picks(menu)])[users["choice"] % 4]  # Each comes twice.
    assert len(set(rows)) > 2 and table.allowed[rows, np.arange(30)].all()
    assert 9 <= (~table.allowed[0]).sum() < 20  # They are inattentive, or have w = 0.
    for name in ("audit_ndcg", "reward", "net_utility", "disclosed", "profile_disclosers"):
        np.testing.assert_allclose(
            table.measures[name][rows, np.arange(30)], users[name], atol=1e-6
        )


def test_a_search_that_was_stopped_ends_as_an_unbroken_one(designed, tmp_path, no_drawing):
    def stop_in_the_first_round(player, job, result, keep=Player._keep):
        if len(player._ended) == 7:
            raise KeyboardInterrupt
        keep(player, job, result)

    with (
        mock.patch.object(Player, "_keep", stop_in_the_first_round),
        pytest.raises(KeyboardInterrupt),
    ):
        jaxsim.design(SMALL_LOG, out=tmp_path, progress=False, **DESIGN)
    assert len(json.loads((tmp_path / "design.json").read_text())["played"]) == 3
    shutil.copytree(designed[0] / "confirmation", tmp_path / "confirmation")
    resumed = jaxsim.design(SMALL_LOG, out=tmp_path, progress=False, **DESIGN)
    assert resumed | {"out": 0, "page": 0} == designed[1] | {"out": 0, "page": 0}


def test_the_reports_command_gives_the_same_json_and_plays_nothing(designed, capsys, no_drawing):
    out, found = designed
    runs = [path for path in (out / "confirmation").iterdir() if path.is_dir()]
    before = list(map(snapshot, runs))
    with mock.patch.object(Player, "play", side_effect=AssertionError):
        assert execute([*shlex.split(found["command"])[1:], f"--out={out}", "--json"]) == 0
        assert json.loads(capsys.readouterr().out) | {"command": found["command"]} == found
        assert execute(["design", *FLAGS, f"--out={out}"]) == 0
    assert found["options"][1] in capsys.readouterr().out
    assert list(map(snapshot, runs)) == before
    assert execute(["design", *FLAGS, f"--out={out}", "--objective=welfare"]) == 1
    assert "objective (audit_ndcg there, welfare now)" in capsys.readouterr().err
    assert execute(["report", str(out)]) == 1
    assert "report.html" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        ({}, "Offer menu:"),
        ({"minimize": True}, "does not clearly beat all_or_nothing. Its gain is -"),
        ({"constraints": "disclosed_events<=1%"}, "misses disclosed_events<=1% on the users who"),
        ({"reruns": -0.5}, "all_or_nothing clearly beats it with informed users"),
        ({"searched": 0.5, "confirming": 0}, "does not clearly beat"),
        ({"sound": False}, "not clearly better than the cold start"),
    ],
)
def test_a_menu_is_recommended_only_if_all_of_its_confirmation_holds(designed, change, answer):
    (out, found), change = designed, dict(change)
    study, menu = jaxsim.read_study(out / "confirmation"), found["found"]
    lifts = {name: change.pop(name, 0.5) for name in ("searched", "confirming", "reruns")}
    is_sound, brief = change.pop("sound", True), brief_of(**DESIGN | change)
    is_searched = brief.searched.members(SMALL_LOG.user_ids)
    for runs, lift in (
        (study.members, np.where(is_searched, lifts["searched"], lifts["confirming"])),
        (study.reruns["none"].members, lifts["reruns"]),
    ):
        for run in runs:
            run.users["audit_ndcg"] = np.zeros(30) + lift * (run.labels["mechanism"] == menu)
            run.summary["lambda_is_sound"] = is_sound
    said = verdict.verdict(Confirmation.of(brief, menu, study))
    assert answer in said.answer and said.recommends == answer.startswith("Offer")


def test_where_no_menu_meets_the_constraints_none_is_confirmed(tmp_path, capsys, no_drawing):
    flags = [flag.replace("<=90%", "<=90%,audit_ndcg>=99%") for flag in FLAGS]
    assert execute(["design", *flags, f"--out={tmp_path}"]) == 0
    assert capsys.readouterr().out.startswith("No menu is recommended: the search found no")
    assert not (tmp_path / "confirmation").exists()


def test_a_dry_run_writes_nothing(tmp_path, capsys):
    assert execute(["design", *FLAGS, "--dry_run", f"--out={tmp_path / 'new'}"]) == 0
    printed = capsys.readouterr().out
    assert "at least 28 menus" in printed and "(the found menu)" in printed and "GB" in printed
    assert not (tmp_path / "new").exists()


def test_a_stored_search_of_format_1_resumes(stored, tmp_path, no_drawing):
    """It has every round, so only the confirmation is played."""
    out = shutil.copytree(stored / "design_1", tmp_path / "design")
    with mock.patch.object(Player, "play", side_effect=AssertionError):
        found = jaxsim.design(SMALL_LOG, out=out, robustness=False, progress=False, **DESIGN)
    played = json.loads((stored / "design_1" / "design.json").read_text())["played"]
    assert found["search_gain"] == played[found["found"]]["scores"][0] > 0
    assert len(found["search"]["played"]) == len(played)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model=ncf --data=missing", "weights for each user"),
        ("--max_options=1 --data=missing", "from 2 to 17"),
        ("--weights=0/1/10,0/1/5 --data=missing", "--weights has 2 values"),
        ("--constraints=welfare --data=missing", "Cannot read the constraint 'welfare'"),
        ("--candidates=first=3 --data=missing", "cannot have the option 'first=3'"),
        ("--seed=1 --seeds=1,2 --data=missing", "needs fresh ones"),
        ("--cost=weighted:1/2 --data=missing", "other segments"),
        ("--mechanism=lates:4 --data=missing", "Did you mean latest"),
        ("--constraints=welfare>=0 --constraints=ndcg>=0", "Give --constraints once"),
        ("--objective=welfar", "Did you mean welfare"),
        ("--objective=net_utility", "A lever that pays"),
        ("--constraints=disclosed_events<=40", "Did you mean disclosed_events<=40%"),
        ("--constraints=shy.welfare>=baseline", "no group shy"),
        ("--nodefault_candidates", "needs 2 to 200 candidates"),
        ("--max_users=9", "needs 10 users"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(flags, message, tmp_path, capsys):
    assert execute(["design", *QUICK_FLAGS, *flags.split(), f"--out={tmp_path / 'new'}"]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_a_design_takes_the_platforms_levers_and_an_objective_on_the_lists():
    levers = {"breach_at": 2, "retention": "forever", "min_share": 0.3, "churn": 0.05}
    goal = {"measure": "list_popularity", "objective": "list_popularity", "minimize": True}
    quick = {"epochs": 5, "seeds": 1, "policy": "informed", "robustness": False, "max_options": 2}
    found = jaxsim.design(
        SMALL_LOG, progress=False, constraints="held<=100%", **SEARCH | levers | goal | quick
    )
    (check,) = found["confirmation"]["constraints"]
    shown = {row["mechanism"]: row for row in found["confirmation"]["comparison"]}
    assert check["value"][0] >= shown[found["found"]]["disclosed_events"] > 0
    assert found["gain"][0] == pytest.approx(
        shown["all_or_nothing"]["mean"] - shown[found["found"]]["mean"]
    )


def test_a_search_in_which_nobody_ever_discloses_says_so():
    with pytest.raises(jaxsim.UserError, match="cannot tell menus apart"):
        search(brief_of(**SEARCH, weights=1), Record())
