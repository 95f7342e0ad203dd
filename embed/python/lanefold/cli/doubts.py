"""What a text file may have meant otherwise than it was read. Each function names the cause, or gives an empty text."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from lanefold.cli.numbers import NUMBER
from lanefold.cli.reading import Place

_NUMBER = rf"(?i)^\s*{NUMBER}\s*$"
_DATE = r"^(\d{1,4}[-/. ]+(\d{1,2}|\pL{3,9})|\pL{3,9}\.? \d{1,2})[-/., ]+\d{2,4}\b"
#: Past this many different keys, looking for near twins would take longer than the comparison.
_MOST_KEYS = 100_000


def _texts(table: pa.Table) -> list[tuple[str, pa.ChunkedArray]]:
    pairs = zip(table.column_names, table.columns, strict=True)
    return [(name, column) for name, column in pairs if column.type in (pa.string(), pa.large_string())]


def _mostly(column: pa.ChunkedArray, pattern: str) -> bool:
    """Each spelling counts once, so that many copies of NA do not hide the numbers."""
    return bool((pc.mean(pc.match_substring_regex(pc.unique(column), pattern)).as_py() or 0) >= 0.5)


def read_as_text(table: pa.Table, place: Place, quotes_count: bool) -> str:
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
            advice = "Say how its numbers are written, with --decimal-comma or --thousands."
        else:
            advice = "Make it a plain number, or CAST the column."
        where = place(pc.index(column, example).as_py())
        return f"column {name!r} was read as text because it holds {example[:40]!r} on {where}. {advice}"
    return ""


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
