"""Seeded logs, written in each form, shuffled and damaged."""

import collections
import contextlib
import csv
import gzip
import io
import random
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import UNFILTERED, sequences

import jaxsim


def as_csv(frame, encoding="utf-8", **options):
    return frame.to_csv(index=False, **options).encode(encoding)


def spelled(frame, pattern):
    return frame.assign(time=pd.to_datetime(frame.time, unit="s").dt.strftime(pattern))


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def yelp(frame):
    names = {"user": "user_id", "item": "business_id", "time": "date"}
    return spelled(frame, "%Y-%m-%d %H:%M:%S").rename(columns=names).astype(str)


def json_lines(frame):
    return frame.to_json(orient="records", lines=True).encode()


RECBOLE = {"user": "user_id:token", "item": "item_id:token", "time": "timestamp:float"}
NAMED = {
    "a.csv": as_csv,
    "ratings.csv": lambda f: as_csv(f.rename(columns={"user": "userId", "item": "movieId"})),
    "a.tsv.gz": lambda f: gzip.compress(as_csv(f, sep="\t"), 1),
    "a.csv.gz": lambda f: gzip.compress(as_csv(f, quoting=csv.QUOTE_ALL), 1),
    "a.inter": lambda f: as_csv(f.rename(columns=RECBOLE), sep="\t"),
    "a.jsonl": json_lines,
    "review.json.gz": lambda f: gzip.compress(json_lines(yelp(f)), 1),
    "a.parquet": lambda f: f.to_parquet(write_page_checksum=True),
    "titled.csv": lambda f: b"Export\n\n" + as_csv(f.rename(columns=str.upper)) + b",,,\n\n",
    "bom.csv": lambda f: as_csv(f, "utf-8-sig", lineterminator="\r\n", sep=";"),
    "excel.csv": lambda f: as_csv(spelled(f, "%d.%m.%Y %H:%M:%S").assign(x="é"), "cp1252", sep=";"),
    "excel.txt": lambda f: as_csv(spelled(f, "%m/%d/%Y %I:%M:%S %p"), "utf-16", sep="\t"),
    "ms.csv": lambda f: as_csv(f.assign(time=1000 * f.time)),
    "float.csv": lambda f: as_csv(f.astype({"time": float})),
    "iso.csv": lambda f: as_csv(spelled(f, "%Y-%m-%dT%H:%M:%SZ")),
    "notes.csv": lambda f: as_csv(f.assign(note='a "b",\nc')),
}
BARE = {
    "u.data": lambda f: as_csv(f, sep="\t", header=False),
    "ratings.dat": lambda f: as_csv(f, header=False).replace(b",", b"::"),
    "bare.csv": lambda f: as_csv(f.drop(columns="rating"), header=False),
    "ml-100k.zip": lambda f: zipped("ml-100k/u.data", as_csv(f, sep="\t", header=False)),
}
FORMS = NAMED | BARE


def random_events(seed, count=300):
    """With duplicates, repeats and equal times."""
    random = np.random.RandomState(seed)
    user, item = ((size * random.rand(count) ** 2).astype(int) for size in (20, 40))
    time = 1_546_300_801 + 200_003 * random.randint(20, size=count)
    return pd.DataFrame({"user": user, "item": item, "rating": 3, "time": time})


def load(folder, name, content, **settings):
    (folder / name).write_bytes(content)
    return jaxsim.load(folder / name, **settings)


def test_ml_100k_gives_one_log_in_every_form(real_data, tmp_path):
    file, expected = real_data / "ml-100k" / "u.data", jaxsim.load(real_data / "ml-100k")
    assert expected.sizes == {"users": 637, "items": 1278, "events": 90_554}
    frame = pd.read_table(file, names=["user", "item", "rating", "time"])
    found = {name: load(tmp_path, name, write(frame)) for name, write in FORMS.items()}
    found |= {type(f): jaxsim.load(f) for f in (frame, pl.from_pandas(frame), pa.table(frame))}
    assert [name for name in found if found[name].fingerprint() != expected.fingerprint()] == []


@pytest.mark.parametrize("name", FORMS)
def test_shuffling_rows_and_columns_changes_nothing(tmp_path, name):
    minimums = {"min_user_events": 10, "min_item_events": 5, "max_users": 5}
    for seed in range(3):
        frame = random_events(seed)
        shuffled = frame.sample(frac=1, random_state=seed)
        shuffled = shuffled.sample(frac=1, random_state=seed, axis=1) if name in NAMED else shuffled
        found = load(tmp_path, name, FORMS[name](shuffled), **minimums)
        assert found.fingerprint() == jaxsim.load(frame, **minimums).fingerprint()


@pytest.mark.parametrize("seed", range(10))
def test_preparation_agrees_with_pandas(seed, monkeypatch):
    monkeypatch.setattr("jaxsim.data.ordering.BLOCK_ROWS", 7 * (seed + 1))
    frame = (read := random_events(seed).astype({"user": str, "item": str})).drop_duplicates()
    while len(frame) > len(
        kept := frame[
            (frame.groupby("user").time.transform("size") >= 10)
            & (frame.groupby("item").time.transform("size") >= 4)
        ]
    ):
        frame = kept
    expected = frame.sort_values("time", kind="stable").groupby("user").item.agg(list).to_dict()
    log = jaxsim.load(read, min_user_events=10, min_item_events=4, ties="file")
    assert sequences(log) == expected
    found = jaxsim.describe(log)
    assert found["duplicates"] == read.duplicated().sum()
    assert found["equal_times"] == frame.duplicated(["user", "time"], keep=False).mean()
    assert found["repeats"] == frame.duplicated(["user", "item"]).mean()


def events_in(log):
    return set(zip(log.user_ids[log.user], log.item_ids[log.item], log.time, strict=True))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMS)
def test_damage_gives_a_plain_error_or_the_events_that_are_left(tmp_path, name):
    frame, damage, outcomes = random_events(0, 12), random.Random(0), collections.Counter()
    whole, expected = FORMS[name](frame), events_in(jaxsim.load(frame, **UNFILTERED))
    for _ in range(100):
        content, start = bytearray(whole), damage.randrange(len(whole))
        if is_cut := damage.random() < 0.2:
            del content[start:]
        else:
            new = damage.choice([b'"', b"\n", b",", b"\0", b"", damage.randbytes(1)])
            content[start : start + damage.choice([0, 1, 1, 9])] = new
        outcomes["tried"] += 1
        with contextlib.suppress(jaxsim.UserError):
            found = events_in(load(tmp_path, name, content, **UNFILTERED))
            outcomes["read"] += 1
            if name.endswith((".gz", ".zip", ".parquet")):  # Checksums leave no room.
                assert found == expected
            else:  # The damage touches two rows at most.
                assert len(found - expected) <= 2 and (is_cut or len(expected - found) <= 2), (
                    content
                )
    assert outcomes["read"] < 0.9 * outcomes["tried"]
