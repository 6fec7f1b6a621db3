import csv
import html.parser
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from made_up_runs import WAVE, made_up
from support import NO_TRAINING, SMALL_LOG, simulate

import jaxsim
from jaxsim.analysis.reports import answer, figures, tables, verdict
from jaxsim.analysis.reports.comparison import scenarios
from jaxsim.analysis.reports.regroup import regrouped
from jaxsim.cli.main import execute
from jaxsim.runner import plot

NAMES = ["<b>x", "a_b%", "=1+1"]


def headline(*runs):
    study = jaxsim.Study(None, "", list(runs))
    return verdict.headline(study, scenarios(study))


def test_a_winner_must_beat_all_others_allowing_for_their_number():
    # A lead of 2.1 standard errors is enough for one comparison, and not for two.
    close = made_up("a", 0.5 + 0.03 + 0.1 * WAVE), made_up("b", 0.5)
    assert headline(*close, made_up("full", 0.9)) == "Pick a."
    assert headline(*close, made_up("c", 0.1)) == "The data cannot tell a and b apart."
    assert headline(made_up("forced", 0.6), close[1]) == "Pick forced, if users may be forced."


def test_a_lead_that_varies_by_seed_names_no_winner():
    leads = [made_up("a", 0.5 + lead, seed) for seed, lead in enumerate([0.3, -0.1, 0.1])]
    assert "cannot tell" in headline(*leads, *(made_up("b", 0.5, seed) for seed in range(3)))


def test_an_unfinished_sweep_compares_only_the_seeds_that_all_have():
    runs = [made_up("a", 0.4), made_up("b", 0.5), made_up("a", 0.9, seed=1)]
    assert headline(*runs, made_up("b", 0.5, seed=1, finished=False)) == "So far: Pick b."
    assert headline(made_up("b", 0.5, finished=False)) == "No run has finished yet."


@pytest.mark.parametrize(
    ("second", "expected"),
    [(0.6, "Pick a: it wins in all of 2"), (0.4, "The winner changes"), (0.5, "a wins in 1 of 2")],
)
def test_it_says_whether_the_winner_changes_with_the_population(second, expected):
    runs = [made_up("a", audit, shares=at) for at, audit in enumerate([0.6, second])]
    assert headline(*runs, *(made_up("b", 0.5, shares=at) for at in (0, 1))).startswith(expected)


def test_a_win_in_all_scenarios_has_the_caveats_of_a_win_in_one():
    runs = [
        made_up(n, audit, shares=at) for n, audit in (("forced", 0.6), ("b", 0.5)) for at in "12"
    ]
    assert headline(*runs).startswith("Pick forced, if users may be forced: it wins in all")
    runs = [made_up("a", 0.4 + price, price=price, shares=at) for price in (0, 0.1) for at in "12"]
    study = regrouped(jaxsim.Study(None, "", runs), None)
    assert headline(*study.members).startswith("The audit NDCG is highest with price=0.1: it wins")


def test_a_mechanism_is_not_beaten_where_it_did_not_run():
    runs = [made_up("a", 0.6, shares=1), made_up("b", 0.5, shares=1)]
    assert "cannot say" in headline(*runs, *(made_up(name, 0.5, shares=2) for name in "bc"))


def test_equal_welfare_names_both():
    (scenario,) = scenarios(jaxsim.Study(None, "", [made_up("a", 0.5), made_up("b", 0.5)]))
    assert answer.reasons(scenario)[-1].endswith("is highest under a and b.")


def test_the_ranking_its_baseline_and_the_pareto_front():
    cases = {"a": (0.5, 0.2), "all_or_nothing": (0.4, 0.3), "forced": (0.6, 0.9), "full": (0.7, 1)}
    runs = [made_up(name, audit, disclosed=share) for name, (audit, share) in cases.items()]
    (scenario,) = scenarios(jaxsim.Study(None, "", runs))
    rows = tables.ranking(scenario).rows
    assert [(row["Rank"], row["Mechanism"], row["Notes"]) for row in rows] == [
        (1, "forced", "Pareto, cannot refuse"),
        (2, "a", "Pareto"),
        (3, "all_or_nothing", "baseline"),
        (None, "full", "reference"),
    ]
    assert (rows[0]["NDCG gain"].mean, rows[0]["Welfare gain"].mean) == pytest.approx((0.2, -0.4))
    assert answer.reasons(scenario)[-1].endswith("is highest under a.")
    assert "users only" in answer.cautions(scenario)[0]


