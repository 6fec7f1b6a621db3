import errno
import itertools
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from support import (
    ONE_ITEM,
    PROFILED_LOG,
    ROOT,
    TINY_GRU,
    UNFILTERED,
    LastItem,
    assert_same_results,
    log_of,
    simulate,
    snapshot,
)

import jaxsim

LEARNING = {"model": LastItem, "calibration_model": LastItem}
FILES = {
    "settings.json",
    "checkpoint.npz",
    "epochs.csv",
    "users.parquet",
    "summary.json",
    "plot.png",
}


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    simulate(out=folder, epochs=3)
    return folder


@pytest.fixture
def folder(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def assert_refused(folder, cause, **settings):
    before = snapshot(folder.parent)
    with pytest.raises(jaxsim.UserError, match=cause):
        simulate(out=folder, **{"epochs": 5} | settings)
    assert snapshot(folder.parent) == before


def test_the_folder_opens_with_pandas_and_keeps_ids_as_text(tmp_path):
    ids = ["-3s52C4", "007", "<b>", "=1+1", "NA"]
    log = log_of(" / ".join(f"{user},{time},{time}" for user in ids for time in range(6)))
    result = simulate(log, out=tmp_path, epochs=22)
    assert {path.name for path in tmp_path.glob("[!.]*")} == FILES
    assert pd.read_parquet(tmp_path / "users.parquet")["user"].tolist() == ids
    epochs = pd.read_csv(tmp_path / "epochs.csv")
    pd.testing.assert_frame_equal(epochs, pd.DataFrame(result.epochs))
    assert json.loads((tmp_path / "summary.json").read_text()) == result.summary
    assert epochs["ndcg"][-20:].mean() == pytest.approx(result.summary["ndcg"])


@pytest.mark.parametrize(
    "model", [LEARNING, {"model": "gru4rec", "retrain_every": 5, **TINY_GRU}], ids=["last", "gru"]
)
def test_resuming_equals_running_straight_through(tmp_path, model):
    model |= {"mechanism": "separate:3"}
    for epochs in (2, 19, 24, 24):
        resumed = simulate(out=tmp_path, epochs=epochs, **model)
    assert_same_results(resumed, simulate(epochs=24, **model))


def test_a_full_disk_at_any_write_loses_only_what_was_unsaved(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxsim.runner.runner.FIRST_SAVE_SECONDS", 0)
    expected, real_fsync = simulate(epochs=2, **LEARNING), os.fsync
    # settings, calibration, then a row and a checkpoint an epoch, then the two results
    for failing, saved in enumerate([None, None, 0, 0, 1, 1, 2, 2]):
        folder, calls = tmp_path / str(failing), itertools.count()

        def fsync(descriptor, calls=calls, failing=failing):
            if next(calls) == failing:
                os.ftruncate(descriptor, os.fstat(descriptor).st_size - 7)
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        with pytest.raises(jaxsim.UserError, match=r"No space left.*resumes"):
            simulate(out=folder, epochs=2, **LEARNING)
        monkeypatch.setattr(os, "fsync", real_fsync)
        checkpoint = folder / "checkpoint.npz"
        assert (np.load(checkpoint)["epochs"] if checkpoint.exists() else None) == saved
        assert_same_results(simulate(out=folder, epochs=2, **LEARNING), expected)
        assert pd.read_csv(folder / "epochs.csv")["epoch"].tolist() == [0, 1]


def test_what_a_kill_leaves_behind_and_a_users_notes_do_not_block(folder):
    with (folder / "epochs.csv").open("a") as rows:
        rows.write("3,0,0.0")
    (folder / ".jaxsim-partial").write_bytes(b"PK")
    (folder / "notes.txt").write_text("mine")
    assert_same_results(simulate(out=folder, epochs=5), simulate(epochs=5))
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"epochs": 2}, "already run 3 epochs"),
        ({"seed": 1}, r"seed \(0 there, 1 now\)"),
        ({"mechanism": "oldest:4"}, r"mechanism \(latest:4 there, oldest:4 now\)\."),
        ({"retrain_every": 2}, r"retrain_every \(1 there, 2 now\)"),
        ({"data": PROFILED_LOG}, r"profiles \(False there, True now\)"),
        ({"weights": "0/1/5"}, "weights"),
        ({"initial_epsilon": 0.4}, r"initial_epsilon \(0.5 there"),
        ({"data": log_of("u,a,1 / u,b,2 / u,c,3")}, "data"),
    ],
)
def test_other_settings_are_refused_by_name(folder, settings, cause):
    assert_refused(folder, cause, **settings)


