"""The paper's equation, and our step after one answer. `xp` is NumPy or jax.numpy."""

from typing import Any

import numpy as np


def accept_probability(sensitivity: Any, appetite: Any, xp: Any = np) -> Any:
    """Eq. 2'': the chance that advice to hold a piece back is taken."""
    return xp.exp(-xp.logaddexp(0, appetite - sensitivity))


def should_nudge(sensitivity: Any, appetite: Any) -> Any:
    """§3.2.3. A tie gets none."""
    return sensitivity > appetite


def after_answer(
    appetite: Any, sensitivity: Any, disclosed: Any, variance: Any, xp: Any = np
) -> Any:
    """One Laplace step from a normal belief with this variance."""
    discloses = 1 - accept_probability(sensitivity, appetite, xp)
    return appetite + (disclosed - discloses) / (1 / variance + discloses * (1 - discloses))
