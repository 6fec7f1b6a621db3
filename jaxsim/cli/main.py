"""`jaxsim COMMAND`: picks the command, and turns a user's mistake into a short message."""

import importlib
import json
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence

from absl import app, flags

from jaxsim.cli.flags import Command, define_flags, flag_help, parse_flags
from jaxsim.errors import UserError
from jaxsim.setting_types import suggest
from jaxsim.version import __version__

# Each is a module of this package with a `COMMAND`. Only the one that is run is imported.
COMMANDS = (
    *("data", "train", "run", "sweep", "design", "report", "reproduce", "check", "benchmark"),
    *("rasch", "nudge", "evaluate"),
)
HELP = {"-h", "-help", "--help", "--helpshort", "--helpfull"}
INTERRUPTED = 130


def main() -> None:
    app.run(_main, flags_parser=_leave_flags_to_the_command)


def _leave_flags_to_the_command(argv: list[str]) -> list[str]:
    flags.FLAGS.mark_as_parsed()
    return argv[1:]


def _main(arguments: list[str]) -> int:
    logging.getLogger().setLevel(logging.WARNING)  # absl would show JAX's search for devices.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.path.append(os.getcwd())  # for module:name, last so that it shadows no library
    _exit_on_interrupt()
    return execute(arguments)


def _exit_on_interrupt() -> None:
    """Ctrl-C ends the process at once, which the run folder is built to survive.

    A Python handler would wait for the compiled chunk to end, so a thread watches for the signal.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.set_wakeup_fd(sender.detach())

    def watch() -> None:
        while receiver.recv(1)[0] != signal.SIGINT:
            pass
        try:
            os.write(2, b"\njaxsim: Interrupted. The same command resumes a run.\n")
        finally:  # The same Ctrl-C may have closed a pipe on standard error.
            os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def execute(arguments: Sequence[str]) -> int:
    """Runs a command line, and gives its exit status."""
    try:
        text, status = _output(arguments)
    except UserError as error:
        print(f"jaxsim: {error}", file=sys.stderr)
        return 1
    sys.stdout.write(text + "\n")  # One write, or `| head` breaks the pipe.
    return status


def find_command(name: str) -> Command:
    return importlib.import_module(f"jaxsim.cli.{name}").COMMAND


def _output(arguments: Sequence[str]) -> tuple[str, int]:
    name, *rest = arguments or ["--help"]
    if name == "--version":
        return f"jaxsim {__version__}", 0
    if name in HELP:
        listed = "\n".join(f"  {name:11}{find_command(name).purpose}" for name in COMMANDS)
        return f"Usage: jaxsim COMMAND [flags]\n\n{listed}\n\nEach command has its own --help.", 0
    if name not in COMMANDS:
        raise UserError(
            f"There is no command '{name}'.{suggest(name, COMMANDS)} "
            f"Start with one of {', '.join(COMMANDS)}."
        )
    command = find_command(name)
    values = define_flags(command)
    if HELP.intersection(rest):
        usage = " ".join(["jaxsim", name, *filter(None, [(command.argument or "").upper()])])
        return f"Usage: {usage} [flags]\n\n{command.purpose}\n\n{flag_help(values)}", 0
    given = parse_flags(values, rest, command.argument)
    as_json = given.pop("json", False)
    if given.get("device") == "cpu" or "scheduler" in given:  # A cluster's client only prepares.
        from jaxsim.devices import leave_accelerators_closed  # Some commands need no JAX.

        leave_accelerators_closed()
    result = command.execute(**given)
    text = json.dumps(result, indent=2) if as_json else command.render(result)
    return text, int(bool(result.get("failed")))
