import json

import pandas as pd
import pyarrow.parquet
import pytest
from support import UNFILTERED, log_of, sequences, simulate

import jaxsim
from jaxsim.cli.main import execute

ROWS = "=1+1,007,1546300801 / =1+1,7,1546300801 / <b>,7,1546387201.5 / <b>,7,1546387201.5"


def test_a_saved_log_comes_back_whole_and_opens_in_pandas(tmp_path):
    out = tmp_path / "new" / "log"
    log = jaxsim.load(profiles=True, profile_columns="genre", categories=True, ties="file", out=out)
    again = jaxsim.load(out)
    assert jaxsim.describe(again) == jaxsim.describe(log)
    assert (again.prepared_with, list(again.categories)) == (log.prepared_with, [*log.categories])
    log_of(ROWS, out=out)
    assert sorted(pd.read_parquet(out).user) == ["<b>", "=1+1", "=1+1"]


def test_it_brings_its_settings_and_can_only_be_sampled(tmp_path):
    jaxsim.load(min_user_events=60, max_users=90, out=(out := tmp_path / "log.parquet"))
    sample = jaxsim.load(out, max_users=20)
    assert sample.fingerprint() == jaxsim.load(min_user_events=60, max_users=20).fingerprint()
    assert (sample.num_users, sample.users_read) == (20, 300)
    for name, value in {"max_users": 91, "min_user_events": 41, "profiles": True}.items():
        with pytest.raises(jaxsim.UserError, match=f"prepared with {name}"):
            jaxsim.load(out, **{name: value})


def test_a_run_from_the_saved_log_resumes_one_from_its_source(tmp_path):
    jaxsim.load("synthetic:30/150/600", out=tmp_path / "log", **UNFILTERED)
    simulate(epochs=1, out=tmp_path / "run")
    assert simulate(tmp_path / "log", epochs=2, out=tmp_path / "run").summary["epochs"] == 2


def test_no_other_file_is_overwritten(tmp_path):
    pd.DataFrame({"user": [1]}).to_parquet(file := tmp_path / "theirs.parquet")
    before = file.read_bytes()
    for out in (file, tmp_path):
        with pytest.raises(jaxsim.UserError, match="is no prepared log"):
            jaxsim.load(out=out)
    assert file.read_bytes() == before


@pytest.mark.parametrize(("version", "cause"), [(1, "changed or damaged"), (3, "later jaxsim")])
def test_an_edited_or_later_file_is_refused(tmp_path, version, cause):
    log_of(ROWS, out=(out := tmp_path / "log"))
    table, metadata = pyarrow.parquet.read_table(out), pyarrow.parquet.read_metadata(out).metadata
    header = json.dumps(json.loads(metadata[b"jaxsim-log"]) | {"format_version": version})
    edited = table[1:].replace_schema_metadata(metadata | {b"jaxsim-log": header})
    pyarrow.parquet.write_table(edited, out)
    with pytest.raises(jaxsim.UserError, match=cause):
        jaxsim.load(out)


def test_a_stored_log_of_format_1_opens_whole(stored):
    log = jaxsim.load(stored / "log_1.parquet")
    assert sequences(log) == {"<b>": ["7"], "ann": ["007", "7"]}
    assert log.time.tolist() == [1546387201.5, 1546300801, 1546300802]
    assert (list(log.profile["age"]), list(log.categories)) == (["", "24"], [("a", "b"), ()])


def test_the_summary_says_what_was_understood(tmp_path, capsys):
    (file := tmp_path / "a.csv").write_text(ROWS.replace(" / ", "\n") + "\nv,\x1b[2J,1546300809\n")
    assert execute(["data", f"--data={file}", "--min_user_events=0", "--min_item_events=2"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    for expected in (
        "with no header. user: column 1, item: column 2, time: column 3",
        "Unix time in s. The first rows: user item time =1+1 007 1546300801",
        'v "\\u001b[2J"',
        "Read 3 3 5 Duplicates 1 Filtered out 1 2 2 Kept 2 1 2",
        "from 2019-01-01 00:00:01 to 2019-01-02 00:00:01",
    ):
        assert expected in text
