"""Generates a review file in Yelp's format, and measures how long it takes to load, and in what.

    python benchmarks/yelp_file.py --reviews=8635403 --users=2189457 --text_bytes=600

The exit status is 1 if loading takes 2 GB of memory or more.
"""

import base64
import hashlib
import json
import tempfile
from pathlib import Path

import numpy as np
from absl import app, flags
from processes import time_command

REVIEWS = flags.DEFINE_integer("reviews", 1_500_000, "Lines in the file.", lower_bound=1)
USERS = flags.DEFINE_integer("users", 400_000, "Its users.", lower_bound=1)
ITEMS = flags.DEFINE_integer("items", 160_585, "Its businesses.", lower_bound=1)
TEXT_BYTES = flags.DEFINE_integer("text_bytes", 600, "The length of a text.", lower_bound=0)

TARGET_GB = 2
SENTENCE = 'The crème brûlée was "fine", {mostly}.\n'


def yelp_id(kind: str, number: int) -> str:
    digest = hashlib.blake2b(f"{kind}{number}".encode(), digest_size=16).digest()
    return base64.urlsafe_b64encode(digest).decode()[:22]


def write_reviews(file: Path) -> None:
    """Every user writes one review, and a few write most of the rest."""
    random, count = np.random.RandomState(0), REVIEWS.value
    activity = random.lognormal(sigma=2, size=USERS.value)
    user = random.choice(USERS.value, count, p=activity / activity.sum())
    user[: USERS.value] = np.arange(USERS.value)[:count]
    item = (ITEMS.value * random.rand(count) ** 3).astype(int)
    time = random.randint(1_100_000_000, 1_600_000_000, count).astype("datetime64[s]")
    text = json.dumps(SENTENCE * (TEXT_BYTES.value // len(SENTENCE)), ensure_ascii=False)
    with file.open("w", encoding="utf-8") as stream:
        for row in random.permutation(count):
            stream.write(
                f'{{"review_id":"{row:022}","user_id":"{yelp_id("user", user[row])}",'
                f'"business_id":"{yelp_id("item", item[row])}","stars":4.0,"useful":0,"funny":0,'
                f'"cool":0,"text":{text},"date":"{str(time[row]).replace("T", " ")}"}}\n'
            )


def main(_: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "yelp_academic_dataset_review.json")
        write_reviews(file)
        found, seconds, memory = time_command("data", {"data": file, "preset": "paper_yelp"})
        print(
            f"{file.stat().st_size / 1e9:.1f} GB with {REVIEWS.value:,} reviews: {seconds:.0f} s "
            f"and {memory:.2f} GB, for {found['users']:,} users and {found['events']:,} events"
        )
    return int(memory >= TARGET_GB)


if __name__ == "__main__":
    app.run(main)
