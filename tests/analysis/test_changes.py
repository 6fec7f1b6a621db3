"""Before and after, and what a report says of the platform's levers."""

import numpy as np
import pytest
from scipy import stats
from support import QUICK_FLAGS

import jaxsim
from jaxsim.analysis.differences import difference
from jaxsim.cli.main import execute
from jaxsim.runner.changes import before_and_after


def test_no_period_reaches_across_a_change():
    epochs = {"epoch": np.arange(12), "x": np.arange(12.0), "new": np.r_[[np.nan] * 4, [1] * 8]}
    first, second = before_and_after([(3, "Breach"), (3, "Launch"), (9, "Mine")], epochs, 4)
    assert (first["what"], second["what"]) == ("breach and launch", "mine")
    periods = [change[name] for change in (first, second) for name in ("before", "since", "after")]
    assert [period["means"]["x"] for period in periods] == [1, 5.5, 6.5, 6.5, 10, 10]
    assert ["new" in period["means"] for period in periods] == [False, False] + [True] * 4


def test_a_run_and_a_report_show_before_and_after(tmp_path, capsys, in_process, no_drawing):
    flags = [*QUICK_FLAGS, "--breach_at=4", "--epochs=8", "--measure=coverage"]
    assert execute(["run", *flags, "--retention=2", f"--out={tmp_path / 'run'}"]) == 0
    printed = capsys.readouterr().out
    assert (
        "The breach in epoch 4" in printed and "0 to 3" in printed and "Bandits explore" in printed
    )

    sweep = ["sweep", *flags, "--retention=0,forever", "--seeds=0,1,2", f"--out={tmp_path / 's'}"]
    assert execute(sweep) == 0 and "breach at 4" in capsys.readouterr().out
    study = jaxsim.read_study(tmp_path / "s")
    (scenario,) = jaxsim.report(study)["scenarios"]
    (row,) = (
        row
        for row in scenario["changes"]
        if (row["Setting"], row["Measure"]) == ("retention=forever", "Events held")
    )
    held = np.array([run.epochs["held"] for run in study.members if run.labels["retention"]])
    rise = held[:, 4:].mean(axis=1) - held[:, :4].mean(axis=1)
    interval = stats.ttest_1samp(rise, 0).confidence_interval()
    assert row["Difference"] == pytest.approx((rise.mean(), *interval))
    assert any("with forever nearly all" in caution for caution in scenario["cautions"])

    # A group's coverage is that of its own lists, and so is its gain.
    forever, deleted = (
        [r for r in study.members if bool(r.labels["retention"]) == b] for b in (1, 0)
    )
    gain = np.mean(
        [
            a.summary["groups"]["normal"]["coverage"] - b.summary["groups"]["normal"]["coverage"]
            for a, b in zip(forever, deleted, strict=True)
        ]
    )
    assert gain and difference(forever, deleted, "coverage", "normal", {}).mean == pytest.approx(
        gain, abs=1e-6
    )
