"""Measures on the lists and `--infer`, against references in NumPy and SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from support import (
    SMALL_LOG,
    UNFILTERED,
    LastItem,
    assert_identical,
    events_of,
    first_state,
    params_of,
    simulate,
    step_keeping_model,
)

import jaxsim
from jaxsim.core import inference
from jaxsim.core.step import choose, disclose

BASE = {"model": LastItem, "calibration_model": LastItem}
ON_LISTS = "coverage+exposure_gini+list_popularity"


def own_items(events):
    return np.split(np.asarray(events.item)[: events.offset[-1]], np.asarray(events.offset[1:-1]))


@pytest.mark.parametrize("negatives", [0, 40])
def test_a_list_is_the_best_ten_unseen_items(negatives):
    params = params_of(**BASE, mechanism="full", measure=ON_LISTS, eval_negatives=negatives)
    _, cache, result = step_keeping_model(first_state(params), params)
    for seen, found in zip(own_items(params.events), result.users.lists, strict=True):
        best = np.argsort(-np.asarray(cache.model[seen[-1]]), kind="stable")
        assert found.tolist() == [item for item in best if item not in seen][:10]


def test_the_measures_are_those_of_the_lists_overall_and_in_each_group():
    params = params_of(**BASE, measure=ON_LISTS)
    lists = np.asarray(step_keeping_model(first_state(params), params)[2].users.lists)
    found, items = simulate(**BASE, measure=ON_LISTS, epochs=1), params.events.num_items
    counts = np.bincount(params.events.item, minlength=items)
    percentile = (stats.rankdata(counts) - 0.5) / items
    pools = {name: found.users["group"] == name for name in found.summary["groups"]}
    for name, among in [*pools.items(), (None, slice(None))]:
        exposure = np.bincount(lists[among].ravel(), minlength=items)
        gini = np.abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean())
        row = found.summary["groups"].get(name, found.summary)
        assert row["coverage"] == pytest.approx((exposure > 0).mean(), abs=1e-6)
        assert row["exposure_gini"] == pytest.approx(gini, abs=1e-6)
        assert row["list_popularity"] == pytest.approx(percentile[lists[among]].mean(), abs=1e-6)
    assert_identical(found.epochs["ndcg"], simulate(**BASE, epochs=1).epochs["ndcg"])


def test_one_list_for_all_covers_ten_items_and_random_lists_cover_most():
    cold = {"measure": "coverage", "seen_filter": "none", "epochs": 1, "policy": "informed"}
    cold |= {"weights": 1, "mechanism": "all_or_nothing"}
    same, random = (simulate(**cold, cold_start=kind) for kind in ("popularity", "random"))
    assert same.summary["coverage"] == pytest.approx(10 / SMALL_LOG.num_items)
    expected = 1 - (1 - 10 / SMALL_LOG.num_items) ** SMALL_LOG.num_users
    assert random.summary["coverage"] == pytest.approx(expected, abs=0.07)


def test_lists_are_made_only_when_a_measure_asks_and_a_folder_says_that_it_has_none(tmp_path):
    params = params_of(**BASE)
    assert step_keeping_model(first_state(params), params)[2].users.lists is None
    simulate(**BASE, epochs=1, out=tmp_path)
    with pytest.raises(jaxsim.UserError, match="lists"):
        simulate(**BASE, epochs=1, out=tmp_path, measure="coverage")


def test_a_users_measure_sees_lists_histories_disclosures_and_categories():
    log = jaxsim.load("synthetic:30/150/600", categories=True, **UNFILTERED)
    name = log.categories[0][0]

    def of_a_kind(users):
        return users.categories[name][users.lists].sum(axis=1)

    def share_of_events(users):
        return users.disclosed.lengths / users.histories.lengths

    def listed(users):
        return (users.lists * users.among[:, None] > 0).sum() / users.among.sum()

    measures = [
        jaxsim.Measure("of_a_kind", "Of a kind", "", of_a_kind, list_length=200),
        jaxsim.Measure("listed", "Listed", "", listed, list_length=3, pooled=True),
        share_of_events,
    ]
    found = simulate(log, **BASE, measure=measures, epochs=1, seen_filter="none")
    has_it = np.array([name in names for names in log.categories])
    assert (found.users["of_a_kind"] == has_it.sum() + (200 - len(has_it)) * has_it[-1]).all()
    assert found.users["share_of_events"] == pytest.approx(found.users["disclosed"])
    assert 2.5 < found.summary["groups"]["normal"]["listed"] <= 3


def tastes(users=150, items=40, seed=0):
    """Users whose class tilts their items. Every fourth has no events."""
    random = np.random.default_rng(seed)
    positive = random.random(users) < 0.3
    tilt = np.exp(np.outer(positive, random.normal(0, 0.6, items)))
    counts = random.integers(3, 15, users) * (np.arange(users) % 4 > 0)
    drawn = zip(counts, tilt / tilt.sum(axis=1, keepdims=True), strict=True)
    histories = [random.choice(items, count, replace=False, p=p) for count, p in drawn]
    return histories, positive


def test_the_classifier_is_a_cross_validated_ridge_regression():
    histories, positive = tastes()
    known, fold = np.arange(len(positive)) % 11 > 0, np.arange(len(positive)) % inference.FOLDS
    features = np.array(
        [np.isin(np.arange(40), own) / max(1, len(own)) ** 0.5 for own in histories]
    )
    expected = np.zeros(len(fold))
    for held_out in range(inference.FOLDS):
        x, y = features[known & (fold != held_out)], positive[known & (fold != held_out)]
        weights = np.linalg.solve(x.T @ x + inference.RIDGE * np.eye(40), x.T @ (y - y.mean()))
        expected[fold == held_out] = features[fold == held_out] @ weights
    found = jax.jit(inference.cross_validated)(events_of(histories, 40, 9), positive, known, fold)
    assert np.corrcoef(found, expected)[0, 1] > 0.995 and not found[::4].any()


def test_the_auc_and_its_spread_are_mann_whitneys_and_delongs():
    random = np.random.default_rng(1)
    positive, among = random.random((2, 400)) < [[0.3], [0.7]]
    scores = np.round(random.normal(positive, 1)).astype(np.float32)
    values, _ = inference._auc(*map(jnp.array, (scores, positive, among | True, among)))
    first, second = scores[among & positive], scores[among & ~positive]
    wins = (first[:, None] > second) + 0.5 * (first[:, None] == second)
    assert wins.sum() == stats.mannwhitneyu(first, second).statistic
    assert values[among].mean() == pytest.approx(wins.mean(), abs=1e-6)
    delong = wins.mean(axis=1).var() / len(first) + wins.mean(axis=0).var() / len(second)
    assert values[among].var() / among.sum() == pytest.approx(delong, rel=1e-3)


@pytest.fixture(scope="module")
def telling(tmp_path_factory):
    """The flags for a log in which a user's side shows in their items, and their coin does not."""
    folder, random = tmp_path_factory.mktemp("telling"), np.random.default_rng(0)
    rows = (
        f"u{u},{u % 3 * 30 + i},{t}"
        for u in range(90)
        for t, i in enumerate(random.permutation(30)[:12])
    )
    (folder / "log.csv").write_text("user,item,time\n" + "\n".join(rows))
    users = (
        f"u{u},{'abc'[u % 3]},{random.integers(2)},{20 + u % 3 * 40 + u / 10}" for u in range(90)
    )
    (folder / "users.csv").write_text("user,side,coin,age\n" + "\n".join(users))
    return {"data": folder / "log.csv", "user_table": folder / "users.csv", **UNFILTERED, **BASE}


