"""One fit on full disclosure."""

import time
from typing import Any

import jax
import numpy as np

from jaxsim.recommenders.ranking import expected_utility
from jaxsim.simulation.calibration import fit_everything, rank_extremes
from jaxsim.simulation.devices import on_device
from jaxsim.simulation.metrics import check_finite, ndcg_columns
from jaxsim.simulation.parts import find_recommender, name_of
from jaxsim.simulation.protocol import Data, load_with, make_protocol, settings_for
from jaxsim.simulation.settings import Scope


def train(
    data: Data = "synthetic", *, device: str | None = None, **settings: Any
) -> dict[str, Any]:
    """Fits a recommender on every history and scores it, as `jaxsim train --json` does.

    `seconds` is the whole fit, with its validation and without its compilation.
    """
    chosen = settings_for(data, Scope.TRAIN, settings)
    with on_device(device) as device_name:
        recommender = find_recommender(chosen)
        protocol = make_protocol(load_with(data, chosen), chosen)
        recommender, events = protocol.adapt(recommender), protocol.events

        start = time.perf_counter()
        fit = fit_everything.lower(recommender, protocol.key, events).compile()
        compiled = time.perf_counter()
        model, info = jax.block_until_ready(fit(recommender, protocol.key, events))
        seconds = time.perf_counter() - compiled

        ranks = rank_extremes(recommender, model, protocol.evaluation, events).everything
        utility = np.asarray(expected_utility(ranks, events.num_items), float)
    check_finite(utility, name_of(chosen.model))
    means = {name: float(column.mean()) for name, column in ndcg_columns(utility).items()}
    return {
        "model": name_of(chosen.model),
        "ndcg": means["ndcg"],
        "audit_ndcg": means.get("audit_ndcg"),
        "passes": int(info.passes),
        "seconds": seconds,
        "compile_seconds": compiled - start,
        "device": device_name,
        **protocol.describe(recommender),
    }
