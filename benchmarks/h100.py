"""Compiles each model's programs for an H100, with no card, and counts what their loops launch.

    make h100
    make h100 FLAGS="--runs=1 --settings=recipe=paper,profiles=true bisa"

The arguments are the models, by default all four and `levers`, which is GRU4Rec with every lever
and measure. The exit status is 1 if a loop is past its limits, if a float sum has no fixed order,
or if a run needs more memory than batches plan for.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from absent_gpu import Compiled, compile_for_h100, h100
from absl import app, flags
from all_levers import LIST_MEASURES, NEUTRAL_LEVERS
from verdicts import Verdicts

from jaxsim.config.experiment import make_experiment
from jaxsim.config.loading import settings_for
from jaxsim.core.fitting import fit
from jaxsim.core.ranking import Evaluation
from jaxsim.core.stacking import ACCELERATOR_WIDTH, call_each
from jaxsim.core.state import initial_state
from jaxsim.core.step import step
from jaxsim.platforms import REPEATABLE
from jaxsim.runner.batch import chunk, chunk_capacity
from jaxsim.runner.chunk import blank_batch
from jaxsim.runner.memory import bytes_per_run
from jaxsim.runner.stacked_batch import stacked_step
from jaxsim.setting import Scope

DATA = flags.DEFINE_string("data", "synthetic:637/1278/90554", "By default of ML-100k's size.")
RUNS = flags.DEFINE_list("runs", "1,64", "How many runs to stack in the step.")
SETTINGS = flags.DEFINE_list("settings", "", "Flags of `jaxsim run`, as name=value.")

MODELS = ("gru4rec", "bisa", "ncf", "ease", "levers")
LEVERS = {"model": "gru4rec", "infer": "region"} | NEUTRAL_LEVERS | LIST_MEASURES
MENUS = ("latest:16", "separate:8")  # A stack's runs take these in turn.
OURS = "our options"
OPTIONS = {"XLA's default options": {}, OURS: REPEATABLE}
MAX_HOST_CALLS, MAX_OPS = 10, 250  # in one turn of a loop


def check_the_reading() -> None:
    """Known answers, so that a change in XLA's dumps cannot pass for a program with no faults."""

    def faulty(table, index, rows):
        table = jax.lax.fori_loop(0, 40, lambda _, x: jnp.tanh(x @ x), table)
        return table.at[index].add(rows)

    arguments = np.ones((64, 64), np.float32), np.ones(99, np.int32), np.ones((99, 64), np.float32)
    plain, ours = (compile_for_h100(faulty, arguments, options) for options in OPTIONS.values())
    (loop,) = plain.program.loops()
    assert loop.turns == 40 and plain.program.host_calls > 40, plain
    assert (plain.unordered_sums, ours.unordered_sums) == (1, 0), (plain, ours)


def judge(name: str, compiled: Compiled, verdicts: Verdicts, outer_loops: int = 0) -> None:
    """The limits are for loops within an epoch, and not for the `outer_loops` over epochs."""
    print(f"\n{name}: {compiled.bytes / 1e6:,.0f} MB")
    for depth, block in compiled.program.walk():
        label = f"loop of {block.turns or '?'}" if block.kind == "While" else block.kind.lower()
        print(f"{'  ' * (depth + 1)}{label}: {block.ops} ops, {block.host_calls} host calls")
    blocks = compiled.program.walk()
    loops = [block for depth, block in blocks if block.kind == "While" and depth > outer_loops]
    verdicts.at_most("  Ops in a turn", max((loop.ops for loop in loops), default=0), MAX_OPS)
    calls = max((loop.host_calls for loop in loops), default=0)
    verdicts.at_most("  Host calls in a turn", calls, MAX_HOST_CALLS)
    verdicts.at_most("  Float sums in a free order", compiled.unordered_sums, 0)


def check_model(model: str, verdicts: Verdicts) -> None:
    given = {"model": model, "min_user_events": 0, "min_item_events": 0, "seen_filter": "all"}
    given |= LEVERS if model == "levers" else {}
    given |= dict(setting.split("=") for setting in SETTINGS.value)
    experiments = [
        make_experiment(DATA.value, settings_for(DATA.value, Scope.RUN, {"mechanism": m} | given))
        for m in MENUS
    ]
    events = experiments[0].holdout.events
    for count in map(int, RUNS.value):
        runs = [experiments[place % len(MENUS)].uncalibrated for place in range(count)]
        play, state, params = step, initial_state(runs[0]), runs[0]
        if count > 1:
            play = stacked_step(jax.sharding.Mesh([h100()], ("runs",)))
            _, _, state, params, _ = blank_batch(jax.devices()[:1], events, runs).chunk_arguments(1)
        epochs = functools.partial(chunk, play, chunk_capacity(runs))
        for label, options in ({OURS: REPEATABLE} if model == "levers" else OPTIONS).items():
            compiled = compile_for_h100(epochs, (state, params, np.int32(1)), options)
            judge(f"{model}, a chunk of {count} with {label}", compiled, verdicts, outer_loops=1)
        planned = np.mean([bytes_per_run(params) for params in runs[: len(MENUS)]])
        verdicts.at_most("  MB a run", compiled.bytes / count / 1e6, round(planned / 1e6))

    params = experiments[0].uncalibrated
    if model == "levers":  # Its calibration is GRU4Rec's. The measures are a program of their own.
        measure = experiments[0].meter(params).custom_values
        inputs = params, np.int32(0), experiments[0].record_shapes()
        return judge("the measures", compile_for_h100(measure, inputs, REPEATABLE), verdicts)
    training = params.recommender, params.key, events
    weights, _ = jax.eval_shape(fit, *training)
    ranking = params.evaluation, params.recommender, weights, events.item_counts(), events, events
    for function, call in (fit, training), (Evaluation.rank, ranking):
        calls = [call] * ACCELERATOR_WIDTH
        compiled = compile_for_h100(functools.partial(call_each, function), (calls,), REPEATABLE)
        judge(f"{model}, {function.__name__} for calibration and regret", compiled, verdicts)


def main(argv: list[str]) -> int:
    check_the_reading()
    verdicts = Verdicts()
    for model in argv[1:] or MODELS:
        check_model(model, verdicts)
    print("\nA limit was missed." if verdicts.missed else "\nEvery limit holds.")
    return int(verdicts.missed)


if __name__ == "__main__":
    app.run(main)
