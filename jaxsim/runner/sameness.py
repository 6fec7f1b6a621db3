"""Whether a stored run is the one that is asked for, so that it may be continued."""

from pathlib import Path
from typing import Any

from jaxsim.config.behaviour import BEHAVIOUR, Header, changes_since, version_of, why_outdated
from jaxsim.config.declarations import declaration
from jaxsim.errors import UserError

Identity = dict[str, Any]

# The entries of an identity that are no flag, and how to say that one differs.
DERIVED = {
    "data": "data (its events or profiles differ)",
    "menu": "mechanism (its menu differs)",
    "programs": "your policy, lever or cost (it computes something else)",
    "list_length": "--measure (a run keeps lists only as long as its first measures asked for)",
}
STILL_OPENS = "It still opens and reports. To run it again, use another --out."


def if_absent(name: str) -> Any:
    """The value that an identity has for `name` by lacking it."""
    declared = declaration(name)
    return declared.if_absent if declared else None


def check_same_run(path: Path, header: Header, identity: Identity, jax_version: str) -> None:
    """Refuses to continue the run that has this `settings.json`, unless it is `identity`'s."""
    check_plug_ins_can_be_compared(path, header, identity, jax_version)
    if version_of(header) > BEHAVIOUR or not all(one.only_results for one in changes_since(header)):
        raise UserError(f"{path} cannot be continued. {why_outdated(header)} {STILL_OPENS}")
    if differing := _differences(header, identity):
        causes = [name for name in differing if name not in DERIVED] or list(differing)[:1]
        named = "; ".join(_in_words(name, *differing[name]) for name in causes[:5])
        raise UserError(
            f"{path} holds a run with other settings: {named}. Repeat them, or use another --out."
        )


def check_plug_ins_can_be_compared(
    path: Path, header: Header, identity: Identity, jax_version: str
) -> None:
    """Refuses a run that may or may not be `identity`'s, as its plug-ins' hashes cannot tell."""
    differing = _differences(header, identity)
    if not differing or not all(map(_is_plug_in_hash, differing)):
        return
    if any(name.endswith("_source") for name in differing):
        raise UserError(
            f"{path} knows your components only by a hash of their source, which cannot tell "
            f"whether they still compute the same. {STILL_OPENS}"
        )
    if header["jax"] != jax_version:
        raise UserError(
            f"{path} was made with JAX {header['jax']}. Under JAX {jax_version} your components "
            "give other programs, and nothing can tell whether they still compute the same. "
            "Install that JAX again, or use another --out."
        )


def _differences(header: Header, identity: Identity) -> dict[str, tuple[Any, Any]]:
    """The stored and the wanted value of each entry in which they differ."""
    stored = header["settings"]
    pairs = {
        name: (stored.get(name, if_absent(name)), identity.get(name, if_absent(name)))
        for name in identity | stored
    }
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _is_plug_in_hash(name: str) -> bool:
    return name == "programs" or name.endswith(("_digest", "_source"))


def _in_words(name: str, stored: Any, wanted: Any) -> str:
    if name not in DERIVED and _is_plug_in_hash(name):
        return f"{name.rpartition('_')[0]} (it computes something else)"
    return DERIVED.get(name) or f"{name} ({stored} there, {wanted} now)"