def test_with_one_mechanism_the_swept_lever_is_compared():
    runs = [made_up("full", 0.4 + price, price=price) for price in (0, 0.1)]
    study = regrouped(jaxsim.Study(None, "", runs), None)
    assert headline(*study.members) == "The audit NDCG is highest with price=0.1."
    assert len(scenarios(regrouped(jaxsim.Study(None, "", runs), "mechanism"))) == 2


def test_smoothed_curves_are_weighted_means_of_the_epochs_so_far():
    values = np.array([1.0, 2, 4, 8])
    assert plot._trailing_mean(values, 2) == pytest.approx([1, 1.5, 3, 6])
    expected = [np.average(values[:n], weights=0.9 ** np.arange(n)[::-1]) for n in range(1, 5)]
    assert figures._smoothed(values, figures.SMOOTHING) == pytest.approx(expected)


def test_runs_from_any_release_and_any_state_are_read(tmp_path, stored, capsys):
    folder = shutil.copytree(stored / "format_1" / "run", tmp_path / "runs" / "old")
    assert execute(["report", str(folder)]) == 0
    assert "latest:4 gives 41.2% audit NDCG" in capsys.readouterr().out

    for mechanism in ("latest:4", "full"):
        simulate(out=folder.parent / mechanism, mechanism=mechanism, epochs=2, audit_items=0)
    (folder / "summary.json").unlink()
    with (folder / "epochs.csv").open("a") as file:
        file.write("4,0,0.")
    study = jaxsim.read_study(folder.parent)
    assert [(run.epochs_done, bool(run.summary)) for run in study.members][1:] == [(2, 1), (4, 0)]
    ours, old = scenarios(study)  # Other data is never compared.
    assert "selection" in answer.cautions(ours)[0] and not old.entries
    assert [entry.coercive for entry in ours.entries] == [False, True]
    assert execute([*study.command.split("\n")[1].split()[1:], f"--out={folder}/../latest:4"]) == 0


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    menus = dict(zip(NAMES, ["latest:4", "oldest:4", "separate:2"], strict=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jaxsim.runner.sweeps.sweep._has_accelerator", lambda devices: True)
        settings = NO_TRAINING | {"epochs": 3, "robustness": False}
        jaxsim.sweep(SMALL_LOG, out=folder, mechanism=menus, **settings)
    (folder / "report").mkdir()
    listed = {"format": "jaxsim-report", "format_version": 1, "files": ["2-stale.csv"]}
    (folder / "report" / "report.json").write_text(json.dumps(listed))
    for name in ("2-stale.csv", "notes.txt"):
        (folder / "report" / name).touch()
    jaxsim.report(folder)
    return folder / "report"


def test_the_files_beside_the_page_and_the_page_in_a_browser(written, tmp_path):
    assert (written / "notes.txt").exists() and not (written / "2-stale.csv").exists()
    with (written / "ranking.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["Mechanism"] for row in rows} == {"<b>x", "a_b%", "'=1+1"}
    assert all(0 < float(row["Audit NDCG"]) < 1 for row in rows) and "NDCG gain low" in rows[0]
    latex = (written / "ranking.tex").read_text()
    assert all(text in latex for text in (r"\textless{}b\textgreater{}x", r"a\_b\%", "& =1+1 &"))
    links = re.findall(r'href="(?!data:)([^"]+)"', (written / "report.html").read_text())
    assert len(links) > 15 and all((written / link).stat().st_size for link in links)
    assert (written / "trade-off.pdf").read_bytes().startswith(b"%PDF")

    page = Page()
    page.feed(dom_in_browser(written / "report.html", tmp_path))
    assert set(NAMES) <= set(page.texts) and not {"b", "script"} & set(page.tags)
    assert page.sources and all(source.startswith("data:") for source in page.sources)
    requests = [
        event["params"]
        for event in json.loads((tmp_path / "net.json").read_text())["events"]
        if "initiator" in event.get("params", {})
    ]
    assert [request for request in requests if request["initiator"] != "not an origin"] == []


class Page(html.parser.HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.texts, self.sources = [], [], []

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [v for name, v in attributes if name == "src" or tag + name == "linkhref"]

    def handle_data(self, text):
        self.texts.append(text)


def dom_in_browser(page, folder):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH, so the page was not opened in a browser")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--log-net-log={folder / 'net.json'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    arguments = [browser, *flags, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    return subprocess.check_output([*arguments, page.as_uri()], text=True, timeout=120)
