"""The columns that single functions are raced on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

_RANGES: dict[str, tuple[float, float]] = {
    "x": (0, 10),
    "y": (0, 3),
    "z": (-5, 5),
    "spot": (50, 150),
    "strike": (50, 150),
    "years": (0.1, 3),
}
_RANGES |= {"rate": (0, 0.1), "volatility": (0.05, 0.6)}
_LETTERS = np.frombuffer(b"aabcdeefghiklmnoprstu0123456789-- ", np.uint8)
_VOCABULARY = 50_000


@dataclass(frozen=True)
class FormulaData:
    columns: str
    rows: int
    groups: int = 1000
    text_bytes: int = 20
    """Of a string, on average."""
    seed: int = 0

    def __str__(self) -> str:
        names = self.columns.split()
        groups = f", {self.groups:,} groups" * ("k" in names)
        return f"{self.rows:,} rows{groups}" + f", {self.text_bytes}-byte texts" * bool({"s", "document"} & {*names})

    def table(self) -> pa.Table:
        random = np.random.default_rng(self.seed)
        return pa.table({name: self._column(name, random) for name in self.columns.split()})

    def _texts(self, random: np.random.Generator, rows: int, letters: Any = _LETTERS) -> pa.Array:
        ends = np.concatenate([[0], random.integers(1, 2 * self.text_bytes, rows).cumsum()]).astype(np.int32)
        text = letters[random.integers(0, len(letters), ends[-1], dtype=np.uint8)]
        return pa.StringArray.from_buffers(rows, pa.py_buffer(ends), pa.py_buffer(text))

    def _column(self, name: str, random: np.random.Generator) -> Any:
        if name in _RANGES:
            return random.uniform(*_RANGES[name], self.rows)
        numbers = random.integers(0, 10**6, self.rows)
        times = random.integers(946_684_800 * 10**6, 2_000_000_000 * 10**6, self.rows)

        def text(expression: pl.Expr) -> Any:
            frame = pl.DataFrame({"n": numbers, "t": times, "s": self._texts(random, self.rows)})
            return frame.select(expression).to_series().to_arrow().cast(pa.string())

        def lines() -> Any:
            words = self._texts(random, _VOCABULARY, _LETTERS[:21])
            ends = np.concatenate([[0], random.integers(1, 16, self.rows).cumsum()])
            picks = (_VOCABULARY ** random.random(ends[-1])).astype(int) - 1  # As Zipf's law has it.
            return (
                pl.Series(pa.LargeListArray.from_arrays(ends, words.take(picks)))
                .list.join(" ")
                .to_arrow()
                .cast(pa.string())
            )

        def items() -> Any:
            ends = np.concatenate([[0], (numbers % 6).cumsum()]).astype(np.int32)
            return pa.ListArray.from_arrays(ends, random.integers(0, 10**6, ends[-1]))

        document = pl.struct(id="n", user=pl.struct(age=pl.col("n") % 90, name="s"), score=pl.col("n") / 8)
        makers = {
            "k": lambda: random.integers(-(2**62), 2**62, self.groups)[numbers % self.groups],
            "n": lambda: numbers,
            "visits": lambda: (numbers % 50).astype(np.int32),
            "is_member": lambda: numbers % 3 == 0,
            "t": lambda: pa.array(times, pa.timestamp("us")),
            "u": lambda: pa.array(times, pa.timestamp("us")),
            "zoned": lambda: pa.array(times, pa.timestamp("us", "UTC")),
            "s": lambda: self._texts(random, self.rows),
            "written": lambda: text(pl.from_epoch("t", "us").dt.strftime("%F %T")),
            "digits": lambda: text(
                pl.when(pl.col("n") % 20 > 0).then(pl.col("n").cast(pl.String)).otherwise(pl.lit("n/a"))
            ),
            "document": lambda: text(document.struct.json_encode()),
            "line": lines,
            "items": items,
        }
        return makers[name]()
