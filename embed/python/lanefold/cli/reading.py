"""What the readers of the formats share."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from lanefold import _native

#: Says where the file has a row, as "line 7".
type Place = Callable[[int], str]


@dataclass(frozen=True)
class Request:
    """The columns that a call needs, and what it does with them. The others are never given a type."""

    keys: Sequence[str]
    values: Sequence[str]
    distinct: Sequence[str]
    divided: Sequence[str]
    """Those that go into a mean or a quotient."""
    types: Mapping[str, pa.DataType]

    @property
    def columns(self) -> list[str]:
        return [*self.keys, *self.values]


@dataclass(frozen=True)
class Loaded:
    table: pa.Table
    place: Place
    notes: list[str] = field(default_factory=list)


def positions(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """Finds names by the rule of expressions, in which letter case seldom matters."""
    schema = _native.Schema([(name, _native.Type("NULL")) for name in header], False)
    return sorted({schema.index_of(name) for name in names})


def table_of(columns: Mapping[str, pa.Array], rows: int) -> pa.Table:
    """A table with no columns would lose its count of rows."""
    return pa.table(columns or {"row": pa.nulls(rows)})


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Undoes the compression that the name tells of, and leaves line ends as they are."""
    codec = "utf-8-sig" if encoding in (None, "utf-8") else str(encoding)
    try:
        with io.TextIOWrapper(pa.input_stream(path), codec, newline="") as text:
            yield text
    except UnicodeError:
        # The reader decodes ahead of its lines, so its own count would be too low.
        with io.TextIOWrapper(pa.input_stream(path), codec, errors="replace") as text:
            line = next((number for number, held in enumerate(text, 1) if "\ufffd" in held), 1)
        raise _native.Error(
            f"line {line} is not {encoding or 'UTF-8'} text. Give --encoding, such as cp1252 or utf-16."
        ) from None
