"""`design.json`: a search's rounds and played menus so far, from which it resumes."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsim.config.behaviour import BEHAVIOUR
from jaxsim.designing.folder import FORMAT, FORMAT_VERSION, RECORD, read_design
from jaxsim.errors import UserError
from jaxsim.files import locked, require_empty
from jaxsim.runner.sameness import check_same_run
from jaxsim.version import __version__


@dataclasses.dataclass(frozen=True)
class Played:
    """A menu at its own equilibrium, on the search's users."""

    scores: np.ndarray  # float[Q]: the goal's quantities
    errors: np.ndarray  # float[Q]: their standard errors


@dataclasses.dataclass(frozen=True)
class Round:
    anchor: str  # the menu under whose model the table was made
    scored: int  # menus
    shortlist: list[str]  # those that are played next
    front: list[list[float]]  # by the table: each disclosure at which the best gain rises, and that


@dataclasses.dataclass
class Record:
    played: dict[str, Played] = dataclasses.field(default_factory=dict)
    rounds: list[Round] = dataclasses.field(default_factory=list)
    is_complete: bool = False
    save: Callable[[], None] = lambda: None


def read_record(path: Path, identity: dict[str, Any]) -> Record:
    """The folder's search, which must be that of `identity`. It is empty for a new folder."""
    if (stored := read_design(path)) is None:
        require_empty(path, f"{RECORD} of a design")
        return Record()
    try:
        check_same_run(path, stored, identity, jax.__version__)
        played = {
            menu: Played(**{name: np.array(values, float) for name, values in one.items()})
            for menu, one in stored["played"].items()
        }
        return Record(played, [Round(**one) for one in stored["rounds"]], stored["is_complete"])
    except (AttributeError, KeyError, TypeError, ValueError) as damage:
        if isinstance(damage, UserError):
            raise
        raise UserError(f"{path / RECORD} is damaged ({damage!r}). Use another --out.") from None


@contextlib.contextmanager
def open_record(path: Path, identity: dict[str, Any], command: str) -> Iterator[Record]:
    """Locks the folder, and gives its record, whose `save` writes it there."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "jaxsim": __version__}
    header |= {"jax": jax.__version__, "behaviour": BEHAVIOUR, "command": command}
    with locked(path, lambda: read_record(path, identity)) as folder:
        record = read_record(path, identity)

        def save() -> None:
            content = {
                "settings": identity,
                "is_complete": record.is_complete,
                "rounds": list(map(vars, record.rounds)),
                "played": {menu: finite(vars(one)) for menu, one in record.played.items()},
            }
            folder.write_json(RECORD, header | content)

        record.save = save
        save()
        yield record


def finite(value: Any) -> Any:
    """`value` with lists for its arrays and tuples, and None for the numbers that JSON lacks."""
    if isinstance(value, dict):
        return {name: finite(one) for name, one in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(finite, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
