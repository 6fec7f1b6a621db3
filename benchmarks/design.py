"""The menu search against its targets: python benchmarks/design.py CHECK [DATA [FLAG...]]

exhaustive  On a small log, the found menu against the best of all, each played with retraining.
null        How often a menu is recommended where scores are pure noise. DATA is the trials' number.
gain        The confirmed gain of five searches on DATA, against latest:3's and latest:16's.
speed       The seconds, menus and memory of one whole `jaxsim design` on DATA, with any more flags.

DATA is ml-100k by default. The exit status is 1 if a target is missed.
"""

import contextlib
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from scipy.stats import binom
from verdicts import Verdicts

import jaxsim
from jaxsim.designing.brief import make_brief
from jaxsim.designing.playing import Player
from jaxsim.designing.record import Record
from jaxsim.designing.search import START, ranked, search
from jaxsim.runner.sweeps.options import Options

EASE = {"model": "ease", "calibration_model": "ease"}
FEW = {
    "candidates": "last=1/last=3/last=8/last=16/latest=25%/latest=50%/oldest=25%/oldest=50%",
    "default_candidates": False,
}
NULL_TRIALS = 100
# On a small log, starting workers and compiling in each would take most of the time.
in_this_process = mock.patch("jaxsim.runner.sweeps.sweep._has_accelerator", lambda devices: True)


class Noise(jaxsim.Recommender):
    """Each set of disclosed events gets its own random list, the same under every seed.

    So some menus are lucky for some users however often they are played, and none is better.
    """

    world: int = 0

    def fit(self, key, view):
        return jnp.zeros(()), jaxsim.FitInfo(passes=0)

    def score(self, model, view, users, items):
        (last,), _ = view.latest(users, 1)
        disclosed = (users * 1000 + view.lengths[users]) * view.num_items + last
        keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(self.world), disclosed)
        return jax.vmap(lambda key: jax.random.uniform(key, (view.num_items,)))(keys)


def shortfall_from_the_best(log, **settings):
    """How far the search's best is behind the best of all menus, and that difference's error."""
    brief, record = make_brief(log, Options(progress=False), settings), Record()
    search(brief, record)
    numbers, sizes = range(1, len(brief.candidates.texts)), range(1, brief.max_options)
    picks = itertools.chain.from_iterable(itertools.combinations(numbers, n) for n in sizes)
    with contextlib.ExitStack() as ending:
        runs = dict(Player(brief, ending, 2).play(list(map(brief.candidates.mechanism, picks))))

    def lead(menu, over):
        return brief.searched.estimate(runs[menu], runs[over], brief.goal.quantities[0])

    best, found = max(runs, key=lambda menu: lead(menu, START).mean), ranked(brief, record)[0]
    print(f"{found}, of {len(record.played)} played. The best of all {len(runs)}: {best}")
    return lead(best, found)


@in_this_process
def exhaustive(verdicts):
    log = jaxsim.load("synthetic:100/150/5000", min_user_events=0)
    for seed in range(3):
        behind = shortfall_from_the_best(log, seed=seed, max_options=3, **EASE, **FEW)
        verdicts.at_most("Points behind", 100 * behind.mean, round(100 * behind.error, 3))


@in_this_process
def null(verdicts, trials=NULL_TRIALS):
    log, found = jaxsim.load("synthetic:100/150/5000", min_user_events=0), []
    settings = EASE | FEW | {"cold_start": "random", "max_options": 3, "epochs": 100}
    # Each user's own lambda always counts as sound, so only the interval can withhold a menu.
    settings |= {"privacy_scale": "own", "robustness": False, "progress": False}
    for trial in range(int(trials)):
        found.append(jaxsim.design(log, **settings | {"model": Noise(trial), "seed": 10 * trial}))
    search_gain, gain = np.mean([(one["search_gain"], one["gain"][0]) for one in found], axis=0)
    print(f"Mean search score: {100 * search_gain:+.2f}. Mean confirmed gain: {100 * gain:+.2f}.")
    recommended = sum(one["mechanism"] is not None for one in found)
    allowed = binom.ppf(0.95, len(found), 0.05)
    verdicts.at_most(f"Recommended in {len(found)} trials", recommended, allowed)


def gain(verdicts, data="ml-100k"):
    log, rivals, gains = jaxsim.load(data), ["latest:3", "latest:16"], []
    for seed in range(0, 50, 10):
        found = jaxsim.design(
            log, seed=seed, mechanism=rivals, robustness=False, progress=False, **EASE
        )
        rows = {row["mechanism"]: row["gain"] for row in found["confirmation"]["comparison"]}
        gains.append([100 * rows[name][0] for name in (found["found"], *rivals)])
        line = "{:.2f}, against {:.2f} and {:.2f}".format(*gains[-1])
        print(f"{found['found']}: {line}. Searched: {100 * found['search_gain']:.2f}", flush=True)
    ours, of_three, of_sixteen = np.mean(gains, axis=0)
    verdicts.at_least("Times the gain of latest:3", ours / of_three, 1.5)
    verdicts.at_least("Times the gain of latest:16", ours / of_sixteen, 0.7)


def speed(verdicts, data="ml-100k", *flags):
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as printed:
        flags = [f"--data={data}", "--model=ease", *flags, f"--out={out}", "--json"]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, "-m", "jaxsim", "design", *flags], stdout=printed)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        seconds = time.perf_counter() - began
        printed.seek(0)
        found = json.load(printed)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{found['answer']}\n{seconds:.0f} s, with {used.ru_utime + used.ru_stime:.0f} s of CPU")
    if "100k" in data:
        verdicts.at_most("Seconds", seconds, 180)
    verdicts.at_least("Menus scored", found["search"]["menus_scored"], 2000)
    verdicts.at_most("GB in all processes", peak / 1e9, 4)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (exhaustive, null, gain, speed)}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    checks[sys.argv[1]](verdicts := Verdicts(), *sys.argv[2:])
    sys.exit(int(verdicts.missed))
