"""What a design's folder holds. `jaxsim report` needs this module, so it has no JAX."""

from pathlib import Path
from typing import Any

from jaxsim.files import read_header

FORMAT = "jaxsim-design"
FORMAT_VERSION = 1
RECORD, CONFIRMATION, REPORT = "design.json", "confirmation", "report"


def read_design(path: Path) -> dict[str, Any] | None:
    return read_header(path / RECORD, FORMAT, FORMAT_VERSION)
