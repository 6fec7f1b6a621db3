"""The paper's Table 2 beside ours: each model on full data, with and without profiles.

    python benchmarks/quality.py --data=ml-100k

The exit status is 1 if a model is below its floor.
"""

import numpy as np
from absl import app, flags

import jaxsim

DATA = flags.DEFINE_string("data", "ml-100k", "ML-100k, with its u.user.")
SEEDS = flags.DEFINE_integer("seeds", 3, "Fits for each cell.", lower_bound=1)

# The floor of our NDCG, and the paper's without and with profiles.
MODELS = {
    "bisa": (18.0, "20.06", "19.90"),
    "gru4rec": (18.0, "19.87", "19.89"),
    "ncf": (12.0, "12.65", "12.69"),
    "ease": (16.0, "", None),
}


def main(_: list[str]) -> int:
    print(
        "| Model | Without profiles | Paper | With profiles | Paper | Passes |\n" + "|---" * 6 + "|"
    )
    missed = False
    for model, (floor, *paper) in MODELS.items():
        cells, passes = [], []
        for profiles, theirs in zip((False, True), paper, strict=True):
            if theirs is None:
                cells += ["", ""]
                continue
            settings = {"preset": "paper", "model": model, "profiles": profiles}
            fits = [jaxsim.train(DATA.value, seed=s, **settings) for s in range(SEEDS.value)]
            ndcg = [100 * fit["ndcg"] for fit in fits]
            cells += [f"{np.mean(ndcg):.1f} ({', '.join(f'{n:.1f}' for n in ndcg)})", theirs]
            passes += [fit["passes"] for fit in fits]
            missed |= np.mean(ndcg) < floor
        print(f"| `{model}` | {' | '.join(cells)} | {np.mean(passes):.0f} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    app.run(main)
