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
        "attributes": {name: len(set(column) - {""}) for name, column in log.profile.items()},
        "users_with_profile": int(log.has_attribute.any(axis=1).sum()),
        "fingerprint": log.fingerprint(),
    }


def _render(found: dict[str, Any]) -> str:
    text = (
        "After the filter: {users:,} users, {items:,} items, {events:,} events.\n"
        "Users have {shortest:,} to {longest:,} events, and {repeats:.1%} of them repeat an item."
    ).format(**found)
    if not found["attributes"]:
        return text
    listed = ", ".join(f"{name} ({count:,} values)" for name, count in found["attributes"].items())
    return f"{text}\n{found['users_with_profile']:,} users have a profile: {listed}."


COMMAND = Command("Read and filter a log, and say what is left.", Scope.DATA, _execute, _render)
