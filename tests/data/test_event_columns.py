import json

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from logs import EVENTS, saved, written
from support import SMALL_LOG, UNFILTERED, experiment_of

import jaxsim

FRAME = pd.DataFrame(EVENTS, columns=["user", "item", "time"]).assign(
    Rating=[np.nan if n == 5 else n / 2 for n in range(len(EVENTS))],
    device=[None if n == 0 else f"d{n}" for n in range(len(EVENTS))],
)
WRITERS = {
    "csv": lambda file: FRAME.to_csv(file, index=False),
    "german": lambda file: FRAME.to_csv(file, index=False, sep=";", decimal=","),
    "parquet": lambda file: FRAME.iloc[::-1].to_parquet(file),
    "jsonl": lambda file: FRAME.to_json(file, orient="records", lines=True),
    "xlsx": lambda file: FRAME.to_excel(file, index=False),
}


def in_time(log, name):
    return log.columns[name][np.argsort(log.time)]


def column_of(cells, name="x"):
    frame = FRAME[: len(cells)].assign(x=cells)
    return in_time(jaxsim.load(frame, event_columns=name, **UNFILTERED), "x").tolist()


@pytest.mark.parametrize("form", [*WRITERS, "frame"])
def test_every_format_gives_the_same_columns(tmp_path, form):
    if form in WRITERS:
        WRITERS[form](tmp_path / f"log.{form}")
    source = tmp_path / f"log.{form}" if form in WRITERS else FRAME
    log = jaxsim.load(source, event_columns="Rating/device", **UNFILTERED)
    np.testing.assert_array_equal(in_time(log, "Rating"), FRAME.Rating.to_numpy(), strict=True)
    assert in_time(log, "device").tolist() == FRAME.device.fillna("").tolist()
    assert log.fingerprint() == jaxsim.load(source, **UNFILTERED).fingerprint()


@pytest.mark.parametrize(("name", "between"), [("u.data", "\t"), ("ratings.dat", "::")])
def test_movielens_has_a_rating(tmp_path, name, between):
    file = saved(tmp_path, written(between.join(["{user}", "{item}", "{n}", "{time}"])), name)
    log = jaxsim.load(file, event_columns="rating", where="rating>=20", **UNFILTERED)
    assert in_time(log, "rating").tolist() == [20, 21, 22, 23]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4", "NA", "", "1e1"], [4, np.nan, np.nan, 10]),
        (["0,5", "1,250"], [0.5, 1.25]),
        (["0.5", "1.250"], [0.5, 1.25]),
        (["1,250.5", "1.250,5", "1\xa0250"], [1250.5, 1250.5, 1250]),
        ([True, False], [1, 0]),
        (["007", "7"], ["007", "7"]),
        (["NA", "EU", "EU", "3"], ["NA", "EU", "EU", "3"]),
    ],
)
def test_values_decide_the_kind(cells, expected):
    np.testing.assert_equal(column_of(cells), expected)


@pytest.mark.parametrize("cells", [["1", "2", "five"], ["3", "1,250"], ["0,5", "1.250"]])
def test_unclear_numbers_are_refused_unless_kept_as_text(cells):
    with pytest.raises(jaxsim.UserError, match=f"'{cells[-1]}' is not plainly one.*x:text"):
        column_of(cells)
    assert column_of(cells, "x:text") == cells


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        (FRAME, "stars", "no column 'stars' for --event_columns. It has user"),
        (FRAME, "time", "cannot keep 'time'"),
        ("synthetic:3/9/30", "stars", "They have rating"),
    ],
)
def test_a_wrong_name_is_explained(source, name, cause):
    with pytest.raises(jaxsim.UserError, match=cause):
        jaxsim.load(source, event_columns=name, **UNFILTERED)


def test_a_mechanism_gets_the_histories_values_after_filter_and_sample():
    rows, seen = jaxsim.synthetic(30, 150, 900), []
    given = zip(rows.user_ids[rows.user], rows.time, rows.columns["rating"], strict=True)
    rating = {(user, time): value for user, time, value in given}

    def liked(histories):
        seen.append(histories)
        return jaxsim.Menu((histories.columns["rating"] > 2).astype(int), np.tri(3, 2, -1))

    settings = {"min_user_events": 20, "min_item_events": 4, "max_users": 9, "gap": 1}
    experiment = experiment_of(rows, event_columns="rating", mechanism=liked, **settings)
    events = zip(seen[0].user_ids[seen[0].user], seen[0].time, strict=True)
    assert seen[0].columns["rating"].tolist() == [rating[event] for event in events]
    assert seen[0].num_events < experiment.holdout.log.num_events
    assert seen[0].columns["rating"].base is None  # A view would lead to the held-out values.
    with pytest.raises(jaxsim.UserError, match="Load it with --event_columns=rating"):
        experiment_of(SMALL_LOG, mechanism=liked)


def test_duplicates_that_differ_are_counted():
    repeated = pd.concat([FRAME, FRAME[4:7], FRAME[:1].assign(Rating=9)])
    log = jaxsim.load(repeated, event_columns="rating", **UNFILTERED)
    assert (log.reading["duplicates"], log.reading["unlike_duplicates"]) == (4, 1)
    assert in_time(log, "rating")[0] == 0


def test_a_stored_log_of_format_2_opens_whole_and_is_saved_alike(stored, tmp_path):
    jaxsim.load(stored / "log_2.parquet", out=tmp_path / "again")
    for log in map(jaxsim.load, (stored / "log_2.parquet", tmp_path / "again")):
        np.testing.assert_array_equal(log.columns["rating"], [np.nan, 4.5, 1])
        assert log.columns["device"].tolist() == ["tv", "=phone", ""]
        assert (log.user_columns["w"].tolist(), list(log.profile)) == (["", "0.5"], ["age"])
        assert log.prepared_with["weight_column"] == "w"


def test_an_edited_column_is_refused_and_a_log_with_none_keeps_format_1(stored, tmp_path):
    file = pyarrow.parquet.ParquetFile(stored / "log_2.parquet")
    edited = file.read().drop_columns("rating").append_column("rating", [[1.0, 1.0, 1.0]])
    out = tmp_path / "log"
    pyarrow.parquet.write_table(edited.replace_schema_metadata(file.metadata.metadata), out)
    with pytest.raises(jaxsim.UserError, match="changed or damaged"):
        jaxsim.load(out)
    jaxsim.load(FRAME, out=out, **UNFILTERED)
    header = json.loads(pyarrow.parquet.read_metadata(out).metadata[b"jaxsim-log"])
    assert header["format_version"] == 1
