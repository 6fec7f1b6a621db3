"""The models learn."""

import jax
import pytest

import jaxsim

FLOORS = {"gru4rec": 0.18, "bisa": 0.18, "ncf": 0.12, "ease": 0.16}
SEED_NOISE = 0.005


@pytest.fixture(scope="module", autouse=True)
def optimized():
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture(scope="module")
def popularity():
    return jaxsim.train(model="popularity")["ndcg"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"recipe": "paper", "max_passes": 10},
        {"loss": "full_softmax"},
        {"model": "bisa", "loss": "bpr", "layers": 2, "width": 32},
        {"model": "ncf", "layers": 2, "width": 32},
        {"model": "ease"},
    ],
    ids=str,
)
def test_it_learns_the_synthetic_log(popularity, settings):
    assert jaxsim.train(**settings)["ndcg"] > 1.5 * popularity


def test_a_divergent_rate_is_an_error():
    with pytest.raises(jaxsim.DivergenceError, match="learning_rate"):
        jaxsim.train(learning_rate=1e38)


@pytest.mark.parametrize("model", FLOORS)
def test_ndcg_on_ml_100k(real_data, model):
    """One seed. `benchmarks/quality.py` takes the mean of three."""
    fit = jaxsim.train(real_data / "ml-100k", preset="paper", model=model)
    assert fit["ndcg"] >= FLOORS[model] - SEED_NOISE
