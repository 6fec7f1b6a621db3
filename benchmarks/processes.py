"""Measures a command in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time

from jaxsim.cache import cache_folder

WRITERS = ("run", "sweep", "reproduce", "benchmark")
# On Linux a child's peak memory starts from its parent's, so a small process stands between.
WATCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


def time_command(name: str, settings: dict, cache: str | None = None) -> tuple[dict, float, float]:
    """What `jaxsim NAME --json` prints, its seconds, and its peak memory in GB."""
    flags = [f"--{flag}={value}" for flag, value in settings.items()]
    # Only the compilation cache moves, so that no download is repeated.
    if cache and (cache_folder() / "data").exists() and not os.path.exists(f"{cache}/data"):
        os.symlink(cache_folder() / "data", f"{cache}/data")
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "jaxsim", name, "--json", *flags]
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", WATCHER, *command, *[f"--out={out}/out"] * (name in WRITERS)],
            env=os.environ | ({"JAXSIM_CACHE": cache} if cache else {}),
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"jaxsim {name} {' '.join(flags)} failed:\n{done.stderr}")
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    return json.loads(done.stdout), seconds, peak / 1e9
