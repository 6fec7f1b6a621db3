import json
import os
import re

import pytest
from support import QUICK_FLAGS, ROOT, command, simulate, snapshot, succeed

from jaxsim.analysis.paper.studies import STUDIES
from jaxsim.cli.flags import define_flags, parse_flags
from jaxsim.cli.main import COMMANDS, execute, find_command
from jaxsim.runner.sweeps.grid import expand


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def output(capsys):
    def of(*arguments):
        assert execute(arguments) == 0
        text = capsys.readouterr().out
        return json.loads(text) if "--json" in arguments else text

    return of


def test_data_counts_ml_100k(output, real_data):
    found = output("data", f"--data={real_data / 'ml-100k'}", "--json")
    assert (found["users"], found["items"], found["events"]) == (637, 1278, 90554)


def test_train_reports_one_fit(output):
    fit = output("train", "--model=popularity", "--json")
    assert 0 < fit["ndcg"] < 1
    assert (fit["passes"], fit["device"][:3]) == (0, "cpu")
    assert f"{fit['ndcg']:.1%}" in output("train", "--model=popularity")


def test_run_gives_the_librarys_numbers_as_json_and_as_a_table(output):
    arguments = ("run", *QUICK_FLAGS, "--epochs=9", "--seed=1", "--epochs", "4", "--out=here")
    found, expected = output(*arguments, "--json"), simulate(epochs=4, seed=1).summary
    for name in ("ndcg", "audit_ndcg", "disclosed", "disclosed_events", "disclosers"):
        assert found[name] == expected[name]
    assert found["groups"] == expected["groups"]
    assert found["groups"]["non_sensitive"]["disclosed_events"] == 1
    assert "Users kept: 30 of the log's 30" in output(*arguments)
    assert re.search(rf"everyone +30 +{100 * found['ndcg']:.1f} ", output(*arguments))


def test_run_shows_its_device_and_time_left(capsys):
    execute(["run", *QUICK_FLAGS, "--epochs=2", "--json"])
    assert re.search(r"(?s)Device: cpu.*2/2 \[\d\d:\d\d<\d\d:\d\d", capsys.readouterr().err)


def test_without_out_the_same_flags_find_the_same_folder(output):
    first, longer, other = (
        output("run", *QUICK_FLAGS, "--json", *flags)["out"]
        for flags in (["--epochs=1"], ["--epochs=2"], ["--epochs=2", "--seed=1"])
    )
    assert first == longer != other


@pytest.mark.parametrize(
    "line", ["train --model=popularity", f"run {' '.join(QUICK_FLAGS)} --epochs=2"]
)
def test_profile_dir_gets_one_trace(output, tmp_path, line):
    output(*line.split(), "--profile_dir=trace")
    assert len(list(tmp_path.glob("trace/plugins/profile/*/*.xplane.pb"))) == 1