def test_an_attribute_leaks_as_far_as_it_shows_in_what_is_held(telling):
    settings = telling | {"policy": "informed", "epochs": 1, "weights": "0/1", "shares": "2/1"}
    found = simulate(**settings, infer="side").summary
    groups = [group["inference_auc"] for group in found["groups"].values()]
    assert groups == pytest.approx([1, 0.5], abs=1e-6) and 0.85 < found["inference_auc"] < 0.97
    assert simulate(**settings, infer="coin").summary["inference_auc"] == pytest.approx(
        0.5, abs=0.15
    )
    served = simulate(**settings, infer="side", withhold="training")
    assert served.summary["inference_auc"] == pytest.approx(1)
    by_age = simulate(**settings, infer="age").summary
    assert by_age["inference_auc"] > 0.7
    assert "above" in by_age["custom_measures"]["inference_auc"]["meaning"]


def test_the_inferred_attribute_reaches_no_recommender_and_changes_no_result(telling):
    params = params_of(**telling, infer="side", profile_columns="coin")

    @jax.jit
    def request(params):
        state = first_state(params)
        return disclose(state, params, choose(state, params))[1].replace(key=None)

    assert params.events.profile.shape[1] == 1
    assert_identical(request(params), request(params.replace(attribute=params.attribute[::-1])))
    plain = params_of(**telling, profile_columns="coin")
    assert_identical(request(params), request(plain))
