"""The one w that summaries and reports give for a group."""

from collections.abc import Sequence

import numpy as np


def mean_weight(weights: Sequence[float] | np.ndarray) -> float:
    """The w that all of them are, or else their mean, to three digits."""
    return float(weights[0] if np.ptp(weights) == 0 else f"{np.mean(weights):.3g}")
