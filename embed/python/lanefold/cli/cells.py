"""One column of a text file, as it was written."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from lanefold import _native
from lanefold.cli.reading import Place


@dataclass(frozen=True)
class Cells:
    name: str
    texts: pa.Array
    place: Place

    def all_match(self, pattern: str) -> bool:
        return bool(pc.all(self.matches(pattern), min_count=0).as_py())

    def matches(self, pattern: str) -> pa.Array:
        return pc.match_substring_regex(self.texts, f"^(?:{pattern})$", ignore_case=True)

    def spellings(self) -> list[str]:
        return list(pc.unique(self.texts).drop_null().to_pylist())

    def show(self, text: str) -> str:
        return f"{text[:60]!r} on {self.place(pc.index(self.texts, text).as_py())}"

    def refusal(self, text: str, cause: str) -> _native.Error:
        return _native.Error(f"column {self.name!r} holds {self.show(text)}, {cause}")


def cast_or_none(values: pa.Array, type_: pa.DataType) -> pa.Array | None:
    try:
        return values.cast(type_)
    except pa.ArrowInvalid:
        return None


def first_misfit(values: pa.Array, type_: pa.DataType) -> int:
    """The row at which a cast fails. Arrow does not say."""
    low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if cast_or_none(values[low:middle], type_) is None else (middle, high)
    return low
