"""Collecting and printing a table's changes."""

import itertools
import unicodedata
from collections.abc import Generator, Iterator, Sequence
from typing import Self

from lanefold import _native
from lanefold._text import printable
from lanefold.common import Row, RowKind
from lanefold.table._plan import Plan
from lanefold.table._unsupported import ExplainsWhatItLacks
from lanefold.table.types import DataType, TableSchema

_KINDS = tuple(RowKind)
_ROWS_AT_ONCE = 4096
_WIDTHS = {"BOOLEAN": 6, "TINYINT": 6, "SMALLINT": 6, "INT": 11, "BIGINT": 20, "DATE": 10}


def schema_of(plan: Plan) -> TableSchema:
    return TableSchema(plan.names, [DataType(type_.plain) for _, type_ in plan.schema.fields])


class CloseableIterator:
    def __init__(self, rows: Generator[Row]) -> None:
        self._rows = rows

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        return next(self._rows)

    next = __next__

    def close(self) -> None:
        self._rows.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def _width(name: str, type_: _native.Type, widest: int) -> int:
    """Flink's widths, which follow from the type so that printing can start before the last row."""
    if type_.name == "DECIMAL":
        return max(len(name), type_.precision + 2)
    if type_.name == "TIMESTAMP":
        return max(len(name), 20 + type_.precision if type_.precision else 19)
    return max(len(name), _WIDTHS.get(type_.name, widest))


def _fitted(text: str, width: int) -> str:
    widths = list(itertools.accumulate(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)) or [0]
    if widths[-1] > width:
        return _fitted(text[: sum(used <= width - 3 for used in widths)] + "..."[:width], width)
    return " " * (width - widths[-1]) + text


class TableResult(ExplainsWhatItLacks):
    """The query runs as its rows are asked for."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._metrics: dict[str, float] = {}

    def get_table_schema(self) -> TableSchema:
        return schema_of(self._plan)

    get_resolved_schema = get_table_schema

    def get_metrics(self) -> dict[str, float]:
        """The counters and gauges so far: late_rows, dropped_retractions and the functions' own."""
        return dict(self._metrics)

    def _batches(self) -> Iterator[_native.Batch]:
        stream, execution = self._plan.open(final=not self._plan.environment.streaming)
        stream = stream.sliced(_ROWS_AT_ONCE)
        metrics = self._metrics = {}

        def pull() -> _native.Batch | None:
            try:
                return stream.next()
            finally:
                metrics.update(execution.metrics())

        return execution.batches(pull)

    def collect(self) -> CloseableIterator:
        names = self._plan.names
        return CloseableIterator(
            Row._of(names, values, _KINDS[kind], False) for batch in self._batches() for kind, values in batch.rows()
        )

    def wait(self, timeout_ms: int | None = None) -> None:
        """Runs the query to its end."""
        for _ in self._batches():
            pass

    def print(self) -> None:
        fields = self._plan.schema.fields
        first = 0 if self._plan.environment.streaming else 1
        settings = self._plan.environment.settings()
        widths = [2, *(_width(name, type_.plain, settings.max_column_width) for name, type_ in fields)][first:]
        border = "+" + "+".join("-" * (width + 2) for width in widths) + "+"

        def print_line(cells: Sequence[str]) -> None:
            print(
                "| "
                + " | ".join(_fitted(printable(cell), width) for cell, width in zip(cells[first:], widths, strict=True))
                + " |"
            )

        count = 0
        for kind, texts in (row for batch in self._batches() for row in batch.texts(settings.time_zone)):
            if count == 0:
                print(border)
                print_line(["op", *self._plan.names])
                print(border)
            print_line([str(_KINDS[kind]), *("<NULL>" if text is None else text for text in texts)])
            count += 1
        print(f"{border}\n{count} row{'s' if count > 1 else ''} in set" if count else "Empty set")
