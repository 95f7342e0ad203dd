"""Dates and times in text."""

import re
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from lanefold.cli.cells import Cells, cast_or_none, first_misfit

_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?"
_ISO_TYPES = [pa.date32(), *(pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC"))]
_NUMERIC = r"\d{1,4}([-/.])\d\d?[-/.](\d{4}|\d\d?)([T ]\d\d?:.*)?"
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def _parse(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except (ValueError, re.error):
        return None


def in_form(cells: Cells, form: str) -> pa.Array | None:
    """None unless every cell has the form. Python parses them, since Arrow takes 31 February for a day in March."""
    spellings, moments = cells.spellings(), []
    for text in spellings:
        if (moment := _parse(text, form)) is None:
            return None
        moments.append(moment)
    parsed = pa.array(moments, pa.timestamp("us", "UTC" if "%z" in form else None))
    if not re.search("%[HIMSfzcX]", form):
        parsed = parsed.cast(pa.date32())
    return parsed.take(pc.index_in(cells.texts, pa.array(spellings, cells.texts.type)))


def refuse_partly_in_form(cells: Cells, form: str) -> None:
    misfits = [text for text in cells.spellings() if _parse(text, form) is None]
    if len(misfits) < len(cells.spellings()) or cells.all_match(_NUMERIC):
        raise cells.refusal(misfits[0], f"which is no date of the form {form!r}.")


def iso_dates(cells: Cells, refuse_doubt: bool) -> pa.Array | None:
    if not cells.all_match(_ISO):
        return None
    found = next((cast for type_ in _ISO_TYPES if (cast := cast_or_none(cells.texts, type_)) is not None), None)
    if found is None and refuse_doubt:
        row = max(first_misfit(cells.texts, type_) for type_ in _ISO_TYPES)
        raise cells.refusal(
            cells.texts[row].as_py(),
            "which is no time, or differs from those above it in having a zone. "
            f"Mend it, give --date-format, or keep it as text with --type '{cells.name}=STRING'.",
        )
    return found


def numeric_dates(cells: Cells, refuse_doubt: bool) -> pa.Array | None:
    """Dates such as 25/12/2025, if only one order of day, month and year fits them all."""
    spellings = cells.spellings() if cells.all_match(_NUMERIC) else []
    if not spellings:
        return None
    mark = next(c for c in spellings[0] if not c.isdigit())

    def readings(*orders: str) -> list[pa.Array]:
        forms = (mark.join(f"%{part}" for part in order) + clock for order in orders for clock in _CLOCKS)
        return [parsed for form in forms if (parsed := in_form(cells, form)) is not None]

    advice = "Give its form with --date-format, such as '%d/%m/{}', or keep it as text with --type '{}=STRING'."
    found = readings("Ymd", "dmY", "mdY")
    if found and found[0].equals(found[-1]):
        return found[0]
    if found and refuse_doubt:
        text = cells.texts.filter(pc.not_equal(found[0], found[-1]))[0].as_py()
        raise cells.refusal(
            text, f"in which day and month could be either way round. {advice.format('%Y', cells.name)}"
        )
    if refuse_doubt and readings("ymd", "dmy", "mdy"):
        raise cells.refusal(
            spellings[0], f"which does not tell which part is the year. {advice.format('%y', cells.name)}"
        )
    return None
