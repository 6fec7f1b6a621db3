"""Scores menus on the table of candidates, in compiled batches and with no retraining."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.designing.candidates import Picks
from jaxsim.designing.table import best_rows
from jaxsim.platforms import program

MAX_ENUMERATED = 25_000  # menus of one size
BATCH_CELLS = 2**22  # menus x options x users
# For the correction, in the logarithm of the share of events disclosed: how far a played menu
# counts, and the spread that played menus need to give a slope.
REACH, LEAST_SPREAD = 0.35, 0.1

Scores = dict[Picks, np.ndarray]  # each menu's value of the goal's quantities


class Sheet(NamedTuple):
    """The table, for the users who count. Each is in it once for each seed."""

    value: Any  # float32[C, U]
    allowed: Any  # bool[C, U]
    cost: Any  # float32[C, U]
    share: Any  # float32[C, U]: of the user's events
    parts: Any  # float32[Q, C, U]: what the user adds to each quantity by taking the candidate


def score_menus(sheet: Sheet, menus: Sequence[Picks], width: int) -> np.ndarray:
    """float[menus, Q]. No menu has more than `width` options, counting nothing."""
    size = int(np.clip(BATCH_CELLS // (width * sheet.value.shape[1]), 1, 1024))
    rows = np.zeros((len(menus) + -len(menus) % size, width), np.int32)  # 0 is nothing.
    for row, picks in zip(rows, menus, strict=False):
        row[1 : 1 + len(picks)] = picks
    batches = [_score_batch(sheet, batch) for batch in rows.reshape(-1, size, width)]
    return np.concatenate(batches, dtype=float)[: len(menus)]


@program
def _score_batch(sheet: Sheet, menus: jax.Array) -> jax.Array:
    def score(menu: jax.Array) -> jax.Array:
        # A user who is held to everything takes the fullest option of a menu that lacks it.
        is_fullest = jnp.arange(len(menu))[:, None] == sheet.share[menu].argmax(axis=0)
        allowed = sheet.allowed[menu]
        allowed |= is_fullest & ~allowed.any(axis=0)
        taken = menu[best_rows(sheet.value[menu], allowed, sheet.cost[menu])]
        return sheet.parts[:, taken, jnp.arange(len(taken))].sum(axis=1)

    return jax.vmap(score)(menus)


def correction(disclosure: np.ndarray, of_played: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """float[M, Q]: what to add to the table's scores of M menus, which have this `disclosure`.

    The table has one model for all menus, but less data trains a worse one. So this is a local
    linear fit of how far the table was off for P played menus (`misses`, float[P, Q]), against
    the disclosure that it gives those.
    """
    apart = np.log((of_played + 0.01) / (disclosure[:, None] + 0.01))  # [M, P]
    weights = np.exp(-0.5 * (apart / REACH) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.sum(weights * apart, axis=1, keepdims=True)
    variance = np.sum(weights * (apart - centre) ** 2, axis=1, keepdims=True) + LEAST_SPREAD**2
    return (weights * (1 - centre * (apart - centre) / variance)) @ misses


def enumerated_menus(candidates: int, most: int) -> int:
    """How many menus of up to `most` candidates `explore` is sure to score."""
    counts = (math.comb(candidates, size) for size in range(1, most + 1))
    return sum(count for count in counts if count <= MAX_ENUMERATED)


def explore(
    candidates: int,
    most: int,
    score: Callable[[list[Picks]], np.ndarray],
    ranked: Callable[[Scores], list[Picks]],
) -> Scores:
    """Scores menus of up to `most` of the `candidates`: of each size all, if they are few enough.

    Otherwise it adds a candidate to the best smaller menu, and swaps one while that helps.
    """
    scores: Scores = {}
    numbers = range(1, candidates + 1)

    def best_of(menus: Iterable[Picks]) -> Picks:
        menus = list(menus)
        if new := [menu for menu in menus if menu not in scores]:
            scores.update(zip(new, score(new), strict=True))
        return ranked({menu: scores[menu] for menu in menus})[0]

    def with_one_more(menu: Picks) -> list[Picks]:
        return [tuple(sorted([*menu, number])) for number in numbers if number not in menu]

    def swaps(menu: Picks) -> Iterable[Picks]:
        """The menu itself comes first, so that it stays where another is only as good."""
        smaller = itertools.combinations(menu, len(menu) - 1)
        return dict.fromkeys([menu, *itertools.chain.from_iterable(map(with_one_more, smaller))])

    leader: Picks = ()
    for size in range(1, min(most, candidates) + 1):
        if math.comb(candidates, size) <= MAX_ENUMERATED:
            leader = best_of(itertools.combinations(numbers, size))
            continue
        leader = best_of(with_one_more(leader))
        while (better := best_of(swaps(leader))) != leader:
            leader = better
    return scores
