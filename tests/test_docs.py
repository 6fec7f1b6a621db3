"""Runs the manual's examples, with the models that they name, but tiny, on a small log, briefly."""

import dataclasses
import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, TINY_GRU, UNFILTERED

import jaxsim
from jaxsim.cli.main import execute
from jaxsim.config.declarations import declarations
from jaxsim.config.experiment import make_experiment
from jaxsim.config.holdout import Holdout
from jaxsim.data import movielens, sources
from jaxsim.pages import pictures
from jaxsim.runner.sweeps.variants import VARIANTS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def small_world(tmp_path, monkeypatch, small_benchmark, in_process):
    rows = jaxsim.synthetic(30, 150, 2400)
    events = zip(rows.user, rows.item, rows.time, strict=True)
    (tmp_path / "u.data").write_text(table := "".join(f"{u}\t{i}\t5\t{t}\n" for u, i, t in events))
    (tmp_path / "export.csv").write_text("Customer,SKU,Price,Ordered\n" + table.replace("\t", ","))
    (tmp_path / "u.user").write_text("".join(f"{u}|{u % 7}|F|writer|01\n" for u in range(30)))
    pd.DataFrame(jaxsim.read_survey("synthetic:100").table()).to_csv(tmp_path / "survey.csv")
    (tmp_path / "other.json").symlink_to(ROOT / "tests" / "stored" / "benchmark_1.json")
    monkeypatch.setattr("jaxsim.benchmarking.benchmark.PASSES", {"ease": 0})
    (tmp_path / "launch").symlink_to(ROOT / "launch")
    monkeypatch.setattr(movielens, "download", lambda name: tmp_path / "u.data")
    monkeypatch.setattr(sources, "synthetic", lambda *sizes: rows)
    adapt = Holdout.adapt

    def shortened(data, settings, snapshot):
        early = dict.fromkeys(settings.of_components.keys() & {"launch_at", "breach_at"}, 1)
        brief = dataclasses.replace(
            settings, epochs=2, regret=False, of_components=settings.of_components | early
        )
        return make_experiment(data, brief, snapshot)

    def shrunk(holdout, recommender):
        sizes = {name: size for name, size in TINY_GRU.items() if hasattr(recommender, name)}
        return adapt(holdout, recommender.replace(**sizes))

    for module in ("jaxsim.runner.run", "jaxsim.runner.sweeps.plan"):
        monkeypatch.setattr(f"{module}.make_experiment", shortened)
    monkeypatch.setattr(Holdout, "adapt", shrunk)
    monkeypatch.setattr("jaxsim.runner.sweeps.plan.VARIANTS", {"none": VARIANTS["none"]})
    # Drawing is slow, and other tests look at it.
    monkeypatch.setattr(pictures, "_save", lambda some: [pictures.Saved(b"", b"", 0)] * len(some))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("mine", "loyalty", "sasrec", "gauges", "crowd"):
        monkeypatch.delitem(sys.modules, module, raising=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, small_world):
    text = page.read_text()
    names = {"__name__": "__main__"}  # A page's examples build on each other.
    for language, code in BLOCK.findall(text):
        if language == "python" and (name := re.match(r"# (\w+\.py)\n", code)):
            Path(name[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "py":  # It needs a cluster.
            compile(code, page.name, "exec")
        elif language == "csv" and "Ordered" in code:
            Path("example.csv").write_text(code)
            log = jaxsim.load("example.csv", time_column="Ordered", **UNFILTERED)
            assert log.num_events == code.count("\n") - 1
        elif language == "csv":
            Path("example.csv").write_text(code)
            assert len(jaxsim.read_survey("example.csv").answer) == code.count("\n") - 1
        elif language == "sh":
            for program, *arguments in (shlex.split(line, True) for line in code.splitlines()):
                assert program != "jaxsim" or execute(arguments) == 0

    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = target.read_text().lower().replace("'", "").replace("-", " ")
            assert f"# {anchor.replace('-', ' ')}\n" in headings


def test_the_reference_is_up_to_date():
    written = runpy.run_path(ROOT / "docs" / "write_reference.py")["reference"]()
    assert written == (ROOT / "docs" / "reference.md").read_text("utf-8")


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in declarations() if f"--{name}" not in manual] == []
