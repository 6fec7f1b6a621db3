import json
import os
import shutil
import sys
import zipfile

from support import QUICK_FLAGS, ROOT, succeed


def test_importing_defines_no_flag_and_touches_no_device():
    heavy = ["distributed", "matplotlib", "pooch", "pyarrow"]
    code = (
        "import sys, jax, flax.linen, optax, chex; from absl import flags\n"
        "before = set(flags.FLAGS)\n"
        "import jaxsim\n"
        f"print(set(flags.FLAGS) - before, set({heavy}) & set(sys.modules))"
    )
    # Touching any device would fail on this platform.
    done = succeed([sys.executable, "-c", code], env=os.environ | {"JAX_PLATFORMS": "absent"})
    assert done.stdout == "set() set()\n"


def test_the_wheel_runs_a_simulation_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "runs", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=leftovers)
    succeed([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source])
    (wheel,) = tmp_path.glob("jaxsim_disclosure-*.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {
        "jaxsim",
        "jaxsim_disclosure",
    }
    assert "jaxsim/studies/reports/page.html" in zipfile.ZipFile(wheel).namelist()
    succeed([sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", site, wheel])

    (tmp_path / "mine.py").write_text(
        "import jaxsim\n"
        f"assert jaxsim.__file__.startswith({str(site)!r})\n"
        "def forced(histories):\n"
        "    return jaxsim.Menu(jaxsim.percentage_split(histories, 1), [[True]])\n"
    )
    flags = [*QUICK_FLAGS, "--mechanism=mine:forced", "--epochs=2", "--json"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = succeed([site / "bin" / "jaxsim", "run", *flags], cwd=tmp_path, env=environment)
    assert json.loads(done.stdout)["disclosed"] == 1
