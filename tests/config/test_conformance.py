import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import struct
from support import PROFILED_LOG, TINY_GRU, LastItem, simulate

import jaxsim
from jaxsim.cli.main import execute
from jaxsim.config.declarations import declarations
from jaxsim.config.measure_names import OTHER_KEYS
from jaxsim.config.registry import BUILT_IN
from jaxsim.core import measures
from jaxsim.levers import LEVERS

ARGUMENTS = {
    "latest": 2,
    "oldest": 2,
    "separate": 2,
    "random": 3,
    "last": "2/5",
    "windows": 30,
    "menu": "last=2/oldest=50%/all",
    "power": 2,
    "weighted": "1/2/3/4",
}
SMALL_MODELS = {"gru4rec": TINY_GRU, "bisa": TINY_GRU, "ncf": {"width": 8, "max_passes": 1}}


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in BUILT_IN for name in BUILT_IN[kind] if kind != "calibration_model"],
)
def test_our_own_parts_pass(kind, name, tmp_path):
    (tmp_path / "menu.csv").write_text("0,0\n1,1\n")
    argument = (ARGUMENTS | {"table": tmp_path / "menu.csv"}).get(name, "")
    part = f"{name}:{argument}".rstrip(":")
    assert jaxsim.check(**{kind: part}, **SMALL_MODELS.get(name, {})) == {
        "passed": [kind],
        "failed": {},
    }


def test_our_levers_pass():
    assert jaxsim.check(lever=LEVERS) == {"passed": ["lever"], "failed": {}}


def broken(base, **methods):
    return type("Broken", (base,), methods)


def settling(change, init=lambda self, world: jnp.int32(0)):
    return broken(
        jaxsim.Lever, init=init, settle=lambda self, state, outcome, world: change(state, outcome)
    )


class Unequal(jaxsim.Lever):
    helper: object = struct.field(pytree_node=False, default_factory=lambda: lambda: 0)


def unseeded(histories, random=np.random.RandomState(0)):  # noqa: B008
    return jaxsim.Menu(random.randint(2, size=histories.num_events), np.eye(2))


def mean_item(self, model, view, users, items):
    return LastItem.score(self, model, view, users, items) / view.lengths[users, None]


policy = functools.partial(broken, jaxsim.EpsilonGreedy)
FAULTS = [
    ("mechanism", lambda log: jaxsim.Menu(np.zeros(3, int), [[1]]), "one integer for each"),
    ("mechanism", unseeded, "Seed its random"),
    ("cost", lambda shown, sizes: shown.mean(), r"float32[], not float32[30]"),
    ("cost", lambda shown, sizes: jnp.log(shown.mean(1)), "not finite"),
    ("cost", lambda shown, sizes: -shown.mean(1), "more than nothing"),
    ("utility", lambda rank: rank[:5], "a value for each rank"),
    ("utility", lambda rank: 1 / jnp.log2(rank), "not finite"),
    ("utility", lambda rank: 1 if rank < 5 else 0, "Use jax.numpy"),
    ("population", lambda key, gain: (gain > 0, gain[:3]), "each of the shape (30,)"),
    ("population", lambda key, gain: (gain > 0, gain), "at least 0"),
    (
        "policy",
        policy(update=lambda s, state, c, r: state.replace(count=state.count / 1)),
        "compiled again",
    ),
    (
        "policy",
        policy(update=lambda s, state, c, r: state.replace(value=state.value / 0)),
        "not finite",
    ),
    ("policy", policy(select=lambda *_: (0, 0)), "offer.allowed"),
    (
        "lever",
        settling(lambda state, out: (state, out.replace(transfer=out.cost[:, None]))),
        "[30, 1]",
    ),
    ("lever", settling(lambda state, out: (state + 0.5, out)), "compiled again"),
    ("lever", settling(lambda state, out: (state, out.replace(cost=out.cost / 0))), "not finite"),
    ("lever", settling(lambda state, out: out), "its state and the outcome"),
    (
        "lever",
        settling(lambda state, out: (state, out.replace(metrics={"ndcg": out.cost}))),
        "'ndcg'",
    ),
    ("lever", settling(lambda state, out: (jax.debug.print("") or state, out)), "calls back"),
    ("measure", lambda users: users.share, "cannot be called '<lambda>'"),
    ("measure", jaxsim.Measure("m", "M", "", lambda users: users.shown), "each of the 30 users"),
    ("measure", jaxsim.Measure("m", "M", "", lambda users: 1 / users.share), "m is not finite"),
    ("measure", jaxsim.Measure("normal_ndcg", "M", "", lambda users: users.ndcg), "another word"),
    ("measure", jaxsim.Measure("m", "Welfare", "", lambda users: users.ndcg), "have the label"),
    ("lever", Unequal, "traced again"),
    ("model", broken(LastItem, score=lambda self, model, *_: model[0]), "gave the shape"),
    ("model", broken(LastItem, score=mean_item), "not finite when nobody discloses"),
]


@pytest.mark.parametrize(("kind", "part", "fix"), FAULTS, ids=[f"{f[0]}: {f[2]}" for f in FAULTS])
def test_a_broken_part_fails_and_is_told_what_to_fix(kind, part, fix):
    found = jaxsim.check(**{kind: part})
    assert not found["passed"] and fix in found["failed"][kind]


def test_the_command_takes_module_and_name_and_sets_its_status(capsys):
    assert execute(["check", "--model=support:LastItem", "--cost=support:wait_until"]) == 1
    printed = capsys.readouterr().out
    assert "--model passes." in printed and "--cost FAILS." in printed


def test_no_key_of_the_results_can_be_taken_by_a_lever():
    found = dataclasses.asdict(simulate(PROFILED_LOG, epochs=1))
    names = {*found["summary"], *found["users"], *found["summary"]["groups"]["normal"]}
    assert names <= OTHER_KEYS | measures.BUILT_IN.keys() | declarations().keys()
