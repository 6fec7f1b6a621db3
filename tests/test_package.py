import ast
import json
import os
import re
import shutil
import sys
import zipfile

import pytest
from support import QUICK_FLAGS, ROOT, succeed

import jaxsim


def test_importing_defines_no_flag_and_touches_no_device():
    heavy = ["distributed", "matplotlib", "pooch", "pyarrow"]
    code = (
        "import sys, jax, flax.linen, optax, chex; from absl import flags\n"
        "before = set(flags.FLAGS)\n"
        "from jaxsim import *\n"
        f"print(set(flags.FLAGS) - before, set({heavy}) & set(sys.modules))"
    )
    # Touching any device would fail on this platform.
    done = succeed([sys.executable, "-c", code], env=os.environ | {"JAX_PLATFORMS": "absent"})
    assert done.stdout == "set() set()\n"


def test_the_wheel_sweeps_the_tutorials_lever_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "runs", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=leftovers)
    succeed([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source])
    (wheel,) = tmp_path.glob("jaxsim_disclosure-*.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {
        "jaxsim",
        "jaxsim_disclosure",
    }
    assert "jaxsim/pages/page.html" in zipfile.ZipFile(wheel).namelist()
    succeed([sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", site, wheel])

    (tmp_path / "mine.py").write_text(
        "import jaxsim\n"
        f"assert jaxsim.__file__.startswith({str(site)!r})\n"
        "def forced(histories):\n"
        "    return jaxsim.Menu(jaxsim.percentage_split(histories, 1), [[True]])\n"
    )
    tutorial = re.search(r"(?s)# (\w+)\.py\n(.*?)```", (ROOT / "docs" / "levers.md").read_text())
    (tmp_path / f"{tutorial[1]}.py").write_text(tutorial[2])
    assert tutorial[2].count("\n") < 30
    flags = [*QUICK_FLAGS, "--mechanism=mine:forced", "--epochs=2", "--json"]
    flags += [f"--lever={tutorial[1]}:Streak:0.1"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = succeed([site / "bin" / "jaxsim", "sweep", *flags], cwd=tmp_path, env=environment)
    (run,) = json.loads(done.stdout)["runs"]
    assert run["disclosed"] == 1 and run["payments"] == pytest.approx(0.1 * (1 + 2) / 2 / 10)


LAYERS = [
    {"errors", "version", "limits", "platforms", "jax_settings", "free_memory"},
    {"cache", "component", "devices", "files", "setting_types"},
    {"compilation_cache", "setting", "shapes", "pages", "data"},
    {"programs"},
    {"mechanisms", "users", "recommenders", "nudging"},
    *({name} for name in ("levers", "core", "config", "runner")),
    {"analysis", "benchmarking"},
    *({name} for name in ("designing", "__init__", "cli", "__main__")),
]


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0)
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((start + alias.name).split(".") for alias in node.names)


def test_imports_run_one_way_and_only_the_command_knows_flags():
    level = {name: at for at, names in enumerate(LAYERS) for name in names}
    for file in (ROOT / "jaxsim").rglob("*.py"):
        home = file.relative_to(ROOT / "jaxsim").parts[0].removesuffix(".py")
        for library, *path in imports_of(file):
            assert library != "absl" or home == "cli", file
            assert library != "jaxsim" or path[0] == home or level[path[0]] < level[home], file


@pytest.mark.parametrize("name", ["payment", "default", "fatigue", "noise", "nudge"])
def test_our_levers_use_only_the_public_interface(name):
    for library, *path in imports_of(ROOT / "jaxsim" / "levers" / f"{name}.py"):
        is_flag_or_rule = path and path[0] in ("setting", "setting_types", "nudging")
        assert library != "jaxsim" or path[-1] in jaxsim.__all__ or is_flag_or_rule


def test_reading_logs_and_studies_and_nudging_import_no_jax(tmp_path, stored):
    lines = [
        ["data", f"--data={stored / 'log_1.parquet'}"],
        ["nudge", "--appetite=0.34", "--pieces=selfie"],
        ["report", str(stored / "sweep_1"), f"--out={tmp_path}"],
    ]
    code = (
        "import sys; from jaxsim.cli.main import execute\n"
        f"assert not any(map(execute, {lines})) and 'jax' not in sys.modules"
    )
    succeed([sys.executable, "-c", code])


def test_every_released_name_is_still_public():
    released = """DivergenceError EpsilonGreedy Events FitInfo Lever Log Menu Nudger Offer Outcome
    Policy Recommender Result Sizes Study UserError World benchmark check describe estimate
    evaluate_nudges fit_rasch load percentage_split rasch read_study read_survey report reproduce
    run run_many sweep synthetic train"""
    assert set(released.split()) < set(jaxsim.__all__) <= set(dir(jaxsim))
    assert all(callable(getattr(jaxsim, name)) for name in set(jaxsim.__all__) - {"__version__"})
    assert not hasattr(jaxsim, "Absent")
