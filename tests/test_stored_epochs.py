"""Several epochs of each model, policy and lever, against the values that were stored for them.

A failure means that the same settings now give other results. If that is intended, raise the
behaviour version with a change that touches those settings (`jaxsim/config/behaviour.py`). Only
then does `python tests/test_stored_epochs.py` store the new values, beside the old.
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from support import (
    ONE_ITEM,
    PROFILED_LOG,
    SMALL_LOG,
    TINY_GRU,
    VISITING,
    LastItem,
    experiment_of,
    simulate,
)

from jaxsim.config.behaviour import BEHAVIOUR, changes_since

STORED = Path(__file__).parent / "stored"
QUICK = {"model": LastItem, "calibration_model": LastItem, "epochs": 8} | ONE_ITEM
TWENTY_ITEMS = {"reward_items": 10, "audit_items": 10, "privacy_scale": "common"}
NEURAL = {
    "gru4rec": TINY_GRU,
    "bisa": TINY_GRU,
    "ncf": {"width": 16, "batch_rows": 32, "negatives": 4, "max_passes": 2},
}
CASES = {
    **{name: {"model": name, "epochs": 4, **sizes} for name, sizes in NEURAL.items()},
    "ease": {"model": "ease", "calibration_model": "ease", "regret": True},
    "popularity": {"model": "popularity"},
    **{name: {"policy": name} for name in ("epsilon_greedy", "ucb", "thompson", "softmax")},
    "price": {"price": 0.05},
    "default": {"default_option": "full", "attention": 0.6},
    "switching_cost": {"switching_cost": 0.02},
    "noise": {"privacy_epsilon": 5, "noise_reaches": "both"},
    "noise in training": {"privacy_epsilon": 5},
    "withhold": {"withhold": "serving", "training_cost_share": 0.3, "min_share": 0.5},
    "retention": {"retention": 2, "breach_at": 4, "policy": "informed", "regret": True},
    "launch and churn": {"launch_at": 3, "churn": 0.1, "measure": "coverage"},
    "nudges": {"nudges": True},
    "regret under a default": {"default_option": "full", "attention": 0.6, "regret": True},
    "sampled with seen items": {"seen_filter": "none", "eval_negatives": 40},
    "twenty items": TWENTY_ITEMS,
    "informed": TWENTY_ITEMS | {"policy": "informed", "mechanism": "last:2/5", "regret": True},
    "a gap": TWENTY_ITEMS | {"gap": 3, "mechanism": "random:3"},
    "by visit": TWENTY_ITEMS | {"split": "visit", "data": VISITING},
    "many settings": {
        "data": PROFILED_LOG,
        **{"mechanism": "separate:2", "cost": "power:2", "utility": "hit_ratio:20", "seed": 3},
        **{"price": 0.05, "attention": 0.8, "switching_cost": 0.01, "privacy_epsilon": 6},
        **{"noise_reaches": "both"},
        **{"nudges": True, "retrain_every": 3, "eval_negatives": 40, "regret": True},
    },
}
# Another processor rounds a trained model's sums differently, which can swap two close ranks.
TOLERANCE, TRAINED_TOLERANCE = 2e-6, 1e-3


def settings_of(name):
    return {"data": SMALL_LOG} | QUICK | CASES[name]


def results(name):
    result = simulate(**settings_of(name))
    columns = [column for column in result.epochs if column in result.summary]
    found = {column: result.epochs[column] for column in columns if column != "seconds"}
    found |= {"passes": result.epochs["passes"], "lambda": result.users["lambda"]}
    found |= {"regret": result.users["regret"]} if "regret" in result.users else {}
    return found | {"sensitive_reward": result.epochs["sensitive_reward"]}


def stored_by_version(name):
    files = {version: STORED / f"epochs_{version}.json" for version in range(1, BEHAVIOUR + 1)}
    stored = {version: json.loads(file.read_text()) for version, file in files.items()}
    return {version: cases[name] for version, cases in stored.items() if name in cases}


def was_touched(name, since, until=BEHAVIOUR):
    identity = experiment_of(**settings_of(name)).identity
    return bool(changes_since({"behaviour": since, "settings": identity}, until))


@pytest.mark.parametrize("name", CASES)
def test_the_same_settings_give_the_stored_results(name):
    found, stored = results(name), stored_by_version(name)
    tolerance = TRAINED_TOLERANCE if name in {*NEURAL, "ease"} else TOLERANCE
    for column, values in stored[max(stored)].items():
        np.testing.assert_allclose(found[column], values, 1e-6, tolerance, err_msg=column)
    assert all(was_touched(name, *versions) for versions in itertools.pairwise(stored))


if __name__ == "__main__":
    file = STORED / f"epochs_{BEHAVIOUR}.json"
    file.write_text(text := file.read_text() if file.exists() else "{}")
    cases = json.loads(text)
    for name in CASES:
        if not (versions := stored_by_version(name)) or was_touched(name, max(versions)):
            columns = results(name).items()
            cases[name] = {key: np.round(np.float64(found), 7).tolist() for key, found in columns}
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in cases.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")
