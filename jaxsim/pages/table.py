"""A table as text, as CSV and as LaTeX. No name in it is ever read as a formula or as markup."""

import csv
import dataclasses
import io
from typing import Any, NamedTuple

from jaxsim.pages import latex
from jaxsim.pages.fitting import Column, fitted, narrowest

FORMULA_STARTS = ("=", "+", "-", "@")


class Interval(NamedTuple):
    """A mean with its confidence interval. A table shows these fractions in percent."""

    mean: float
    low: float
    high: float


class Plain(float):
    """A number that a table shows as it is, and not in percent."""


class PlainInterval(Interval):
    """An interval that a table shows as it is, and not in percent."""


Cell = str | int | float | Interval | None  # A float is a fraction, and is shown in percent.


@dataclasses.dataclass(frozen=True)
class Table:
    name: str  # The name of its files, without the suffix.
    caption: str
    rows: list[dict[str, Cell]]  # Each row maps a heading to its cell.

    @property
    def headings(self) -> list[str]:
        """The headings of the columns that have anything in them."""
        every = dict.fromkeys(heading for row in self.rows for heading in row)
        return [name for name in every if any(row.get(name) is not None for row in self.rows)]

    def holds(self, heading: str, kind: Any) -> bool:
        return any(isinstance(row.get(heading), kind) for row in self.rows)

    def text(self) -> list[list[str]]:
        """The headings, and then each row, as they are shown to a reader."""
        headings = self.headings
        return [headings, *([_shown(row.get(name)) for name in headings] for row in self.rows)]

    def csv(self) -> str:
        """Numbers are neither rounded nor in percent, and an interval takes three columns."""
        columns: list[list[Any]] = []
        for heading in self.headings:
            cells = [row.get(heading) for row in self.rows]
            if not self.holds(heading, Interval):
                columns.append([heading, *cells])
                continue
            for at, suffix in enumerate(("", " low", " high")):
                ends = [cell[at] if isinstance(cell, Interval) else None for cell in cells]
                columns.append([heading + suffix, *ends])
        content = io.StringIO()
        csv.writer(content).writerows(
            map(_without_formula, row) for row in zip(*columns, strict=True)
        )
        return content.getvalue()

    def parts(self, room: float) -> list[list[Column]]:
        """The columns of each part, when the table is fitted into a width of `room` ems."""
        columns = [
            narrowest(at, name, cells, self.holds(name, str), not self.holds(name, float | tuple))
            for at, (name, *cells) in enumerate(zip(*self.text(), strict=True))
        ]
        return fitted(columns, room)

    def latex(self) -> str:
        return latex.tabulars(self.text(), self.parts(latex.ROOM))


def _shown(cell: Cell) -> str:
    if isinstance(cell, PlainInterval):
        return "{:+z.4f} [{:+z.4f}, {:+z.4f}]".format(*cell)
    if isinstance(cell, Interval):
        return "{:+z.2f} [{:+.2f}, {:+.2f}]".format(*(100 * end for end in cell))
    if isinstance(cell, Plain):
        return f"{cell:z.4f}"
    if isinstance(cell, float):
        return f"{100 * cell:z.2f}"
    return "" if cell is None else str(cell)


def _without_formula(cell: Cell) -> Cell:
    """Puts a quote before text that a spreadsheet would otherwise run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell
