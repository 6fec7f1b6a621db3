import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import events_of

import jaxsim
from jaxsim.recommenders.gru4rec import GRU4Rec, Network


def test_states_and_gradients_match_flaxs_cell():
    keys = jax.random.split(jax.random.key(0), 4)
    inputs, mixer = jax.random.normal(keys[0], (2, 6, 3, 5))
    restart = jax.random.bernoulli(keys[1], 0.3, (6, 3))
    params = Network(2, 5).init(keys[2], inputs, restart)
    params = jax.tree.map(lambda leaf: leaf + 0.3 * jax.random.normal(keys[3], leaf.shape), params)

    def reference(params, inputs):
        ours = params["params"]
        hr, hz, hn = ({"kernel": kernel} for kernel in jnp.split(ours["recurrent"], 3, axis=1))
        cell = {"ir": ours["reset"], "iz": ours["update"], "in": ours["new"], "hr": hr, "hz": hz}
        cell["hn"] = hn | {"bias": jnp.zeros(5)}
        states = [jnp.zeros((3, 5))]
        for now, fresh in zip(inputs, restart, strict=True):
            states.append(
                nn.GRUCell(5).apply({"params": cell}, states[-1] * ~fresh[:, None], now)[0]
            )
        return (jnp.stack(states[1:]) * mixer).sum()

    def ours(params, inputs):
        return (Network(2, 5).apply(params, inputs, restart) * mixer).sum()

    found, expected = (
        jax.jit(jax.value_and_grad(f, (0, 1)))(params, inputs) for f in (ours, reference)
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-5), found, expected)


def test_padding_changes_no_score_and_an_empty_history_is_finite():
    events, users = events_of([[3, 0, 4], []], 6), jnp.arange(2)
    model = GRU4Rec(width=8).init(jax.random.key(0), events)
    model = jax.tree.map(lambda leaf: leaf + 0.1, model)  # With zero biases, padding would be idle.

    def scores(model, context, items=None):
        return GRU4Rec(width=8, context=context).score(model, events, users, items)

    np.testing.assert_allclose(scores(model, 3), scores(model, 32), atol=1e-6)
    picked = scores(model, 3, jnp.array([[5, 0]] * 2))
    np.testing.assert_allclose(picked, scores(model, 3)[:, [5, 0]], atol=1e-6)
    gradient = jax.grad(lambda model: scores(model, 3)[1].sum())(model)
    assert all(np.isfinite(leaf).all() for leaf in [picked, *jax.tree.leaves(gradient)])


@pytest.fixture(scope="module")
def popularity():
    return jaxsim.train(model="popularity")["ndcg"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"recipe": "paper", "max_passes": 10},
        {"loss": "full_softmax"},
        {"loss": "bpr"},
    ],
    ids=str,
)
def test_it_learns_the_synthetic_log(popularity, settings):
    assert jaxsim.train(**settings)["ndcg"] > 1.5 * popularity


def test_a_divergent_rate_is_an_error():
    with pytest.raises(jaxsim.DivergenceError, match="learning_rate"):
        jaxsim.train(learning_rate=1e38)


def test_ndcg_on_ml_100k(real_data):
    log = jaxsim.load(real_data / "ml-100k", preset="paper")
    fits = [jaxsim.train(log, preset="paper", seed=seed) for seed in range(3)]
    assert np.mean([fit["ndcg"] for fit in fits]) >= 0.18
