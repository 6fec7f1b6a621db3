"""The invariants of one compiled epoch."""

import re

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import (
    SMALL_LOG,
    TINY_GRU,
    UNFILTERED,
    LastItem,
    Scripted,
    assert_identical,
    experiment_of,
    log_of,
    simulate,
)

import jaxsim
from jaxsim.recommenders.popularity import Popularity
from jaxsim.simulation.step import disclose, initial_state, step

GRU = {"model": "gru4rec", **TINY_GRU}


def start(data=SMALL_LOG, **settings):
    experiment = experiment_of(data, **settings)
    return experiment.protocol.events, experiment.uncalibrated


def first_epoch(events, run):
    return step(events, np.int32(0), run, initial_state(run))[1:]


def with_secrets_replaced(events, run, outcome):
    """Another item for every undisclosed and held-out one."""
    shown = run.menu.options[outcome.users.choice]
    secret = ~shown[events.user, run.menu.segment]
    assert 0.1 < secret.mean() < 0.9

    def other(items):
        return (items + np.random.RandomState(0).randint(1, 9, items.shape)) % events.num_items

    evaluation = run.evaluation.replace(targets=other(run.evaluation.targets))
    events = events.replace(item=jnp.where(secret, other(events.item), events.item))
    return events, run.replace(evaluation=evaluation), shown


def test_no_leak_into_the_view_that_fit_and_score_get():
    views = []

    class Spy(Popularity):
        def fit(self, key, view):
            jax.debug.callback(views.append, view)
            return super().fit(key, view)

        def score(self, model, view, users, items):
            jax.debug.callback(views.append, view)
            return super().score(model, view, users, items)

    events, run = start(model=Spy, mechanism="separate:3")
    first_epoch(*with_secrets_replaced(events, run, first_epoch(events, run)[1])[:2])
    jax.effects_barrier()
    assert len(views) == 4
    for view in views[1:]:
        assert_identical(view, views[0])


@pytest.mark.parametrize(
    "settings",
    [{}, GRU, GRU | {"recipe": "paper", "eval_negatives": 20}],
    ids=["popularity", "fast", "paper with sampled ranking"],
)
def test_no_leak_into_weights_or_scores(settings):
    events, run = start(mechanism="separate:3", **settings)
    model, outcome = first_epoch(events, run)
    other_events, other_run, shown = with_secrets_replaced(events, run, outcome)
    other_model, other_outcome = first_epoch(other_events, other_run)

    @jax.jit
    def scores(model, events):
        view = disclose(events, run.menu, shown)
        return run.recommender.score(model, view, jnp.arange(view.num_users), None)

    assert_identical(model, other_model)
    assert_identical(scores(model, events), scores(other_model, other_events))
    assert (outcome.users.utility != other_outcome.users.utility).any()


def test_no_leak_through_the_cold_start():
    # Only v discloses. Counting u's and w's hidden events would put their target b on top.
    log = log_of("u,b,1 / u,c,2 / u,b,3 / v,a,1 / v,a,2 / v,c,3 / w,b,1 / w,b,2 / w,b,3")

    def only_v(histories):
        return jaxsim.Menu(np.zeros(6, int), [[0], [1]], valid=[[1, 0], [0, 1], [1, 0]])

    result = simulate(log, mechanism=only_v, epochs=1, audit_items=0, seen_filter="none")
    assert result.users["ndcg"][0] == pytest.approx((1 / np.log2(3) + 1 / np.log2(4)) / 2)


def scripted_epochs(script, data=SMALL_LOG, **settings):
    policy = Scripted(np.array(script))
    events, run = start(data, policy=policy, weights=1, **GRU, **settings)
    state = initial_state(run)
    for epoch in range(len(script)):
        state, model, outcome = step(events, np.int32(epoch), run, state)
        yield model, outcome


def first_events(histories):
    """Option k discloses a user's first k events, and the last option all of them."""
    return jaxsim.Menu(np.minimum(histories.position, 2), np.tri(4, 3, k=-1))


