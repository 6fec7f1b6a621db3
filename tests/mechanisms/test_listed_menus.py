import dataclasses

import numpy as np
import pytest
from support import SMALL_LOG, log_of

import jaxsim
from jaxsim.config.registry import find_mechanism
from jaxsim.mechanisms.options import escaped, needs_categories
from jaxsim.mechanisms.words import offer_in_words

DAYS = {"u": (1, 23, 24, 31), "v": (1, 2)}
LOG = log_of(" / ".join(f"{user},{d},2024-01-{d:02}" for user in DAYS for d in DAYS[user]))


def disclosed(mechanism, log=LOG):
    """bool[K, N]: the events of each option."""
    menu = find_mechanism(mechanism)(log)
    return menu.options[:, menu.segment]


def test_each_option_discloses_its_events_although_they_overlap():
    assert disclosed("menu:last=1/oldest=50%/days=7/latest=60%/all").astype(int).tolist() == [
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 1, 0, 1],
        [1, 1, 0, 0, 1, 0],
        [0, 0, 1, 1, 1, 1],
        [0, 1, 1, 1, 1, 1],
        [1, 1, 1, 1, 1, 1],
    ]


@pytest.mark.parametrize(
    ("listed", "built_in"),
    [
        ("all", "all_or_nothing"),
        ("latest=25%/latest=50%/latest=75%/all", "latest:4"),
        ("oldest=25%/oldest=50%/oldest=75%/all", "oldest:4"),
        ("last=4/last=16/all", "last:4/16"),
        ("days=7/days=30/all", "windows:7/30"),
    ],
)
def test_a_listed_menu_can_be_a_built_in_one(listed, built_in):
    assert (disclosed(f"menu:{listed}", SMALL_LOG) == disclosed(built_in, SMALL_LOG)).all()


def test_segments_run_from_the_oldest_and_no_user_has_an_option_twice():
    menu = find_mechanism("menu:last=1/last=2/all")(LOG)
    assert menu.segment.tolist() == [0, 0, 1, 2, 1, 2]
    assert menu.valid.tolist() == [[1, 1, 1, 1], [1, 1, 1, 0]]
    assert menu.names == ("nothing", "the last event", "the last 2 events", "everything")


@pytest.mark.parametrize("name", ["Rock/Pop, 80's", "a+b=50%2F", "1", "été ~ 夏", " all "])
def test_any_category_name_survives_as_a_plain_value(name):
    categories = np.fromiter([(name,), ("other",), (), (name, "other"), ()], object)
    log, text = dataclasses.replace(LOG, categories=categories), escaped(name)
    mechanism = f"menu:category={text}/without={text}+OTHER"
    _, only, without = disclosed(mechanism, log)
    assert only.tolist() == [name in its for its in categories[log.item]]
    assert without.tolist() == [not its for its in categories[log.item]]
    assert "," not in mechanism and f"only {name};" in offer_in_words(mechanism)
    assert needs_categories(mechanism) and not needs_categories("menu:last=8/all")


def test_an_option_can_be_a_function_of_the_users(write_modules):
    write_modules(
        picks="def every(log, step=2):\n    return log.position % step == 0\n"
        "def counts(log):\n    return log.position\n"
    )
    assert disclosed("menu:picks:every/picks:every:3")[1:].astype(int).tolist() == [
        [1, 0, 1, 0, 1, 0],
        [1, 0, 0, 1, 1, 0],
    ]
    with pytest.raises(jaxsim.UserError, match="a boolean for each of the 6 events"):
        disclosed("menu:picks:counts")


@pytest.mark.parametrize(
    ("mechanism", "message"),
    [
        ("menu", "needs 1 to 63 options"),
        ("menu:last=0", "cannot have the option 'last=0'"),
        ("menu:latest=25", "latest=25%"),
        ("menu:oldest=101%", "cannot have"),
        ("menu:nothing/all", "offers nothing too"),
        ("menu:all/", "cannot have the option ''"),
        ("menu:all/all", "twice"),
        ("menu:category=Drama", "--categories"),
        ("menu:absent:function", "Cannot import 'absent'"),
    ],
)
def test_mistakes_are_explained(mechanism, message):
    with pytest.raises(jaxsim.UserError, match=message):
        disclosed(mechanism)
