"""What all levers and measures add to an epoch. The levers are neutral, and change no choice.

    python benchmarks/lever_cost.py --data=ml-100k

The exit status is 1 if they add 10% or more, or change a result.
"""

import time

import jax
import numpy as np
from absl import app, flags
from all_levers import LIST_MEASURES, NEUTRAL_LEVERS
from verdicts import Verdicts

import jaxsim

DATA = flags.DEFINE_string("data", "ml-100k", "As for jaxsim.")
MODEL = flags.DEFINE_string("model", "gru4rec", "As for jaxsim.")
EPOCHS = flags.DEFINE_integer("epochs", 20, "Timed epochs of each.", lower_bound=1)
INFER = flags.DEFINE_string("infer", "sex", "An attribute of the log's user table.")


def timed_epochs(levers: dict):
    """Each epoch's rewards and seconds."""
    given = {"model": MODEL.value, "calibration_model": "ease", "mechanism": "latest:16"}
    env, params = jaxsim.make(DATA.value, **given, **levers)
    state = env.init(params)
    for _ in range(1 + EPOCHS.value):
        start = time.perf_counter()
        state, info = jax.block_until_ready(env.step(state, params))
        yield info.users["reward"], time.perf_counter() - start


def main(_: list[str]) -> int:
    everything, verdicts = NEUTRAL_LEVERS | LIST_MEASURES | {"infer": INFER.value}, Verdicts()
    epochs = list(zip(timed_epochs({}), timed_epochs(everything), strict=True))
    ratios = [levered / plain for (_, plain), (_, levered) in epochs[1:]]
    verdicts.at_most("An epoch with the levers over one without, median", np.median(ratios), 1.1)
    differing = sum(int((plain != levered).sum()) for (plain, _), (levered, _) in epochs)
    verdicts.at_most("Rewards that differ", differing, 0)
    return int(verdicts.missed)


if __name__ == "__main__":
    app.run(main)