def test_help_shows_a_commands_own_flags(output):
    assert all(name in output("--help") for name in COMMANDS)
    assert "--mechanism=latest:4" in output("run", "--help")
    assert "--mechanism" not in output("train", "--help")
    assert "--seed" not in output("data", "--help")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("runn", "Did you mean run"),
        ("data --seed=1", "no flag --seed"),
        ("run --epoch=3", "Did you mean epochs"),
        ("run --json false", "Stray argument 'false'"),
        ("run --epochs", "Missing value"),
        ("run --epochs=0", "whole number from 1"),
        ("run --epochs=1.5", "whole number"),
        ("run --seed=-1", "whole number from 0"),
        ("run --out=", "--out has no value"),
        ("run --learning_rate=nan", "learning_rate must be"),
        ("run --initial_epsilon=inf", "from 0 to 1"),
        ("run --weights=0,1,10", "0/1/10"),
        ("run --weights=0/-1", "from 0"),
        ("run --shares=1/1", "each of the 3"),
        ("run --shares=0/0/0", "above 0"),
        ("run --cold_start=none", "popularity, model, random"),
        ("run --model=gru", "gru4rec"),
        ("run --model=popularity --patience=2", "--patience means nothing to popularity"),
        ("run --model=ncf --retrain_every=2", "weights for each user"),
        ("run --model=ease --data=synthetic:300/30000/90000 --min_item_events=0", "15,000 items"),
        ("run --model=bisa --heads=3", "3 --heads divide"),
        ("benchmark --data=ml-100k", "no flag --data"),
        ("benchmark --models=gru", "gru4rec,bisa,ncf,ease"),
        ("benchmark --compare=a.json --models=ease", "Leave out --models"),
        ("benchmark --out=missing/a.json", "Cannot write"),
        ("sweep --seed=1 --seeds=1,2", "not both"),
        ("sweep --seeds=0,,1", "whole number from 0"),
        ("sweep --mechanism=latest:2,4", "no --mechanism=4"),
        ("sweep --model=ease,popularity --width=8", "--width means nothing"),
        ("sweep --model=ease,ncf --retrain_every=2", "weights for each user"),
        ("sweep --weights=0/1,0/1/10 --shares=1/1", "each of the 3"),
        ("sweep --baseline=latest:8", "Did you mean latest:4"),
        ("sweep --workers=0", "whole number from 1"),
        ("sweep --profiles=true,maybe", "true or false"),
        ("sweep --scheduler=tcp://127.0.0.1:1 --workers=2", "Leave out --workers"),
        ("sweep --scheduler=tls://127.0.0.1:1 --tls_key=missing", "no file 'missing'"),
        ("check", "Name a component"),
        ("run --cost=power", "missing a required argument"),
        ("run --cost=weighted:1/2", "each of the 4 segments"),
        ("run --utility=hit_ratio:0 --model=popularity", "whole number from 1"),
        ("run --sensitivities=1/2", "each of 4 segments"),
        ("run --mechanism=windows", "windows:7/30/365"),
        ("run --mechanism=categories:g1/g99", "No event is in 'g99'"),
        ("run --measure=welfare", "module:name for your own"),
        ("run --lever=tax", "Use none, or module:name"),
        ("run --policy=ucb --initial_epsilon=1", "means nothing to ucb"),
        ("run --population=a:b --weights=1", "Leave out --weights"),
        ("sweep --price=0,1 --across=seed", "Pick from mechanism, price"),
        ("rasch", "Name the responses"),
        ("rasch missing.csv", "no file 'missing.csv'"),
        ("rasch synthetic --method=mle", "jmle, mmle, cmle, pmle"),
        ("rasch missing.csv --scale=6", "as in 1/6"),
        ("evaluate synthetic:5", "from 10 people"),
        ("nudge --person=a --audience=public --pieces=selfis", "nearest: selfies, "),
        ("nudge --person=a --audience=pubic --withheld=selfie", "nearest: public, "),
        ("nudge --person=a --pieces=selfie", "also needs --audience"),
        ("nudge --person=a --appetite=1 --pieces=selfie", "--person does not go with --appetite"),
        ("nudge --appetite=nan --sensitivity=1", "must be a number"),
        ("nudge --model=missing", "Give the --out of jaxsim rasch"),
        ("report", "Name the folder"),
        ("report missing", "holds no run and no sweep"),
        ("report a b", "Stray argument 'b'"),
        ("reproduce", "table1, table2"),
        ("reproduce tabel4", "Did you mean table4"),
        ("reproduce table7 --shares=1/1/1", "sets --shares itself"),
        ("reproduce table4 --width=8,16", "one value of --width"),
        ("run --retrain_every=0", "whole number from 1"),
        ("run --profile_columns=height", "no 'height'"),
        ("run --user_table=missing.csv", "no file 'missing.csv'"),
        ("run --mechanism=separate:12 --profiles", "separate:11 with --profiles"),
        ("run --mechanism=lates:4", "Did you mean latest"),
        ("run --mechanism=latest", "latest:16"),
        ("run --mechanism=latest:0", "whole number"),
        ("run --mechanism=latest:2,4", "whole number"),
        ("run --mechanism=full:2", "too many"),
        ("run --mechanism=separate:30 --data=missing", "limit of 4,096 options"),
        ("run --data=missing.csv", "no file or folder 'missing.csv'"),
        ("run --data=synthetic:10", "USERS/ITEMS/EVENTS"),
        ("run --min_user_events=9999", "Lower --min_user_events"),
        ("run --device=tpu", "no tpu"),
        ("run --device=quantum", "cpu, gpu, tpu"),
        ("run --flagfile=missing.cfg", "missing.cfg"),
        ("run --flagfile", "--flagfile has no value"),
    ],
)
def test_a_mistake_gets_a_short_message_and_writes_nothing(capsys, tmp_path, line, cause):
    assert execute(line.split()) == 1
    printed = capsys.readouterr()
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n"), snapshot(tmp_path)) == ("", 1, {})


@pytest.mark.parametrize(
    ("line", "cause"),
    [('--data="x"', "quotes"), ("--data=x  # mine", "comments"), ("--data x", "--name=value")],
)
def test_a_flagfile_line_that_absl_would_misread_is_refused(capsys, tmp_path, line, cause):
    (tmp_path / "flags.cfg").write_text(line)
    assert execute(["data", "--flagfile=flags.cfg"]) == 1
    assert cause in capsys.readouterr().err


def test_a_flagfile_from_windows_works_where_the_locale_is_not_utf_8(tmp_path):
    text = "# Zoë's few\r\n  # users\r\n--max_users=7 \r\n"
    (tmp_path / "flags.cfg").write_bytes(text.encode("utf-8-sig"))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = succeed(command("data", "--flagfile=flags.cfg", "--json"), env=os.environ | locale)
    assert json.loads(done.stdout)["users"] == 7


def test_flagfiles_nest_and_the_last_value_wins(tmp_path):
    (tmp_path / "a.cfg").write_text("--flagfile=b.cfg\n// ours\n\n--epochs=2", "utf-8-sig")
    (tmp_path / "b.cfg").write_text("--epochs=1\n--seed=1\n--out=b\n-flagfile=a.cfg", "utf-8-sig")
    given = parse_flags(define_flags(find_command("run")), ["--flagfile", "a.cfg", "--out=c"])
    assert given == {"epochs": "2", "seed": "1", "out": "c"}


@pytest.mark.parametrize(
    "file", sorted((ROOT / "launch").glob("*.cfg")), ids=lambda file: file.name
)
def test_the_launch_flagfiles_are_valid(file):
    named = re.search(r"# jaxsim (\w+) --flagfile=launch/(\S+)", file.read_text())
    found = find_command(named[1])
    given = parse_flags(define_flags(found), [f"--flagfile={file}"], found.argument)
    assert named[2] == file.name and given.get("study", "table1") in STUDIES
    of_command = {"data", *found.own_flags, *found.own_switches} - {"seeds"}
    settings = {name: given[name] for name in given.keys() - of_command}
    assert len(expand(settings)) == 1 or named[1] in ("sweep", "reproduce")


def test_a_second_where_is_refused_as_it_would_replace_the_first(capsys):
    assert execute(["data", "--where=rating>3", "--where=label=1"]) == 1
    assert "Give --where once" in capsys.readouterr().err
