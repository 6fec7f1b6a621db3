"""Reads numbers from text, with a decimal point or comma, wherever they can mean only one thing."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxsim.data.conditions import NUMBER

# A mark before exactly three digits may stand for thousands, as in 1,250 or 1.250.
THOUSANDS = r"^[-+]?[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?$"
# These numbers leave no doubt: the mark for thousands, and the decimals that must go with it.
GROUPED = {",": r"\.\d+", r"\.": r",\d+", r"[ '\x{a0}\x{202f}]": r"([.,]\d+)?"}


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(texts, pattern, ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


def plain_numbers(texts: pa.Array) -> np.ndarray:
    """Returns each text as a float64, or NaN if it is no number or its comma may mark thousands."""
    is_unclear = matches(texts, THOUSANDS) & matches(texts, ",")
    return np.where(is_unclear, np.nan, _with_either_mark(texts))


def column_numbers(texts: pa.Array) -> np.ndarray:
    """As `plain_numbers`, for a whole column, whose other values may show what a mark means.

    Beside 0,5 it is 1,250 that is a fraction, and 1.250 that is unclear.
    """
    for mark, decimals in GROUPED.items():
        if (
            is_grouped := matches(texts, rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+{decimals}$")
        ).any():
            texts = pc.if_else(is_grouped, pc.replace_substring_regex(texts, mark, ""), texts)
    numbers, may_be_thousands = _with_either_mark(texts), matches(texts, THOUSANDS)
    is_clear = ~np.isnan(numbers) & ~may_be_thousands
    has_comma, has_point = matches(texts, ","), matches(texts, r"\.")
    if not (is_clear & has_comma).any():
        return plain_numbers(texts)
    is_unclear = may_be_thousands & (has_point | (is_clear & has_point).any())
    return np.where(is_unclear, np.nan, numbers)


def _with_either_mark(texts: pa.Array) -> np.ndarray:
    pointed = pc.replace_substring(texts, ",", ".")
    readable = pc.if_else(matches(pointed, f"^{NUMBER}$"), pointed, None)
    return readable.cast(pa.float64()).to_numpy(zero_copy_only=False)
