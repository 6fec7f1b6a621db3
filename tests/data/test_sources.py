import gzip
import io
import random
import tarfile
import zipfile

import numpy as np
import pytest
from support import UNFILTERED, log_of, sequences

import jaxsim
from jaxsim.data import files, json_lines

EVENTS = [("1", "10", "100"), ("1", "20", "9"), ("2", "10", "10")]
EXPECTED = {"1": ["20", "10"], "2": ["10"]}


def lines(pattern, header=""):
    return (header + "".join(pattern.format(*event) for event in EVENTS)).encode()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(content):
    buffer, member = io.BytesIO(), tarfile.TarInfo("review.json")
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


YELP = "yelp_academic_dataset_review.json"
REVIEWS = "".join(
    f'{{"review_id":"r","user_id":"{user}","business_id":"{item}","stars":4.0,'
    f'"text":"é \\"a\\",\\n}}\u2028","date":"{np.datetime64(int(time), "s").item()}"}}\n'
    for user, item, time in EVENTS
).encode()
CSV = lines("{},{},{}\n", "user,item,time\n")
U_DATA = lines("{}\t{}\t5\t{}\n")
RATINGS = lines("{}::{}::5::{}\n")
GOOD = {
    "u.data": U_DATA,
    "ratings.dat": RATINGS,
    "RATINGS.DAT": RATINGS,
    "ml-100k.zip": zipped({"ml-100k/u.data": U_DATA, "ml-100k/u.item": b"\xe9"}),
    "ml-1m.zip": zipped({"ml-1m/ratings.dat": RATINGS, "__MACOSX/._ratings.dat": b""}),
    "a[1].csv": CSV,
    "a.csv.gz": gzip.compress(CSV),
    "windows.csv": b"\xef\xbb\xbf" + CSV.replace(b"\n", b"\r\n"),
    "semicolons.csv": CSV.replace(b",", b";"),
    "spaces.csv": CSV.replace(b",", b", "),
    "titled.csv": b"An export\n\n" + CSV + b"\n,,\n  \n",
    "unended.csv": CSV.rstrip(),
    "ratings.csv": lines('{2}.0,"4,5",{1},{0}\n', "Timestamp,rating,movieId,User ID\n"),
    "dated.csv": lines("{},{},{},today\n", "user,business_id,time,date\n"),
    YELP: REVIEWS,
    f"{YELP}.gz": gzip.compress(REVIEWS),
    "yelp.zip": zipped({YELP: REVIEWS, "yelp_academic_dataset_tip.json": b""}),
    "windows.json": b"\xef\xbb\xbf" + REVIEWS.replace(b"}\n", b"}\r\n \r\n").rstrip(),
    "numbers.jsonl": lines('{{"item": {1}, "user": {0}, "timestamp": {2}}}\n'),
}
BAD = {
    "empty.csv": (b"", "is empty"),
    "header.csv": (b"user,item,time\n", "no events"),
    "bare.csv": (lines("{},{},{}\n"), "no header"),
    "twice.csv": (b"user,item,time,timestamp\n1,2,3,4\n", "two columns"),
    "short.csv": (CSV + b"\n3,4", "line 6.*too few"),
    "long.csv": (CSV + b"3,4,5,6\n", "line 5.*too many"),
    "hole.csv": (CSV + b" \n3,,4\n", "line 6: no item"),
    "word.csv": (CSV + b"3,4,soon\n3,4,5\n", "line 5.*'soon'"),
    "nan.csv": (CSV + b"3,4,nan\n", "line 5.*finite"),
    "local.csv": (b"user,item,time\nu,a,01/02/2024\n", "line 2.*ISO"),
    "rounded.csv": (b"user,item,time\nu,a,1.5463E+12\n", "rounded"),
    "quote.csv": (b'user,item,time,note\nu,a,1,"open\nu,b,2,x\n', "never closed"),
    "latin.csv": (CSV + b"\xe9,4,5\n", "UTF-8"),
    "cut.csv.gz": (gzip.compress(CSV)[:-9], "damaged"),
    "checksum.csv.gz": (gzip.compress(CSV)[:-8] + bytes(8), "damaged"),
    "cut.zip": (GOOD["ml-100k.zip"][:-30], "damaged"),
    "two.zip": (zipped({"a.csv": CSV, "b.csv": CSV}), "a.csv, b.csv"),
    "empty.json": (b"\n \n", "is empty"),
    "cut.json": (REVIEWS[:-9], "line 3.*not one JSON object"),
    "keyless.json": (REVIEWS + b'\n{"user_id": "3", "date": "2020-01-01"}', "line 5.*business_id"),
    "joined.json": (REVIEWS + REVIEWS.replace(b"}\n", b"}"), "line 4"),
    "latin.json": (REVIEWS + REVIEWS.replace(b'"20"', b'"\xe9"'), "line 5.*UTF-8"),
    "blank.json": (REVIEWS.replace(b'"2"', b'""'), "line 3: no user"),
    "undated.json": (REVIEWS.replace(b"1970-01-01 00:00:10", b"soon"), "line 3.*'soon'"),
    "array.json": (b"[\n" + REVIEWS + b"]", "line 1 is no JSON object"),
    "wide.json": (REVIEWS.decode().encode("utf-16"), "UTF-8"),
    "user.json": (b'{"user_id": "1", "name": "A"}', "review file"),
    "review.json": (tarred(REVIEWS), "tar archive"),
    "yelp_dataset.tgz": (gzip.compress(tarred(REVIEWS)), "tar archive"),
    "u.data": (U_DATA + b"3\t4", "line 4.*too few"),
}


