"""A source and the steps after it. Nothing runs until the plan is opened."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TYPE_CHECKING

from lanefold import _native
from lanefold.table._lowering import Lowering

if TYPE_CHECKING:
    from lanefold.table.table_environment import TableEnvironment

#: The most rows between two looks for Ctrl-C. Where each row may give many, fewer, to bound the output in hand.
SLICE_ROWS = 1 << 20
MULTIPLYING_SLICE_ROWS = 1 << 14


@dataclass(frozen=True)
class Grouping:
    """A group aggregate, whose emission is chosen when it runs."""

    keys: Sequence[_native.Expression]
    calls: Sequence[_native.Expression]


@dataclass(frozen=True)
class Ordering:
    keys: Sequence[tuple[_native.Expression, bool]] = ()
    offset: int = 0
    limit: int | None = None


Step = _native.Query | Grouping | Ordering


@dataclass(frozen=True)
class Plan:
    environment: "TableEnvironment"
    source: Callable[[], _native.Stream]
    source_schema: _native.Schema
    schema: _native.Schema
    watermarks: Mapping[str, timedelta] = field(default_factory=dict)
    """The delay of each column that has a watermark."""
    steps: tuple[Step, ...] = ()
    calls_python: bool = False
    multiplies: bool = False
    source_of: Callable[[set[str]], _native.Stream] | None = None
    """The source with only some columns, which spares validating the others."""

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.schema.fields]

    def lowering(self) -> Lowering:
        return Lowering(self.environment._functions, self.schema, self._type_of)

    def _type_of(self, expression: _native.Expression) -> _native.Type:
        return self._bind(
            self.schema, [_native.Query.select([expression], None)], self.environment._job(1)
        ).schema.fields[0][1]

    def _bind(self, schema: _native.Schema, queries: Sequence[_native.Query], job: _native.Job) -> _native.Operator:
        functions = self.environment._functions
        with functions.raising_python_failures():
            return _native.Operator(functions.catalog, job, schema, queries)

    def _query(self, step: Step, emission: _native.Emission | None = None) -> _native.Query:
        if isinstance(step, Grouping):
            return _native.Query.aggregate(step.keys, step.calls, emission or self.environment._emission())
        return _native.Query.sort(step.keys, step.offset, step.limit) if isinstance(step, Ordering) else step

    def then(
        self, step: Step, lowering: Lowering | None = None, watermarks: Mapping[str, timedelta] | None = None
    ) -> "Plan":
        """Binds the step at once, so that a mistake shows on the line that makes it."""
        schema = self._bind(self.schema, [self._query(step)], self.environment._job(1)).schema
        names = [name for name, _ in schema.fields]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise _native.Error(f"more than one column is named {repeated[0]!r}")
        calls_python = self.calls_python or (lowering is not None and lowering.calls_python)
        return replace(
            self,
            schema=schema,
            steps=(*self.steps, step),
            calls_python=calls_python,
            watermarks=self.watermarks if watermarks is None else watermarks,
        )

    def _runs(self, final: bool) -> Iterator[list[_native.Query] | Ordering]:
        """Chains of queries, and between them the limits that need no sorting and so can stop the input early."""
        groupings = [i for i, step in enumerate(self.steps) if isinstance(step, Grouping)]
        # Only the last changelog can be skipped: a later aggregate may depend on the order of an earlier one's changes.
        # With no keys, an empty stream gives no row, unlike an empty batch.
        last = groupings[-1] if final and groupings else None
        chain: list[_native.Query] = []
        updating = self.source_schema.updating
        for i, step in enumerate(self.steps):
            if isinstance(step, Ordering) and not step.keys and not updating:
                yield from filter(None, [chain, step])
                chain = []
                continue
            if isinstance(step, Grouping):
                at_end = (i == last and bool(step.keys)) or self.environment._emission() == _native.Emission.AT_END
                chain.append(
                    self._query(
                        step, _native.Emission.AT_END if at_end else _native.Emission.PER_BATCH if i == last else None
                    )
                )
                updating = not at_end
            else:
                chain.append(self._query(step))
                updating = updating and not isinstance(step, Ordering)
        if final and updating:
            chain.append(self._query(Ordering()))
        if chain:
            yield chain

    def _job(self) -> _native.Job:
        # Python functions share one lock, and are written for one thread.
        return self.environment._job(1 if self.calls_python else None)

    def _open_source(self) -> _native.Stream:
        first = self.steps[0] if self.steps else None
        if self.source_of is None or not isinstance(first, Grouping):
            return self.source()
        columns = {name for expression in (*first.keys, *first.calls) for name in expression.columns()}
        return self.source_of(columns) if columns else self.source()

    def open(self, final: bool) -> tuple[_native.Stream, _native.Job]:
        """With `final`, the stream has the rows that remain. Otherwise it has the changelog."""
        changelog = self.environment._emission() == _native.Emission.PER_ROW and not final and self.schema.updating
        rows = self.environment._mini_batch_size() or (
            MULTIPLYING_SLICE_ROWS if self.multiplies or changelog else SLICE_ROWS
        )
        job = self._job()
        stream = self._open_source().sliced(rows)
        for run in self._runs(final):
            stream = (
                stream.sliced(rows, run.offset, run.limit)
                if isinstance(run, Ordering)
                else stream.through(self._bind(stream.schema, run, job))
            )
        return stream, job

    def explain(self) -> str:
        schema, text = (
            self.source_schema,
            "source " + ", ".join(f"{name} {type_}" for name, type_ in self.source_schema.fields) + "\n",
        )
        for run in self._runs(final=False):
            if isinstance(run, Ordering):
                text += f"offset {run.offset}, limit {run.limit}\n"
            else:
                operator = self._bind(schema, run, self._job())
                schema, text = operator.schema, text + operator.explain()
        return text

    def batches(self, stream: _native.Stream) -> Iterator[_native.Batch]:
        while True:
            with self.environment._functions.raising_python_failures():
                batch = stream.next()
            if batch is None:
                return
            yield batch
