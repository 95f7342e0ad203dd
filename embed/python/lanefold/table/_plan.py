"""A source and the steps after it. Nothing runs until the plan is opened."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from lanefold import _native
from lanefold.common import Configuration
from lanefold.table._execution import Execution
from lanefold.table._functions import Functions, QueryCatalog, key_of
from lanefold.table._lowering import Lowering
from lanefold.table._settings import Settings
from lanefold.table.udf import UserDefinedFunctionWrapper

#: The most rows between two looks for Ctrl-C. Where each row may give many, fewer, to bound the output in hand.
SLICE_ROWS = 1 << 20
MULTIPLYING_SLICE_ROWS = 1 << 14


@dataclass(frozen=True)
class Environment:
    """What the plans of one TableEnvironment share."""

    streaming: bool
    configuration: Configuration
    functions: Functions = field(default_factory=Functions)

    def settings(self) -> Settings:
        return Settings(self.configuration.to_dict(), self.streaming)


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


@dataclass(frozen=True)
class Expiring:
    """A query whose keys no watermark frees. It is made when it runs, for the idle TTL of that time."""

    query: Callable[[int], _native.Query]


Step = _native.Query | Grouping | Ordering | Expiring


def _query(step: Step, settings: Settings, emission: _native.Emission | None = None) -> _native.Query:
    if isinstance(step, Grouping):
        return _native.Query.aggregate(step.keys, step.calls, emission or settings.emission, settings.idle_ttl)
    if isinstance(step, Expiring):
        return step.query(settings.idle_ttl)
    return _native.Query.sort(step.keys, step.offset, step.limit) if isinstance(step, Ordering) else step


@dataclass(frozen=True)
class Plan:
    environment: Environment
    source: Callable[[], _native.Stream]
    source_schema: _native.Schema
    schema: _native.Schema
    watermarks: Mapping[str, timedelta] = field(default_factory=dict)
    """The delay of each column that has a watermark."""
    steps: tuple[Step, ...] = ()
    python_functions: frozenset[UserDefinedFunctionWrapper] = frozenset()
    multiplies: bool = False
    source_of: Callable[[set[str]], _native.Stream] | None = None
    """The source with only some columns, which spares validating the others."""

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.schema.fields]

    def lowering(self) -> Lowering:
        return Lowering(self.environment.functions, self.schema, self._schema_after)

    def _schema_after(self, step: Step, called: Iterable[UserDefinedFunctionWrapper]) -> _native.Schema:
        settings = self.environment.settings()
        execution = Execution(QueryCatalog(self.environment.functions, called), settings.job(one_thread=True))
        return execution.bind(self.schema, [_query(step, settings)]).schema

    def then(
        self, step: Step, lowering: Lowering | None = None, watermarks: Mapping[str, timedelta] | None = None
    ) -> "Plan":
        """Binds the step at once, so that a mistake shows on the line that makes it."""
        called = set() if lowering is None else lowering.python_functions
        schema = self._schema_after(step, called)
        names = [name for name, _ in schema.fields]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise _native.Error(f"more than one column is named {repeated[0]!r}")
        return replace(
            self,
            schema=schema,
            steps=(*self.steps, step),
            python_functions=self.python_functions | called,
            watermarks=self.watermarks if watermarks is None else watermarks,
        )

    def _runs(self, settings: Settings, final: bool) -> Iterator[list[_native.Query] | Ordering]:
        """Chains of queries, and between them the limits that need no sorting and so can stop the input early."""
        groupings = [i for i, step in enumerate(self.steps) if isinstance(step, Grouping)]
        # Only the last changelog can be skipped: a later aggregate may depend on the order of an earlier one's changes.
        last = groupings[-1] if final and groupings else None
        chain: list[_native.Query] = []
        updating = self.source_schema.updating
        for i, step in enumerate(self.steps):
            if isinstance(step, Ordering) and not step.keys and not updating:
                yield from filter(None, [chain, step])
                chain = []
                continue
            emission = settings.emission
            if isinstance(step, Grouping):
                if i == last and settings.streaming:
                    # With no keys, an empty stream gives no row, unlike an empty batch. An idle key will not last.
                    waits = step.keys and not settings.idle_ttl
                    emission = _native.Emission.AT_END if waits else _native.Emission.PER_BATCH
                updating = emission != _native.Emission.AT_END
            updating = updating and not isinstance(step, Ordering)
            chain.append(_query(step, settings, emission))
        if final and updating:
            chain.append(_query(Ordering(), settings))
        if chain:
            yield chain

    def _execution(self, settings: Settings) -> Execution:
        # Python functions share one lock, and are written for one thread.
        job = settings.job(one_thread=bool(self.python_functions))
        return Execution(QueryCatalog(self.environment.functions, self.python_functions), job)

    def _open_source(self) -> _native.Stream:
        first = self.steps[0] if self.steps else None
        if self.source_of is None or not isinstance(first, Grouping):
            return self.source()
        columns = {name for expression in (*first.keys, *first.calls) for name in expression.columns()}
        return self.source_of(columns) if columns else self.source()

    def open(self, final: bool) -> tuple[_native.Stream, Execution]:
        """With `final`, the stream has the rows that remain. Otherwise it has the changelog."""
        settings = self.environment.settings()
        changelog = settings.emission == _native.Emission.PER_ROW and not final and self.schema.updating
        rows = settings.mini_batch_size or (MULTIPLYING_SLICE_ROWS if self.multiplies or changelog else SLICE_ROWS)
        execution = self._execution(settings)
        stream = self._open_source().sliced(rows)
        for run in self._runs(settings, final):
            stream = (
                stream.sliced(rows, run.offset, run.limit)
                if isinstance(run, Ordering)
                else stream.through(execution.bind(stream.schema, run))
            )
        return stream, execution

    def explain(self) -> str:
        settings = self.environment.settings()
        execution = self._execution(settings)
        schema, text = (
            self.source_schema,
            "source " + ", ".join(f"{name} {type_}" for name, type_ in self.source_schema.fields) + "\n",
        )
        for run in self._runs(settings, final=False):
            if isinstance(run, Ordering):
                text += f"offset {run.offset}, limit {run.limit}\n"
            else:
                operator = execution.bind(schema, run)
                schema, text = operator.schema, text + operator.explain()
        for function in self.python_functions:
            text = text.replace(key_of(function), function.name)
        return text
