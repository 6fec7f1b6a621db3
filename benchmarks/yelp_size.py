"""The peak memory of an epoch, on a synthetic log of the size of the paper's Yelp sample.

    python benchmarks/yelp_size.py

Everyone discloses everything, and training stops after one pass. The exit status is 1 if any
epoch takes 4 GB or more.
"""

from absl import app
from processes import time_command

TARGET_GB = 4
SETTINGS = {
    "data": "synthetic:8338/35476/760635",
    "min_user_events": 0,
    "min_item_events": 0,
    "mechanism": "full",
    "calibration_model": "popularity",
    "epochs": 1,
    "max_passes": 1,
}


def main(argv: list[str]) -> int:
    print("| Model | Ranking | Items | Seconds | Peak GB |\n|---|---|---|---|---|")
    peaks = []
    for model in argv[1:] or ["gru4rec", "bisa", "ncf"]:
        for ranking, negatives in (("sampled", 1000), ("full", 0)):
            settings = SETTINGS | {"model": model, "eval_negatives": negatives}
            found, _, peak = time_command("run", settings)
            cells = f"{found['items']:,} | {found['seconds']:.0f} | {peak:.1f}"
            print(f"| `{model}` | {ranking} | {cells} |", flush=True)
            peaks.append(peak)
    return int(max(peaks) >= TARGET_GB)


if __name__ == "__main__":
    app.run(main)
