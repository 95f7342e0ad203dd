"""Numbers in text, in a type that holds each of them."""

import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from lanefold.cli.cells import Cells, cast_or_none

#: A zero in front marks a code, such as 007.
_WHOLE = r"[-+]?(0|[1-9]\d*)"
NUMBER = rf"({_WHOLE}(\.\d*)?|[-+]?\.\d+)(e[-+]?\d{{1,9}})?"
_NOT_FINITE = r"[-+]?(nan|inf|infinity)"
#: A double holds any number of 15 digits that is well within its range.
_SURELY_HELD = rf"[-+]?[\d.]{{1,15}}(e[-+]?\d\d?)?|{_NOT_FINITE}"
MOST_DIGITS = 38


def _lost_in_a_double(cells: Cells) -> str | None:
    """A number that its double would not give back to as many digits, or that shares its double with another."""
    doubtful = pc.unique(cells.texts.filter(pc.invert(cells.matches(_SURELY_HELD)))).to_pylist()
    unusual = [text for text in doubtful if repr(float(text)) != text]
    for text in unusual:
        nearest, exact = float(text), Decimal(text)
        if math.isinf(nearest) or Decimal(f"{nearest:.{len(exact.as_tuple().digits) - 1}e}") != exact:
            return str(text)
    seen: dict[float, str] = {}
    for text in cells.spellings() if unusual else []:
        if Decimal(seen.setdefault(float(text), text)).compare(Decimal(text)) in (-1, 1):
            return text
    return None


def _as_decimals(cells: Cells) -> pa.Array | None:
    numbers = [Decimal(text) for text in cells.spellings()]
    if not all(number.is_finite() for number in numbers):
        return None
    scale = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    precision = max(1, *(number.adjusted() + 1 for number in numbers)) + scale
    return cells.texts.cast(pa.decimal128(precision, scale)) if precision <= MOST_DIGITS else None


def without_plus(cells: Cells) -> Cells:
    return Cells(cells.name, pc.utf8_ltrim(cells.texts, "+"), cells.place)


def are_numbers(cells: Cells) -> bool:
    return cells.all_match(f"{NUMBER}|{_NOT_FINITE}") and not cells.all_match(_NOT_FINITE)


def as_numbers(written: Cells, keep_fractions: bool) -> pa.Array:
    """BIGINT, DOUBLE or DECIMAL: the first that loses nothing. With `keep_fractions`, a quotient must not either."""
    cells = without_plus(written)
    whole = cells.all_match(_WHOLE)
    if whole and not keep_fractions and (integers := cast_or_none(cells.texts, pa.int64())) is not None:
        return integers
    lost = _lost_in_a_double(cells)
    if lost is None and (keep_fractions or not whole):
        return cells.texts.cast(pa.float64())
    if (decimals := _as_decimals(cells)) is not None:
        return decimals
    raise cells.refusal(
        lost or max(cells.spellings(), key=len),
        f"and neither a DOUBLE nor a DECIMAL of {MOST_DIGITS} digits holds the whole column. "
        f"To have it rounded, give --type '{cells.name}=DOUBLE'.",
    )
