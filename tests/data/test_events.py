import jax
import numpy as np
import pytest
from support import assert_identical, events_of


@pytest.mark.parametrize("seed", range(10))
def test_selection_equals_list_filtering(seed):
    random = np.random.RandomState(seed)
    lengths = random.multinomial(20, random.dirichlet(np.full(6, 0.3)))  # often with zeros
    histories = [list(random.randint(9, size=length)) for length in lengths]
    keep = random.rand(23) < random.rand()
    flags = iter(keep)
    kept = [[item for item in history if next(flags)] for history in histories]

    view = jax.jit(lambda events: events.select(keep))(events_of(histories, 9, padding=3))

    assert_identical(view, events_of(kept, 9, padding=23 - sum(map(len, kept))))


def test_the_last_event_is_split_off_where_there_is_one():
    rest, last = events_of([[], [3], [1, 2, 4], []], 5, padding=1).split_last()
    assert_identical(rest, events_of([[], [], [1, 2], []], 5, padding=3))
    assert last.tolist() == [0, 3, 4, 0]


def test_contexts_never_reach_into_the_previous_user():
    items, real = events_of([[1, 2, 3], [4], []], 5).latest(np.arange(3), 2)
    assert items.T.tolist() == [[2, 3], [0, 4], [0, 0]]
    assert real.T.tolist() == [[True, True], [False, True], [False, False]]


def test_padding_is_not_counted_as_item_zero():
    assert events_of([[0, 2], [2]], 3, padding=5).item_counts().tolist() == [1, 0, 2]
