"""Intervals for a mean over users and seeds, both of which could have been others."""

from typing import NamedTuple

import numpy as np


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def interval(values: np.ndarray, level: float = 0.95, among: np.ndarray | None = None) -> Interval:
    """A crossed random-effects interval for the mean of `values` (users x seeds).

    With one seed it covers users only. `among` picks cells, as a group's users differ by seed.
    """
    from scipy.special import stdtrit

    among = np.ones(values.shape, bool) if among is None else among
    mean = float(values[among].mean())
    deviation = np.where(among, values - mean, 0) / among.mean()  # a ratio, linearized
    users, seeds = deviation.shape
    if among.any(axis=1).sum() < 2:
        return Interval(mean, -np.inf, np.inf)

    # Each term of the mean's variance is a mean square, with its degrees of freedom.
    by_user, by_seed = deviation.mean(axis=1, keepdims=True), deviation.mean(axis=0, keepdims=True)
    terms = [(seeds * np.sum(by_user**2) / (users - 1), users - 1)]
    if seeds > 1:
        freedom = (users - 1) * (seeds - 1)
        residual = np.sum((deviation - by_user - by_seed) ** 2) / freedom
        seed_square = users * np.sum(by_seed**2) / (seeds - 1)
        # No component of variance may come out below zero.
        terms = terms if terms[0][0] > residual else [(residual, freedom)]
        if seed_square > residual:
            terms += [(seed_square, seeds - 1), (-residual, freedom)]
    if (total := sum(square for square, _ in terms)) == 0:
        return Interval(mean, mean, mean)
    satterthwaite = total**2 / sum(square**2 / freedom for square, freedom in terms)
    half = float(stdtrit(satterthwaite, (1 + level) / 2) * np.sqrt(total / deviation.size))
    return Interval(mean, mean - half, mean + half)
