"""Times the Rasch estimators beside girth's, from an array of yes-or-no answers to difficulties.

    python benchmarks/rasch.py 20000 200000

The arguments are numbers of people. girth runs on the first. The exit status is 1 if a target is
missed.
"""

import functools
import time

import girth
import jax
import numpy as np
from absl import app, flags
from verdicts import Verdicts

import jaxsim
from jaxsim.nudging.rasch.estimators import METHODS

PIECES = flags.DEFINE_integer("pieces", 40, "Questions for each person.")
MISSING = flags.DEFINE_float("missing", 0, "The share of answers left out. girth needs 0.", 0, 1)

PEERS = {"jmle": girth.rasch_jml, "cmle": girth.rasch_conditional}
TARGET = 10


def seconds(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(argv: list[str]) -> int:
    verdicts, random = Verdicts(), np.random.RandomState(0)
    difficulty, sizes = np.linspace(-2, 2, PIECES.value), list(map(int, argv[1:] or [20_000]))
    print("| People | Method | First call | Later, median of 5 | girth | Largest error |")
    for people in sizes:
        answers = (random.logistic(random.normal(size=(people, 1)) - difficulty) > 0).astype(int)
        if MISSING.value:
            answers = np.where(random.rand(*answers.shape) < MISSING.value, np.nan, answers)
        for method in METHODS:
            jax.clear_caches()
            fit = functools.partial(jaxsim.fit_rasch, answers, method)
            first, later = seconds(fit), np.median([seconds(fit) for _ in range(5)])
            peer = PEERS.get(method) if people == sizes[0] and not MISSING.value else None
            theirs = peer and seconds(functools.partial(peer, np.ascontiguousarray(answers.T)))
            error = np.abs(fit().difficulty - difficulty).max()
            cells = f"{first:.2f} | {later:.3f} | {f'{theirs:.2f}' if theirs else ''} | {error:.3f}"
            print(f"| {people:,} | {method} | {cells} |", flush=True)
            if theirs:
                verdicts.at_least(f"{method}: speed against girth", theirs / later, TARGET)
    return int(verdicts.missed)


if __name__ == "__main__":
    app.run(main)
