"""Runs in one program against the same runs alone."""

import os
import sys

import jax
import numpy as np
import pytest
from support import (
    NO_TRAINING,
    PROFILED_LOG,
    ROOT,
    SMALL_LOG,
    LastItem,
    assert_same_results,
    simulate,
    start,
    succeed,
)

import jaxsim
from jaxsim.simulation import batch, experiment
from jaxsim.simulation.step import initial_state

TABLE = {"model": LastItem, "calibration_model": LastItem, "epochs": 24}
RUNS = [
    {"mechanism": "latest:4"},
    {"mechanism": "separate:3", "seed": 1, "weights": "0.5/2"},
    {"mechanism": "all_or_nothing", "initial_epsilon": 0.9},
]


def together(runs, data=SMALL_LOG, **settings):
    return jaxsim.run_many(data, runs, progress=False, **NO_TRAINING | settings)


def assert_equal_to_single_runs(data=SMALL_LOG, batch_size=None, **settings):
    for own, found in zip(
        RUNS, together(RUNS, data, batch_size=batch_size, **settings), strict=True
    ):
        assert_same_results(found, simulate(data, **settings | own))


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes, advance = [], batch.Batch.advance

    def counting(self, epoch):
        sizes.append(len(outcomes := advance(self, epoch)))
        return outcomes

    monkeypatch.setattr(batch.Batch, "advance", counting)
    return sizes


def test_seeds_mechanisms_and_weights_in_a_batch_equal_single_runs(batch_sizes):
    assert_equal_to_single_runs(batch_size=3, **TABLE)
    assert batch_sizes[:25] == [3] * 24 + [1]


def test_batched_and_single_runs_resume_each_other(tmp_path, batch_sizes):
    runs = [own | {"out": tmp_path / str(number)} for number, own in enumerate(RUNS)]
    for own in runs:
        simulate(**TABLE | own | {"epochs": 5})
    together(runs, batch_size=3, **TABLE | {"epochs": 21})
    assert batch_sizes.count(3) == 16
    for own in runs:
        assert_same_results(simulate(**TABLE | own), simulate(**TABLE | own | {"out": None}))


def test_unlike_runs_take_turns_and_share_a_calibration(batch_sizes, monkeypatch):
    calls, calibrate = [], experiment.Experiment.calibrate
    monkeypatch.setattr(
        experiment.Experiment, "calibrate", lambda self: calls.append(1) or calibrate(self)
    )
    runs = [{"model": LastItem}, {}, {"epochs": 2}, {"seed": 1, "epochs": 3}]
    found = [result.summary for result in together(runs, batch_size=9, epochs=1)]
    assert [(one["model"], one["epochs"]) for one in found[:2]] == [
        ("LastItem", 1),
        ("popularity", 1),
    ]
    assert (batch_sizes, len(calls)) == ([1] * 7, 2)
    with pytest.raises(jaxsim.UserError, match="agree in max_users"):
        together([{}, {"max_users": 5}], "synthetic")


def test_a_batch_shards_over_forced_devices():
    flags = os.environ.get("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("tests", "tests/simulation"))
    code = "import test_batch; test_batch.check_sharding()"
    succeed(
        [sys.executable, "-c", code], env=os.environ | {"XLA_FLAGS": flags, "PYTHONPATH": paths}
    )


def check_sharding():
    """Three runs on two devices, with profiles and a model that is kept."""
    events, run = start()
    placed = batch.Batch(events, [run] * 3, [initial_state(run)] * 3, jax.devices()).run.group
    assert [shard.data.shape for shard in placed.addressable_shards] == [(2, 30), (2, 30)]
    settings = TABLE | {"retrain_every": 3, "mechanism": "latest:2"}
    runs = [{"seed": seed} for seed in range(3)]
    for own, found in zip(
        runs, together(runs, PROFILED_LOG, batch_size=3, **settings), strict=True
    ):
        assert_same_results(found, simulate(PROFILED_LOG, **settings | own))


def test_one_gradient_step_of_a_real_model_agrees():
    one_step = {"width": 8, "context": 8, "batch_rows": 80, "negatives": 8, "max_passes": 1}
    settings = {"model": "gru4rec", "retrain_every": 2, **one_step}  # so that a batch keeps them
    events, _ = start(**settings)
    runs = [start(seed=seed, learning_rate=0.01 * seed, **settings)[1] for seed in (1, 2)]

    def weights(runs):
        found = batch.Batch(events, runs, list(map(initial_state, runs)), jax.devices())
        found.advance(0)
        return jax.tree.leaves(found.platform.model)

    stacked = weights(runs)
    for lane, run in enumerate(runs):
        for both, alone in zip(stacked, weights([run]), strict=True):
            np.testing.assert_allclose(both[lane], alone, atol=1e-4)
