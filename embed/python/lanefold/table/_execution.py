"""One binding or run of a query, with a job and Python functions of its own."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence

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

    def metrics(self) -> dict[str, float]:
        """Only for the thread that runs the query, as no other may read the job while the query writes to it."""
        return {**self._job.counters, **self._job.gauges}

    def bind(self, schema: _native.Schema, queries: Sequence[_native.Query]) -> _native.Operator:
        return self._catalog.run(_native.Operator, self._catalog.native, self._job, schema, queries)

    def _warn(self) -> None:
        warn_of_dropped_rows(self._job.counters)

    def collect(self, stream: _native.Stream) -> _native.Table:
        try:
            table = self._catalog.run(stream.collect)
        except KeyboardInterrupt:
            self._warn()
            raise
        self._warn()
        return table

    def batches(self, pull: Callable[[], _native.Batch | None]) -> Iterator[_native.Batch]:
        """Warns of dropped rows at the end, or when the reader stops early."""
        try:
            while (batch := self._catalog.run(pull)) is not None:
                yield batch
        except (GeneratorExit, KeyboardInterrupt):
            self._warn()
            raise
        self._warn()
