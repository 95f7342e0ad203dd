"""Sets ways of computing one result side by side."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold._arrow import open_stream, to_arrow_table
from lanefold._text import aligned, millions_a_second

#: Python computes on floats in its own order, so its results need only be this close to the native ones.
PYTHON_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Comparison:
    """What `lanefold.compare` found. Printing it gives the table of speeds."""

    native_result: _native.Table
    rows: int
    seconds: dict[str, float]
    """For each way: "native row", "native vectorized", and any Python forms."""
    difference: str | None
    isa: str
    dropped_retractions: int = 0

    @property
    def agree(self) -> bool:
        return self.difference is None

    @property
    def result(self) -> pa.Table:
        return to_arrow_table(self.native_result)

    def __str__(self) -> str:
        row = self.seconds["native row"]
        speeds = [
            [way, millions_a_second(self.rows, seconds), f"{row / max(seconds, 1e-9):.2f}x"]
            for way, seconds in self.seconds.items()
        ]
        verdict = (
            f"All {self.native_result.row_count:,} result rows agree."
            if self.agree
            else f"The results differ: {self.difference}"
        )
        return verdict + "\n\n" + aligned([[f"{self.rows:,} rows, {self.isa}", "M rows/s", "vs row"], *speeds])


def _key_of(text: str, schema: _native.Schema) -> _native.Expression:
    """A column's own name needs no quotes, whatever is in it."""
    is_column = any(text.lower() == name.lower() for name, _ in schema.fields)
    return _native.Expression.column(text) if is_column else _native.Expression.parse(text)


def compare_calls(
    catalog: _native.Catalog,
    job: _native.Job,
    data: Any,
    calls: Mapping[str, Sequence[_native.Expression]],
    by: Sequence[str | _native.Expression],
    row_kind: str | None,
) -> Comparison:
    """`calls` has those called "native", and any Python forms of them under their own names."""
    table = open_stream(data, row_kind).collect()
    keys = [_key_of(key, table.schema) if isinstance(key, str) else key for key in by]
    queries = {way: _native.Query.for_calls(catalog, own, keys) for way, own in calls.items()}
    native = queries.pop("native")
    result, (by_row, vectorized) = _native.compare(catalog, job, table, native, ["auto"])
    if row_kind is not None:
        # The comparison runs the query many times, on copies of the job, so this run does the counting.
        table.stream().through(_native.Operator(catalog, job, table.schema, [native])).collect()
    dropped = job.counters.get("dropped_retractions", 0)
    difference, seconds = vectorized.difference, {}
    for way, query in queries.items():
        best = float("inf")
        for _ in range(2):
            stream = table.stream().through(_native.Operator(catalog, job, table.schema, [query]))
            start = time.perf_counter()
            other = stream.collect()
            best = min(best, time.perf_counter() - start)
        seconds[way] = best
        difference = difference or _native.difference(result, other, PYTHON_TOLERANCE, "native", way)
    seconds |= {"native row": by_row.seconds, "native vectorized": vectorized.seconds}
    return Comparison(result, table.row_count, seconds, difference, job.isa, dropped)
