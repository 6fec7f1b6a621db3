"""The behaviour version, which rises whenever the same settings would give other numbers.

Each rise says which runs it touches. An older run that no later rise touches is still current: it
resumes, extends and compares with new runs. Every stored run opens, whatever its version.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

# A run's `settings.json`, or its entry in an archive. Its `settings` are the run's identity.
Header = Mapping[str, Any]

FIRST = 1  # the version of a header that states none


@dataclasses.dataclass(frozen=True)
class Change:
    version: int  # the first that has it
    touches: Callable[[Mapping[str, Any]], bool]  # from a run's identity
    what: str  # completes "Since version N, ..."
    # True if the epochs stay as they were, so that a run only needs its results made again.
    only_results: bool = False


def _ranks_seen_items_in_a_sample(identity: Mapping[str, Any]) -> bool:
    return bool(identity["eval_negatives"]) and identity["seen_filter"] != "all"


def _may_narrow_offers(identity: Mapping[str, Any]) -> bool:
    has_inattentive_users = identity.get("attention") not in (None, 1)
    return has_inattentive_users or identity.get("lever", "none") != "none"


CHANGES = [
    Change(
        2,
        _ranks_seen_items_in_a_sample,
        "sampled negatives include the seen items that --seen_filter leaves in the ranking",
    ),
    Change(
        2,
        _may_narrow_offers,
        "regret counts only the options that levers allow",
        only_results=True,
    ),
    Change(
        3,
        lambda identity: bool(identity.get("nudges")),
        "everyone is nudged, and answers by a fixed appetite that the adviser estimates",
    ),
]
BEHAVIOUR = max(change.version for change in CHANGES)


def version_of(header: Header) -> int:
    return int(header.get("behaviour") or FIRST)


def changes_since(header: Header, until: int | None = None) -> list[Change]:
    """The changes that touch this run and came after it was made, up to the version `until`."""
    versions = range(version_of(header) + 1, (until or BEHAVIOUR) + 1)
    return [one for one in CHANGES if one.version in versions and one.touches(header["settings"])]


def are_alike(headers: Iterable[Header]) -> bool:
    """Whether one version would have given all of these runs their numbers."""
    headers = list(headers)
    versions = set(map(version_of, headers))
    if len(versions) < 2:
        return True
    if max(versions) > BEHAVIOUR:  # We cannot know what a later release has changed.
        return False

    def holds_at(header: Header, version: int) -> bool:
        earlier, later = sorted((version_of(header), version))
        return not changes_since({**header, "behaviour": earlier}, later)

    candidates = range(min(versions), max(versions) + 1)
    return any(all(holds_at(header, version) for header in headers) for version in candidates)


def why_outdated(header: Header) -> str | None:
    """A sentence on why today's version would give this run other numbers, if it would."""
    version = version_of(header)
    if version > BEHAVIOUR:
        return f"It has behaviour version {version}, from a later jaxsim than this one."
    if changes := changes_since(header):
        listed = "; ".join(f"since version {change.version}, {change.what}" for change in changes)
        return f"It has behaviour version {version}, and {listed}."
    return None
