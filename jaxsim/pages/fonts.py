"""Measures and wraps a chart's text, and keeps its font quick to embed in a PDF."""

import contextlib
import functools
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

from jaxsim.pages.styles import FONT_SIZE

LINE_HEIGHT = 1.25 * FONT_SIZE
COMMON_CHARACTERS = frozenset([*map(chr, range(32, 127)), "\N{MINUS SIGN}"])
# The parts of a font file that plain text needs. The others are slow to read.
NEEDED_TABLES = {"GlyphOrder", "head", "hhea", "hmtx", "maxp", "name", "OS/2", "post", "cmap"}
NEEDED_TABLES |= {"glyf", "loca", "CFF ", "kern"}


class Font:
    """matplotlib's default font. Lengths are in points.

    Args:
        small_file: a copy of that font with only the common characters, as `small_font` makes.
    """

    def __init__(self, small_file: Path | None = None) -> None:
        self._full = FontProperties(size=FONT_SIZE)
        self._small = FontProperties(size=FONT_SIZE, fname=small_file)
        self._line_width = functools.cache(self._measure)

    def properties(self, line: str) -> FontProperties:
        return self._small if COMMON_CHARACTERS.issuperset(line) else self._full

    def width(self, text: str) -> float:
        return max(map(self._line_width, text.splitlines()), default=0)

    def height(self, text: str) -> float:
        return LINE_HEIGHT * len(text.splitlines())

    def wrap(self, text: str, width: float) -> str:
        """Adds line breaks until the text is no wider than `width`."""
        lines, wrapped = text.splitlines(), text
        characters = max(map(len, lines), default=0)
        while self.width(wrapped) > width and characters > 1:
            characters = max(1, int(characters * width / self.width(wrapped)))
            wrapped = "\n".join(textwrap.fill(line, characters) for line in lines)
        return wrapped

    def _measure(self, line: str) -> float:
        return text_to_path.get_text_width_height_descent(line, self.properties(line), False)[0]


@contextlib.contextmanager
def small_font() -> Iterator[Font]:
    """A font for saving many PDFs.

    For each PDF, matplotlib cuts the font down to the characters in use. On the whole font that
    takes longer than drawing the chart, so most of the cutting is done here, once.
    """
    from fontTools import subset, ttLib  # type: ignore[import-untyped]

    # An SVG names a glyph by its font and number, so the numbers must stay those of the full font.
    subsetter = subset.Subsetter(subset.Options(hinting=False, legacy_kern=True, retain_gids=True))
    subsetter.populate(text="".join(COMMON_CHARACTERS))
    source = findfont(FontProperties())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with ttLib.TTFont(str(source), fontNumber=getattr(source, "face_index", 0)) as font:
            for table in set(font.keys()) - NEEDED_TABLES:
                del font[table]
            subsetter.subset(font)
            font.save(file := Path(folder, "small.ttf"))
        yield Font(file)
