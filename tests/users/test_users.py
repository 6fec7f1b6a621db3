import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.users.bandits import Estimates
from jaxsim.users.population import by_weights, draw_groups, group_names


def choices(value, count, allowed, cost, epsilon, epoch=0, bonus=0.0):
    offer = jaxsim.Offer(jnp.array(allowed, bool), jnp.array(cost), len(cost), jnp.array(bonus))
    state = Estimates(jnp.array(value), jnp.array(count))
    select = jax.vmap(lambda key: jaxsim.EpsilonGreedy(epsilon).select(state, key, epoch, offer)[0])
    drawn = select(jax.random.split(jax.random.key(0), 40_000))
    return np.bincount(drawn, minlength=len(cost)) / len(drawn)


def test_exploration_follows_eq_15_among_allowed_options():
    found = choices([0.0] * 4, [0, 0, 1, 3], [1, 0, 1, 1], [0.0] * 4, epsilon=1.0)
    assert found[1] == 0
    assert found == pytest.approx([4 / 7, 0, 2 / 7, 1 / 7], abs=0.01)


def test_epsilon_halves_every_three_epochs_an_option():
    found = choices([1.0, 0.0], [0, 0], [1, 1], [0.0, 1.0], epsilon=0.5, epoch=6)
    assert found[1] == pytest.approx(0.25 / 2, abs=0.01)


@pytest.mark.parametrize("rounding", [0, 3e-8])
def test_equal_values_go_to_the_least_cost(rounding):
    found = choices([0.3 + rounding, 0.3, 0.1, 9], [1] * 4, [1, 1, 1, 0], [1, 0.5, 0, 0], 0.0)
    assert found.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(("gain", "shares"), [(0.009, [1, 0]), (0.011, [0, 1])])
def test_a_bonus_shifts_the_greedy_choice(gain, shares):
    found = choices([0.3, 0.3 + gain], [1, 1], [1, 1], [0.0, 0.1], 0.0, bonus=[0, -0.01])
    assert found.tolist() == shares


def test_lambda_is_eq_13_floored_at_zero():
    gain = jnp.array([0.25, -0.25])
    group, weight = np.zeros(2, int), np.full(2, 10.0)
    assert by_weights(group, weight, "own", jax.random.key(0), gain)[1].tolist() == [2.5, 0]


@pytest.mark.parametrize(
    ("shares", "sizes"),
    [((1, 1, 1), [212, 213, 212]), ((0, 1, 0), [0, 637, 0]), ((0.1, 0.2, 0.7), [64, 127, 446])],
)
def test_groups_have_the_sizes_asked_for(shares, sizes):
    assert np.bincount(draw_groups(jax.random.key(0), shares, 637), minlength=3).tolist() == sizes


def test_the_papers_group_names_are_used_only_where_they_fit():
    assert group_names((0, 1, 1)) == ("non_sensitive", "normal", "sensitive")
    assert group_names((10, 1, 0)) == ("group1", "group2", "group3")