def test_forgetting():
    *earlier, (model, _) = scripted_epochs([3, 3, 3, 3], mechanism=first_events)
    *_, (after_another_past, _) = scripted_epochs([0, 2, 1, 3], mechanism=first_events)
    assert_identical(model, after_another_past)
    assert not np.array_equal(*(m["params"]["embedding"] for m in (model, earlier[0][0])))


@pytest.mark.parametrize("cold_start", ["popularity", "model"])
def test_small_disclosures_give_finite_rewards(cold_start):
    epochs = scripted_epochs([0, 1, 2, 3], mechanism=first_events, cold_start=cold_start)
    for count, (model, outcome) in zip(range(3), epochs, strict=False):
        assert outcome.users.disclosed.tolist() == [count] * SMALL_LOG.num_users
        chex.assert_tree_all_finite((model, outcome))


def test_nobody_drops_out_of_a_mean():
    result = simulate(mechanism="all_or_nothing", epochs=1, initial_epsilon=0)
    assert result.summary["disclosers"] == pytest.approx(1 / 3)
    assert len(result.users["ndcg"]) == SMALL_LOG.num_users
    assert result.summary["ndcg"] == pytest.approx(result.users["ndcg"].mean())


@pytest.mark.parametrize("flag", ["model", "calibration_model"])
def test_a_nan_score_stops_the_run(flag):
    class Diverged(Popularity):
        def score(self, model, view, users, items):
            return super().score(model.at[5].set(jnp.nan), view, users, items)

    with pytest.raises(jaxsim.DivergenceError):
        simulate(epochs=1, **{flag: Diverged})


def test_the_step_is_traced_once_whatever_the_epoch_seed_or_numbers(tmp_path, monkeypatch):
    class Fresh(LastItem):
        """No other test has compiled it."""

    traces = []

    def counting(*arguments):
        traces.append(None)
        return disclose(*arguments)

    monkeypatch.setattr("jaxsim.simulation.step.disclose", counting)
    simulate(model=Fresh, epochs=3, out=tmp_path)
    simulate(model=Fresh, epochs=6, out=tmp_path)
    simulate(model=Fresh, epochs=2, seed=1, weights="0/2/5", initial_epsilon=1)
    assert len(traces) == 1


def test_runs_stack_under_vmap():
    events = start()[0]
    runs = [start(model=LastItem, seed=seed, initial_epsilon=seed / 2)[1] for seed in range(3)]
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *runs)
    together = jax.vmap(lambda run: first_epoch(events, run)[1])(stacked)
    for lane, run in enumerate(runs):
        assert_identical(
            first_epoch(events, run)[1], jax.tree.map(lambda x, i=lane: x[i], together)
        )


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("settings", [{}, {"recipe": "paper", "eval_negatives": 20}], ids=str)
def test_the_step_lowers_for_accelerators_with_no_host_callback(platform, settings):
    events, run = start(model="gru4rec", **settings)
    leaves, structure = jax.tree.flatten((events, np.int32(0), run, initial_state(run)))
    flat_step = jax.jit(lambda *leaves: jax.tree.leaves(step(*structure.unflatten(leaves))))
    exported = jax.export.export(flat_step, platforms=[platform])(*leaves)
    assert exported.platforms == (platform,)
    assert "stablehlo.while" in exported.mlir_module()
    assert not re.search(r"custom_call @\w*callback", exported.mlir_module())


def test_memory_follows_events_not_the_longest_history():
    rows = jaxsim.synthetic(2000, 500, 140_000)
    rows.user[np.random.RandomState(0).choice(140_000, 100_000, replace=False)] = 0
    log = jaxsim.load(rows, **UNFILTERED)
    assert log.lengths.max() > 99_000
    events, run = start(log, seen_filter="all", **GRU)
    memory = step.lower(events, np.int32(0), run, initial_state(run)).compile().memory_analysis()
    used = memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes
    assert used < 20e6  # One byte for each user and position would be 200 MB.
