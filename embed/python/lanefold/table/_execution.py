"""One binding or run of a query, with a job and Python functions of its own."""

import inspect
import warnings
from collections.abc import Iterator, Mapping, Sequence

from lanefold import _native
from lanefold.table._functions import QueryCatalog

_DROPPED = {
    "late_rows": ("late row", "A longer watermark_delay would wait for such rows."),
    "dropped_retractions": ("retraction", "No row had come before to be retracted, or its state had expired."),
}


class DroppedRowsWarning(UserWarning):
    """A query left out late rows, or retractions that matched no row."""


def _level_of_caller() -> int:
    """The stack level, for a warning from the function that asks, of the nearest line outside lanefold."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("lanefold."):
        frame, level = frame.f_back, level + 1
    return level


def warn_of_dropped_rows(counters: Mapping[str, float]) -> None:
    for name, (what, advice) in _DROPPED.items():
        if count := counters.get(name):
            message = f"the query dropped {count:,} {what}{'s' if count > 1 else ''}. {advice}"
            warnings.warn(message, DroppedRowsWarning, stacklevel=_level_of_caller())


class Execution:
    def __init__(self, catalog: QueryCatalog, job: _native.Job) -> None:
        self._catalog, self._job = catalog, job
        self.metrics: dict[str, float] = {}
        """Copied between batches, as another thread must not read the job while the query writes to it."""

    def bind(self, schema: _native.Schema, queries: Sequence[_native.Query]) -> _native.Operator:
        with self._catalog.raising_python_failures():
            return _native.Operator(self._catalog.native, self._job, schema, queries)

    def _next(self, stream: _native.Stream) -> _native.Batch | None:
        try:
            with self._catalog.raising_python_failures():
                return stream.next()
        finally:
            self.metrics = {**self._job.counters, **self._job.gauges}

    def batches(self, stream: _native.Stream) -> Iterator[_native.Batch]:
        """Warns of dropped rows at the end, or when the reader stops early."""
        try:
            while (batch := self._next(stream)) is not None:
                yield batch
        except (GeneratorExit, KeyboardInterrupt):
            warn_of_dropped_rows(self.metrics)
            raise
        warn_of_dropped_rows(self.metrics)
