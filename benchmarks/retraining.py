"""Times a whole GRU4Rec retraining beside PyTorch, on both recipes, with the paper's protocol.

    python benchmarks/retraining.py --data=ml-100k

The exit status is 1 if the target is missed.
"""

import os
import time

import jax
import numpy as np
import torch
import torch_gru4rec
from absl import app, flags

import jaxsim
from jaxsim.data.prepare import hold_out
from jaxsim.recommenders.gru4rec import GRU4Rec

DATA = flags.DEFINE_string("data", "ml-100k", "As for jaxsim. At most 10,000 items, few repeats.")
SEEDS = flags.DEFINE_integer("seeds", 3, "Fits for each row.", lower_bound=1)

TARGET_RATIO = 10
NDCG_TOLERANCE = 0.005


def fit_jaxsim(log: jaxsim.Log, recipe: str, seed: int) -> dict:
    return jaxsim.train(log, preset="paper", recipe=recipe, seed=seed, device="cpu")


def fit_pytorch(log: jaxsim.Log, recipe: str, seed: int) -> dict:
    histories, held_out = hold_out(log, 1)
    settings = GRU4Rec(**GRU4Rec.recipes.get(recipe, {}))
    torch_gru4rec.fit(histories, settings.replace(max_passes=1), seed)  # warm-up, as we compile
    start = time.perf_counter()
    network, passes = torch_gru4rec.fit(histories, settings, seed)
    seconds = time.perf_counter() - start
    test = torch_gru4rec.Ranker(histories, histories.lengths, held_out[:, 0], settings.context)
    return {"ndcg": test.quality(network, "ndcg"), "passes": passes, "seconds": seconds}


def main(_: list[str]) -> int:
    log = jaxsim.load(DATA.value, preset="paper")
    torch.set_flush_denormal(True)  # as XLA does
    sides = {"PyTorch": fit_pytorch, "jaxsim": fit_jaxsim}
    fits = {(side, recipe): [] for recipe in ("paper", "fast") for side in sides}
    for seed in range(SEEDS.value):  # Interleaved, so that a busy spell slows both sides.
        for (side, recipe), found in fits.items():
            found.append(sides[side](log, recipe, seed))

    def mean(row: tuple[str, str], name: str) -> float:
        return float(np.mean([fit[name] for fit in fits[row]]))

    peer, ours = ("PyTorch", "paper"), ("jaxsim", "fast")
    print(
        f"{fits[ours][0]['device']}, {os.cpu_count()} cores, {torch.get_num_threads()} PyTorch "
        f"threads; jax {jax.__version__}, torch {torch.__version__}; {log.num_events:,} events\n"
    )
    print("| Code | Recipe | NDCG@100 (each seed) | Passes | Seconds | Seconds a pass | Speed |")
    print("|---|---|---|---|---|---|---|")
    for row, found in fits.items():
        each = ", ".join(f"{100 * fit['ndcg']:.1f}" for fit in found)
        passes, seconds = mean(row, "passes"), mean(row, "seconds")
        print(
            f"| {row[0]} | {row[1]} | {100 * mean(row, 'ndcg'):.1f} ({each}) | {passes:.1f} | "
            f"{seconds:.2f} | {seconds / passes:.2f} | {mean(peer, 'seconds') / seconds:.1f}x |"
        )
    met = (
        mean(peer, "seconds") >= TARGET_RATIO * mean(ours, "seconds")
        and mean(ours, "ndcg") >= mean(peer, "ndcg") - NDCG_TOLERANCE
    )
    print(
        f"\n{TARGET_RATIO}x PyTorch's paper recipe at no lower NDCG: {'met' if met else 'MISSED'}"
    )
    return 0 if met else 1


if __name__ == "__main__":
    app.run(main)