@pytest.mark.parametrize("name", GOOD)
def test_every_form_gives_the_same_log_as_a_file_and_in_a_folder(tmp_path, name):
    (tmp_path / name).write_bytes(GOOD[name])
    for source in [tmp_path / name] + [tmp_path] * (not name.endswith(".zip")):
        log = jaxsim.load(source, **UNFILTERED)
        assert sequences(log) == EXPECTED
        assert log.fingerprint() == log_of(" / ".join(map(",".join, EVENTS))).fingerprint()


@pytest.mark.parametrize("name", BAD)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, name):
    content, cause = BAD[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(jaxsim.UserError, match=f"{name}.*{cause}"):
        jaxsim.load(tmp_path / name, **UNFILTERED)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["u.data", "titled.csv", "a.csv.gz", "ml-100k.zip", YELP])
def test_random_damage_gives_a_log_or_a_plain_error(tmp_path, name):
    damage, refused = random.Random(0), 0
    for _ in range(300):
        content = bytearray(GOOD[name])
        start = damage.randrange(len(content))
        content[start : start + damage.choice([0, 1, 1, 9])] = damage.randbytes(1)
        (tmp_path / name).write_bytes(content)
        try:
            log = jaxsim.load(tmp_path / name, **UNFILTERED)
        except jaxsim.UserError:
            refused += 1
        else:  # A checksum leaves no room for another log.
            assert not name.endswith((".gz", ".zip")) or sequences(log) == EXPECTED
    assert refused > 100


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV * 100))
    with pytest.raises(jaxsim.UserError, match="1,000 bytes, the limit"):
        jaxsim.load(tmp_path / "a.csv.gz")


def test_reviews_stream_in_blocks_and_their_text_counts_toward_no_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(json_lines, "MAX_LINE_BYTES", 5000)
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    file, wordy = tmp_path / YELP, REVIEWS.replace(b'"text":"', b'"text":"' + b"x" * 4000)
    file.write_bytes((REVIEWS + wordy) * 20)
    assert sequences(jaxsim.load(file, **UNFILTERED)) == EXPECTED
    for content, cause in [
        ((REVIEWS + b"\n") * 50 + b"{", "line 201"),
        (REVIEWS * 200, "10,000 bytes of ids and times"),
        (REVIEWS + b"x" * 9000, "line 4: over 5,000 bytes"),
    ]:
        file.write_bytes(content)
        with pytest.raises(jaxsim.UserError, match=cause):
            jaxsim.load(file, **UNFILTERED)


def test_ids_are_text():
    log = log_of("7,007,1 / 7,7,2 / NA,034545104X,3 / NA,7,4 / #x,0,1")
    assert sequences(log) == {"7": ["007", "7"], "NA": ["034545104X", "7"], "#x": ["0"]}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("1546300801", "1546300802"),
        ("1546300801000", "1546300801001"),
        ("1546300801000000000", "1546300801000000001"),
        ("9", "10"),
        ("2023-12-31", "2024-01-01 00:00:01"),
        ("2024-01-01T12:00+05:00", "2024-01-01T08:00Z"),
    ],
)
def test_times_order_events(earlier, later):
    assert sequences(log_of(f"u,B,{later} / u,A,{earlier}", ties="file")) == {"u": ["A", "B"]}
