"""The models learn."""

import numpy as np
import pytest

import jaxsim

FLOORS = {"gru4rec": 0.18, "bisa": 0.18, "ncf": 0.12, "ease": 0.16}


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
    log = jaxsim.load(real_data / "ml-100k", preset="paper")
    fits = [jaxsim.train(log, preset="paper", model=model, seed=seed) for seed in range(3)]
    assert np.mean([fit["ndcg"] for fit in fits]) >= FLOORS[model]
