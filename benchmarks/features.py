"""Times each command and its library call, on each input that is given.

    python benchmarks/features.py synthetic ml-100k ml-1m

A command is a new process, first with an empty compilation cache and then with a warm one.
The library is called twice in this process; the second call has nothing to compile.
"""

import functools
import os
import tempfile
import time

from absl import app, flags
from processes import time_command

import jaxsim
from jaxsim.cache import cache_folder

EPOCHS = flags.DEFINE_integer("epochs", 2, "The length of the timed run.", lower_bound=1)


def time_call(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(argv: list[str]) -> None:
    features = {
        "data": (jaxsim.load, {}),
        "train": (jaxsim.train, {}),
        "run": (functools.partial(jaxsim.run, progress=False), {"epochs": EPOCHS.value}),
    }
    cases = [(data, name) for data in argv[1:] or ["synthetic"] for name in features]
    commands = {}
    for data, name in cases:  # Before the library calls: a child's peak memory starts from ours.
        with tempfile.TemporaryDirectory() as cache:
            os.symlink(cache_folder() / "data", f"{cache}/data")  # No download is timed.
            jaxsim.load(data)
            settings = {"data": data, **features[name][1]}
            commands[data, name] = [time_command(name, settings, cache)[1:] for _ in range(2)]

    print("| Input | Feature | Command, cold | warm | Library, first | second | Peak GB |")
    print("|---|---|---|---|---|---|---|")
    for (data, name), ((cold, memory), (warm, _)) in commands.items():
        function, settings = features[name]
        calls = [time_call(functools.partial(function, data, **settings)) for _ in range(2)]
        cells = " | ".join(f"{value:.2f}" for value in (cold, warm, *calls, memory))
        print(f"| {os.path.basename(data) if os.path.exists(data) else data} | {name} | {cells} |")


if __name__ == "__main__":
    app.run(main)
