"""The parts of a design that need no simulation."""

import itertools

import numpy as np
import pytest

from jaxsim.core.measures import BUILT_IN
from jaxsim.designing import scoring
from jaxsim.designing.goal import Quantity, make_goal, parse_constraints
from jaxsim.designing.halves import split_users

IDS = np.array([f"u{number}" for number in range(200)], object)


def goal_of(constraints=None, minimize=False):
    return make_goal(None, minimize, parse_constraints(constraints), BUILT_IN, ["a", "b"])


def random_sheet(candidates=9, users=50):
    """Values tie often. A fifth of the users are held to the last candidate."""
    random = np.random.default_rng(0)
    shape, held = (candidates + 1, users), np.arange(users) % 5 == 0
    share = random.random(shape, np.float32) * (np.arange(candidates + 1) > 0)[:, None]
    allowed = ~held | (np.arange(candidates + 1) == candidates)[:, None]
    value = random.integers(4, size=shape).astype(np.float32)
    return scoring.Sheet(value, allowed, share, share, random.random((2, *shape), np.float32))


def test_compiled_scores_are_those_of_each_user_choosing_in_turn(monkeypatch):
    monkeypatch.setattr(scoring, "BATCH_CELLS", 4 * 50 * 7)  # The last batch is not full.
    sheet = random_sheet()
    menus = [picks for size in (1, 3) for picks in itertools.combinations(range(1, 10), size)]

    def taken(menu, user):
        if allowed := [option for option in (0, *menu) if sheet.allowed[option, user]]:
            return max(allowed, key=lambda at: (sheet.value[at, user], -sheet.cost[at, user]))
        return max(menu, key=lambda at: sheet.share[at, user])

    expected = [sum(sheet.parts[:, taken(menu, u), u] for u in range(50)) for menu in menus]
    np.testing.assert_allclose(scoring.score_menus(sheet, menus, 4), expected, rtol=1e-5)


def test_swapping_undoes_a_greedy_choice_and_scores_few_menus(monkeypatch):
    covers = [set(), {1, 2, 3, 4}, {1, 2, 5}, {3, 4, 6}, *({7} for _ in range(27))]

    def score(menus):
        return np.array([[len(set().union(*(covers[at] for at in menu)))] for menu in menus])

    def ranked(scores):
        return sorted(scores, key=lambda menu: -scores[menu][0])

    every = scoring.explore(30, 2, score, ranked)
    monkeypatch.setattr(scoring, "MAX_ENUMERATED", 30)
    some = scoring.explore(30, 2, score, ranked)
    assert ranked(every)[0] == ranked(some)[0] == (2, 3)
    assert len(every) == 465 and len(some) < 150


def test_the_correction_follows_the_played_menus_and_stays_flat_beyond_them():
    played = np.array([0.05, 0.1, 0.2, 0.3, 0.4])
    misses = np.stack([np.log(played / 0.4), np.ones(5)], axis=1)
    found = scoring.correction(np.array([0, 0.07, 0.15, 0.35, 1]), played, misses)
    np.testing.assert_allclose(found[1:4, 0], np.log(np.array([0.07, 0.15, 0.35]) / 0.4), atol=0.06)
    assert -2.2 < found[0, 0] < -2 and found[:, 1] == pytest.approx(1)
    assert scoring.correction(played, played[:1], misses[:1]) == pytest.approx(misses[[0] * 5])


def test_menus_rank_by_constraints_then_room_to_spare_then_gain_then_size():
    goal = goal_of("disclosed_events<=40%")
    gains, shares = [9, 8, 5, 3, 3, -1], [0.6, 0.5, 0.395, 0.3, 0.3, 0.1]
    scores = np.array([gains, shares, shares]).T
    ranking = goal.ranking(scores, np.full(3, 0.01), [4, 4, 4, 4, 3, 4])
    assert ranking.tolist() == [4, 3, 2, 5, 1, 0]
    assert goal_of(minimize=True).ranking(scores[:, :2], np.zeros(2), [4] * 6)[0] == 5


def test_a_constraint_on_each_group_spares_an_empty_one():
    goal = goal_of(["each.welfare >= baseline - 0.5%", "b.disclosers<=0.25"])
    assert [(one.text, one.quantity, one.sign, one.bound) for one in goal.constraints] == [
        ("a.welfare>=baseline-0.5%", ("welfare", "a", True), 1, -0.005),
        ("b.welfare>=baseline-0.5%", ("welfare", "b", True), 1, -0.005),
        ("b.disclosers<=0.25", ("disclosers", "b", False), -1, 0.25),
    ]
    scores = np.array([[0, 0, np.nan, -0.005, 0.25], [0, 0, np.nan, -0.015, 0.3]])
    assert goal.shortfall(scores).tolist() == [0, pytest.approx(0.06, abs=1e-5)]


def test_the_halves_follow_the_ids_and_the_seed_alone():
    searched, confirming = split_users(IDS, 0)
    assert searched == split_users(IDS[::-1], 0)[0] != split_users(IDS, 1)[0]
    assert searched.members(IDS).sum() == 100
    assert (searched.members(IDS[50:]) == ~confirming.members(IDS)[50:]).all()


def test_the_interval_of_a_groups_share_of_events_covers_the_truth():
    random, (half, _), covered = np.random.default_rng(0), split_users(IDS, 0), []
    for _ in range(400):
        events, lean = random.integers(1, 100, 200), random.random(200)
        users = {"user": IDS, "events": events}
        runs = [
            users
            | {"disclosed": (events > 50) * lean + random.normal(0, 0.1, 200)}
            | {"group": random.choice(["a", "b"], 200)}
            for _ in range(3)
        ]
        _, low, high = half.estimate(runs, [], Quantity("disclosed_events", "a")).interval()
        covered.append(low < 0.5 * sum(range(51, 100)) / sum(range(1, 100)) < high)
    assert 0.92 < np.mean(covered) < 0.98


def test_a_constraint_can_name_a_group_of_a_user_table():
    constraints = parse_constraints("At ease (35+).welfare >= baseline-0.5%, reward<=0.4")
    goal = make_goal("welfare", False, constraints, BUILT_IN, ["At ease (35+)", "Guarded"])
    assert [one.quantity.group for one in goal.constraints] == ["At ease (35+)", None]
