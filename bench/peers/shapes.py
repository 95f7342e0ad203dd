"""A grouped workload as a few numbers, from which its name, its table and its query follow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from queries import Call, Grouped

#: The most values that a key column of each kind holds. Past that, dates leave ClickHouse's calendar, and no engine is
#: at its best with a dictionary.
KEY_KINDS = {
    "dense": 2**31,
    "sparse": 2**31,
    "short string": 2**31,
    "long string": 2**31,
    "dictionary": 100_000,
    "date": 40_000,
}
NULL_KEY_SHARE = 0.05


def short(count: int) -> str:
    return f"{count / 1e6:g}M" if count >= 10**6 else f"{count / 1e3:g}k" if count >= 1000 else str(count)


def key_values(kind: str, count: int, random: np.random.Generator) -> Any:
    """All different, and in rising order."""

    def rising(lowest: int, span: int) -> Any:
        return lowest + random.integers(1, max(span // count, 1) + 1, count).cumsum()

    def text(*parts: Any) -> Any:
        return pc.binary_join_element_wise(*parts, "")

    if kind == "dense":
        return pa.array(np.arange(count, dtype=np.int32))
    if kind == "sparse":
        return pa.array(rising(-(2**61), 2**63 - 1))
    if kind == "date":
        return pa.array(np.arange(count, dtype=np.int32)).cast(pa.date32())
    digits = pa.array(rising(10**7, 8 * 10**7)).cast(pa.string())
    if kind == "long string":  # Of 28 to 43 bytes, whose first 20 are the same.
        return text("https://example.org/", digits, pc.binary_repeat("/item", random.integers(0, 4, count)))
    return text("u", digits)


def value_column(name: str, rows: int, random: np.random.Generator) -> Any:
    match name:
        case "v":
            return random.integers(0, 10**6, rows)
        case "i" | "w":
            return random.integers(1, 100, rows, dtype=np.int32)
        case "u":  # Ids, of which a few are common and most are rare.
            return (np.floor((1 - random.random(rows)) ** (-1 / 0.15)) % 500_000).astype(np.int64)
        case "x":
            return random.uniform(0, 1000, rows)
        case "c" | "d":  # Prices, as doubles and as the cents of decimals.
            cents = random.integers(1, 10**6, rows)
            return cents / 100 if name == "c" else cents
    return random.integers(0, 100, rows, dtype=np.int32)


def _as_decimals(cents: Any) -> Any:
    return cents.cast(pa.decimal128(19, 0)).view(pa.decimal128(12, 2))


@dataclass(frozen=True)
class Shape:
    rows: int
    groups: int
    """How many keys there are to pick from. A short or skewed table shows fewer."""
    key_kinds: tuple[str, ...]
    calls: list[Call]
    order: str = "uniform"
    null_keys: bool = False
    null_percent: int = 0
    percent: int | None = None
    seed: int = 0

    def __str__(self) -> str:
        keys = f"{short(self.groups)} {self.order} keys ({' + '.join(self.key_kinds)}{', some NULL' * self.null_keys})"
        nulls = f", {self.null_percent}% NULL" if self.null_percent else ""
        where = f", a {self.percent}% filter" if self.percent else ""
        return f"{short(self.rows)} rows, {keys}{nulls}{where}; {', '.join(map(str, self.calls))}"

    def query(self) -> Grouped:
        return Grouped([f"k{i}" for i in range(len(self.key_kinds))], self.calls, self.percent)

    def table(self) -> pa.Table:
        random = np.random.default_rng(self.seed)
        return pa.table(self._keys(random) | self._values(random))

    def _picks(self, random: np.random.Generator) -> Any:
        if self.order == "skewed":  # The i-th most common has a weight of about 1 / i.
            ranks = ((self.groups + 1) ** random.random(self.rows)).astype(np.int64) - 1
            return random.permutation(self.groups)[ranks]
        picks = random.integers(0, self.groups, self.rows)
        return (
            np.repeat(np.arange(self.groups), np.bincount(picks, minlength=self.groups))
            if self.order == "sorted"
            else picks
        )

    def _keys(self, random: np.random.Generator) -> dict[str, Any]:
        """Each column holds one digit of the group's number. The first holds the highest, so sorted rows stay so."""
        columns, rest, groups_left = {}, self._picks(random), self.groups
        for place, kind in reversed(list(enumerate(self.key_kinds))):
            count = min(int(np.ceil(groups_left ** (1 / (place + 1)))), KEY_KINDS[kind])
            rest, digits = np.divmod(rest, count)
            groups_left = -(-groups_left // count)
            nulls = None
            if self.null_keys and place == 0:
                nulls = np.arange(self.rows) < self.rows * NULL_KEY_SHARE
                nulls = nulls if self.order == "sorted" else random.random(self.rows) < NULL_KEY_SHARE
            values, indices = key_values(kind, count, random), pa.array(digits.astype(np.int32), mask=nulls)
            is_coded = kind == "dictionary"
            columns[f"k{place}"] = pa.DictionaryArray.from_arrays(indices, values) if is_coded else values.take(indices)
        return columns

    def _values(self, random: np.random.Generator) -> dict[str, Any]:
        columns, nulls = {}, None
        for name in sorted({name for call in self.calls for name in call.columns}):
            # The weight w follows its value v, and shares its NULLs, as the peers' sum(v * w) // sum(w) needs.
            if self.null_percent and name != "w":
                nulls = random.random(self.rows, np.float32) < self.null_percent / 100
            column = pa.array(value_column(name, self.rows, random), mask=nulls)
            columns[name] = _as_decimals(column) if name == "d" else column
        conditions = "f" * bool(self.percent) + "p" * any(call.percent for call in self.calls)
        return columns | {name: value_column(name, self.rows, random) for name in conditions}