def test_a_models_settings_are_stored_and_count(tmp_path):
    simulate(out=tmp_path / "run", model="ease", ridge=7, epochs=1)
    stored = json.loads((tmp_path / "run" / "settings.json").read_text())["settings"]
    assert (stored["ridge"], stored["recency"], stored["layers"]) == (7, 0.85, None)
    assert_refused(tmp_path / "run", r"ridge \(7.0 there, 1000.0 now\)", model="ease")


def test_spelling_out_the_defaults_is_no_difference(folder):
    same = {"seen_filter": "all", "shares": "2/2/2", "initial_epsilon": 0.5, "device": "cpu"}
    assert simulate(out=folder, epochs=4, **same).summary["epochs"] == 4


@pytest.mark.parametrize("name", ["thesis.tex", "epochs.csv", "settings.json"])
def test_someone_elses_folder_is_refused(tmp_path, name):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / name).write_text("{}")
    assert_refused(tmp_path / "theirs", "new or empty folder")


@pytest.mark.parametrize("name", ["checkpoint.npz", "epochs.csv"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_damaged_or_missing_file_is_named(folder, name, kept):
    file = folder / name
    file.unlink() if kept is None else os.truncate(file, int(kept * file.stat().st_size))
    assert_refused(folder, name)


def test_a_later_format_is_refused(folder):
    settings = json.loads((folder / "settings.json").read_text())
    (folder / "settings.json").write_text(json.dumps(settings | {"format_version": 2}))
    assert_refused(folder, "later jaxsim")


LEVERED = {"retrain_every": 3, "utility": "hit_ratio:3", "price": 0.05, "attention": 0.7}
LEVERED |= {"switching_cost": 0.01, "privacy_epsilon": 4, "noise_reaches": "both"}
RELEASED = ROOT / "tests" / "stored" / "format_1"


def test_a_released_folder_with_a_plug_in_reports_but_is_not_extended(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(RELEASED)
    folder = shutil.copytree(RELEASED / "levered", tmp_path / "levered")
    settings = (
        LEVERED
        | ONE_ITEM
        | UNFILTERED
        | {"data": RELEASED / "events.csv", "lever": "streak:Streak", "nudges": True}
    )
    assert_refused(folder, "only by a hash of their source", **settings)
    (run,) = jaxsim.read_study(folder).members
    assert run.summary["epochs"] == run.epochs_done == 23 and run.users["payments"].any()
    assert jaxsim.report(folder)["scenarios"]


def test_a_released_folder_with_nudges_opens_whole_but_is_not_extended(tmp_path):
    folder = shutil.copytree(RELEASED / "our_levers", tmp_path / "nudged")
    settings = LEVERED | ONE_ITEM | UNFILTERED | {"data": RELEASED / "events.csv", "nudges": True}
    assert_refused(folder, "since version 3, everyone is nudged", **settings)
    (run,) = jaxsim.read_study(folder).members
    assert run.epochs_done == 23 and run.users["current_appetite"].std() > 0
    assert "--noise_reaches=both" in jaxsim.report(folder)["command"]


@pytest.mark.parametrize(
    ("name", "epochs", "settings"), [("run", 4, {}), ("no_nudges", 23, LEVERED)]
)
def test_a_released_folder_opens_whole_and_extends(tmp_path, name, epochs, settings):
    folder = shutil.copytree(RELEASED / name, tmp_path / name)
    settings = settings | ONE_ITEM | UNFILTERED | {"data": RELEASED / "events.csv"}

    result = simulate(epochs=epochs, out=folder, **settings)
    users = pd.read_parquet(RELEASED / name / "users.parquet").drop(
        columns="regret", errors="ignore"
    )
    pd.testing.assert_frame_equal(pd.DataFrame(result.users)[list(users)], users)
    rows = pd.read_csv(RELEASED / name / "epochs.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(result.epochs), rows)
    (released,) = jaxsim.read_study(RELEASED / name).members
    assert released.summary["welfare"] == pytest.approx(result.summary["welfare"])
    assert released.users["welfare"] == pytest.approx(result.users["welfare"])

    extended = simulate(epochs=epochs + 4, out=folder, **settings)
    fresh = simulate(epochs=epochs + 4, **settings)
    written = pd.read_csv(folder / "epochs.csv")
    assert set(written) == set(fresh.epochs)
    for column in fresh.epochs.keys() - {"seconds"}:
        np.testing.assert_allclose(written[column], fresh.epochs[column], atol=1e-6, err_msg=column)
    assert extended.summary["reward"] == pytest.approx(fresh.summary["reward"])
