"""`jaxsim data`"""

from typing import Any

from jaxsim.cli.flags import Command
from jaxsim.simulation.protocol import load
from jaxsim.simulation.settings import Scope


def _execute(**given: Any) -> dict[str, Any]:
    log = load(**given)
    return {
        "users": log.num_users,
        "items": log.num_items,
        "events": log.num_events,
        "shortest": int(log.lengths.min()),
        "longest": int(log.lengths.max()),
        "repeats": log.repeat_share(),
        "fingerprint": log.fingerprint(),
    }


def _render(found: dict[str, Any]) -> str:
    return (
        "After the filter: {users:,} users, {items:,} items, {events:,} events.\n"
        "Users have {shortest:,} to {longest:,} events, and {repeats:.1%} of them repeat an item."
    ).format(**found)


COMMAND = Command("Read and filter a log, and say what is left.", Scope.DATA, _execute, _render)
