"""What a text file may have meant otherwise than it was read. Each function names the cause, or gives an empty text."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

_NUMBER = r"^\s*[-+]?(0|[1-9]\d*|\d*\.\d+)([eE][-+]?\d+)?\s*$"
_DATE = r"^(\d{1,4}[-/. ]+(\d{1,2}|\pL{3,9})|\pL{3,9}\.? \d{1,2})[-/., ]+\d{2,4}\b"
_DAY_AND_MONTH = r"^(?P<a>\d{1,2})[-/.](?P<b>\d{1,2})[-/.]\d{2}"
_TOTAL = re.compile(r"\W*(grand |sub)?(totals?|sum|summe|gesamt)\W*", re.IGNORECASE)
#: Past this many different keys, looking for near twins would take longer than the comparison.
_MOST_KEYS = 100_000


def _texts(table: pa.Table) -> list[tuple[str, pa.ChunkedArray]]:
    return [pair for pair in zip(table.column_names, table.columns, strict=True) if pa.types.is_string(pair[1].type)]


def _mostly(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool((pc.mean(pc.match_substring_regex(column, pattern)).as_py() or 0) >= 0.5)


def read_as_text(table: pa.Table, quotes_count: bool) -> str:
    """A column of numbers or dates that came out as text. With `quotes_count`, even if each is a plain number."""
    for name, column in _texts(table):
        odd = column.filter(pc.invert(pc.match_substring_regex(column, _NUMBER)))
        if not _mostly(column, rf"^\W*\d[\d\W]*$|{_DATE}") or (len(odd) == 0 and not quotes_count):
            continue
        example = (odd if len(odd) > 0 else column.drop_null())[0].as_py()
        if len(odd) == 0:
            advice = "Take the quotes off its numbers, or CAST the column."
        elif _mostly(column, _DATE):
            advice = "If that is a date, give its form with --date-format, such as '%d %b %Y'."
        elif not any(c.isdigit() for c in example):
            advice = "If that means NULL, name it with --null."
        elif "," in example:
            advice = "If that is a decimal comma, add --decimal-comma. Thousands separators must be removed."
        else:
            advice = "Make it a plain number, or CAST the column."
        return f" Column {name!r} was read as text because it holds {example[:40]!r}. {advice}"
    return ""


def ambiguous_dates(as_written: pa.Table) -> str:
    """Date columns in which no day is above 12, so that day and month could be the other way round."""
    for name, column in _texts(as_written):
        parts = pc.extract_regex(column, _DAY_AND_MONTH).combine_chunks()
        a, b = (part.cast(pa.int32()) for part in parts.flatten())
        differing = column.filter(pc.not_equal(a, b))
        if len(differing) > 0 and max(pc.max(a).as_py(), pc.max(b).as_py()) <= 12:
            return (
                f"column {name!r} holds dates such as {differing[0].as_py()!r}, in which day and month could be either "
                "way round. Give their form with --date-format, such as '%d/%m/%Y'."
            )
    return ""


def totals_label(last_row: tuple[object, ...]) -> str | None:
    return next((cell for cell in last_row if isinstance(cell, str) and _TOTAL.fullmatch(cell)), None)


def twin_keys(keys: pa.Table) -> str:
    """Keys that differ only in letter case, the spaces around them or the way an accent is encoded."""
    for name, column in _texts(keys):
        values = pc.unique(column).drop_null()
        seen: dict[str, str] = {}
        for value in values.to_pylist() if len(values) <= _MOST_KEYS else []:
            first = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().strip(), value)
            if first != value:
                return f"column {name!r} holds both {first!a} and {value!a}, which count as different keys"
    return ""
