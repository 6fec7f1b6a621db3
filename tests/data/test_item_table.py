import pandas as pd
import pytest
from support import UNFILTERED

import jaxsim

EVENTS = "u\t1\t5\t1\nu\t2\t5\t2\nu\t3\t5\t3\n"
EXPECTED = [("Action", "Comedy"), (), ()]
MARKS = "|0|1|0|0|0|1" + "|0" * 13
TABLES = {
    "u.item": f"1|Mis\xe9rables|1995||url{MARKS}\n2|B|||{'|0' * 19}\n".encode("latin-1"),
    "movies.dat": b"1::Heat: A Film, The::Comedy|Action\n2::B::\n",
    "movies.csv": b'movieId,title,genres\n1,"A, B",Action|Comedy\n2,B,(no genres listed)\n',
    "a.item": b"item_id:token\tclass:token_seq\n1\tAction Comedy\n",
    "yelp_academic_dataset_business.json": (
        b'{"business_id": "2", "categories": null, "hours": {"a": 1}}\n'
        b'{"business_id": "1", "categories": "Comedy, Action"}'
    ),
}


@pytest.fixture
def events(tmp_path):
    (tmp_path / "u.data").write_text(EVENTS)
    return tmp_path / "u.data"


@pytest.mark.parametrize("name", TABLES)
def test_a_data_sets_own_table_is_found_beside_its_events(events, name):
    (events.parent / name).write_bytes(TABLES[name])
    log = jaxsim.load(events, categories=True, **UNFILTERED)
    assert list(log.categories) == EXPECTED
    assert log.fingerprint() == jaxsim.load(events, **UNFILTERED).fingerprint()


def test_a_frame_of_lists_with_a_column_of_another_name(events):
    table = pd.DataFrame({"id": [1, 2], "kinds": [["Action", "Comedy"], []]})
    log = jaxsim.load(events, item_table=table, category_column="kinds", **UNFILTERED)
    assert list(log.categories) == EXPECTED
    with pytest.raises(jaxsim.UserError, match=r"It has id, kinds\. Set --category_column"):
        jaxsim.load(events, item_table=table)
    with pytest.raises(jaxsim.UserError, match=r"only jaxsim\.load takes"):
        jaxsim.train(events, item_table=table)


def test_ml_100ks_genres_follow_their_items(real_data):
    log = jaxsim.load(real_data / "ml-100k", categories=True, max_users=100)
    toy_story = log.categories[list(log.item_ids).index("1")]
    assert toy_story == ("Animation", "Children's", "Comedy")
