"""What both summaries and reports say of a population."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsim.runner.wording import is_informed

STALLED = (
    "No informed user disclosed anything. They start by disclosing nothing, so with nobody at "
    "w = 0 a model may never get the data that would make disclosing pay."
)


def has_stalled(summary: dict[str, Any]) -> bool:
    """Whether a run's informed users never left their start, though they had a choice."""
    return is_informed(summary) and summary["options"] > 1 and summary["disclosed_events"] == 0


def mean_weight(weights: Sequence[float] | np.ndarray) -> float:
    """The w that all of them are, or else their mean, to three digits."""
    return float(weights[0] if np.ptp(weights) == 0 else f"{np.mean(weights):.3g}")
