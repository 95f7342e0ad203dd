"""A source and the steps after it. Nothing runs until the plan is opened."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from lanefold import _native
from lanefold.common import Configuration
from lanefold.table._execution import Execution
from lanefold.table._functions import Functions, QueryCatalog, key_of
from lanefold.table._lowering import Lowering
from lanefold.table._settings import Settings
from lanefold.table.expression import Expression
from lanefold.table.udf import UserDefinedFunctionWrapper

#: The most rows between two looks for Ctrl-C. Where each row may give many, fewer, to bound the output in hand.
SLICE_ROWS = 1 << 20
#: The most by which a slice is made shorter. It stands for a step whose rows may each give any number.
ANY_FAN_OUT = 64

#: A plan of up to this many steps is checked by binding it whole. For longer ones that would take quadratic time.
_MOST_STEPS_BOUND_WHOLE = 3

_NO_COLUMNS = _native.ExpressionList([])


class Environment:
    """What the plans of one TableEnvironment share."""

    def __init__(self, streaming: bool, configuration: Configuration) -> None:
        self.streaming = streaming
        self.functions = Functions()
        self._configuration = configuration
        self._settings: Settings | None = None

    def settings(self) -> Settings:
        """The same object for as long as the configuration stays the same."""
        settings = self._settings
        if settings is None or not settings.are(self._configuration):
            settings = self._settings = Settings(self._configuration.to_dict(), self.streaming)
        return settings

    def execution(
        self, settings: Settings, called: Collection[UserDefinedFunctionWrapper], only_binds: bool = False
    ) -> Execution:
        # Python functions share one lock, and are written for one thread.
        return Execution(QueryCatalog(self.functions, called), settings.job(only_binds or bool(called)))


@dataclass(slots=True)
class Source:
    open: Callable[[], _native.Stream]
    schema: _native.Schema


@dataclass(slots=True)
class Grouping:
    """A group aggregate, whose emission is chosen when it runs."""

    keys: _native.ExpressionList
    calls: _native.ExpressionList
    has_keys: bool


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


@dataclass(slots=True)
class _Spare:
    """The operator that checked a plan. It has seen no row, so it can serve for one run."""

    settings: Settings
    execution: Execution
    operator: _native.Operator


class Plan:
    """It never changes, but for being bound when its schema is first asked for."""

    __slots__ = (
        "_before",
        "_schema",
        "_spares",
        "environment",
        "fan_out",
        "python_functions",
        "source",
        "steps",
        "watermarks",
    )

    def __init__(self, environment: Environment, source: Source, watermarks: Mapping[str, timedelta]) -> None:
        self.environment = environment
        self.source = source
        self.watermarks = watermarks
        """The delay of each column that has a watermark."""
        self.steps: tuple[Step, ...] = ()
        self.python_functions: frozenset[UserDefinedFunctionWrapper] = frozenset()
        self.fan_out = 1
        """The most rows that one of the source may give."""
        self._schema = source.schema
        self._before: tuple[Plan, Collection[UserDefinedFunctionWrapper]] | None = None
        """Until the last step is bound: the plan that it follows, and the Python functions that it calls."""
        self._spares: list[_Spare] = []
        """None or one. Of threads that pop it at once, only one gets it."""

    @property
    def schema(self) -> _native.Schema:
        return self.checked()._schema

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.schema.fields]

    def lowering(self) -> Lowering:
        return Lowering(self.environment.functions, self)

    def schema_after(self, step: Step, called: Collection[UserDefinedFunctionWrapper]) -> _native.Schema:
        settings = self.environment.settings()
        execution = self.environment.execution(settings, called, only_binds=True)
        return execution.bind(self.schema, [_query(step, settings)]).schema

    def _with_steps(self, steps: tuple[Step, ...], watermarks: Mapping[str, timedelta] | None = None) -> "Plan":
        plan = Plan(self.environment, self.source, self.watermarks if watermarks is None else watermarks)
        plan.steps, plan.python_functions, plan.fan_out = steps, self.python_functions, self.fan_out
        return plan

    def then(
        self,
        step: Step,
        lowering: Lowering | None = None,
        watermarks: Mapping[str, timedelta] | None = None,
        fan_out: int = 1,
    ) -> "Plan":
        """Leaves the step unbound, so that the steps that one method adds can be bound together."""
        called = () if lowering is None else lowering.python_functions
        plan = self._with_steps((*self.steps, step), watermarks)
        plan._before = self, called
        plan.fan_out = min(plan.fan_out * fan_out, ANY_FAN_OUT)
        if called:
            plan.python_functions = plan.python_functions.union(called)
        return plan

    def where(self, condition: Expression) -> "Plan":
        """The columns stay as they are, so only the condition needs binding."""
        lowering, schema = self.lowering(), self.schema
        lowered = lowering.lower(condition)
        schema.require_distinct_names()
        self.schema_after(_native.Query.select(_NO_COLUMNS, lowered), lowering.python_functions)
        plan = self.then(_native.Query.filter(schema, lowered), lowering)
        plan._schema, plan._before = schema, None
        return plan

    def with_last_ordering(self, ordering: Ordering) -> "Plan":
        plan = self._with_steps((*self.steps[:-1], ordering))
        plan._schema = self.schema
        return plan

    def _calls_only_built_ins(self) -> bool:
        """When they open makes no difference, whereas a user's function may then read a file, or the time."""
        return not self.python_functions and not self.environment.functions.has_plugins

    def checked(self) -> "Plan":
        """Binds what is not bound yet, so that a mistake shows on the line that makes it."""
        if self._before is None:
            return self
        before, called = self._before
        steps = self.steps
        if len(steps) <= _MOST_STEPS_BOUND_WHOLE and self._calls_only_built_ins() and Ordering not in map(type, steps):
            settings = self.environment.settings()
            execution = self.environment.execution(settings, ())
            operator = execution.bind(self.source.schema, [_query(step, settings) for step in steps])
            schema = operator.schema
            self._spares = [_Spare(settings, execution, operator)]
        else:
            schema = before.schema_after(steps[-1], called)
        schema.require_distinct_names()
        self._schema, self._before = schema, None
        return self

    def _take_spare(self, settings: Settings, final: bool, stream: _native.Stream) -> _Spare | None:
        # For the final rows of a changelog, `_runs` changes the queries.
        if final and (self.schema.updating or (settings.streaming and Grouping in map(type, self.steps))):
            return None
        try:
            spare = self._spares.pop()
        except IndexError:
            return None
        is_current = spare.settings is settings and self._calls_only_built_ins() and spare.operator.takes(stream)
        return spare if is_current else None

    def _runs(self, settings: Settings, final: bool) -> Iterator[list[_native.Query] | Ordering]:
        """Chains of queries, and between them the limits that need no sorting and so can stop the input early."""
        groupings = [i for i, step in enumerate(self.steps) if isinstance(step, Grouping)]
        # Only the last changelog can be skipped: a later aggregate may depend on the order of an earlier one's changes.
        last = groupings[-1] if final and groupings else None
        chain: list[_native.Query] = []
        updating = self.source.schema.updating
        for i, step in enumerate(self.steps):
            if isinstance(step, Ordering) and not step.keys and not updating:
                yield from filter(None, [chain, step])
                chain = []
                continue
            emission = settings.emission
            if isinstance(step, Grouping):
                if i == last and settings.streaming:
                    # With no keys, an empty stream gives no row, unlike an empty batch. An idle key will not last.
                    waits = step.has_keys and not settings.idle_ttl
                    emission = _native.Emission.AT_END if waits else _native.Emission.PER_BATCH
                updating = emission != _native.Emission.AT_END
            updating = updating and not isinstance(step, Ordering)
            chain.append(_query(step, settings, emission))
        if final and updating:
            chain.append(_query(Ordering(), settings))
        if chain:
            yield chain

    def open(self, final: bool) -> tuple[_native.Stream, Execution]:
        """With `final`, the stream has the rows that remain. Otherwise it has the changelog."""
        settings = self.environment.settings()
        changelog = not final and settings.emission == _native.Emission.PER_ROW and self.schema.updating
        rows = settings.mini_batch_size or SLICE_ROWS // (ANY_FAN_OUT if changelog else self.fan_out)
        stream = self.source.open().sliced(rows)
        if spare := self._take_spare(settings, final, stream):
            return stream.through(spare.operator), spare.execution
        execution = self.environment.execution(settings, self.python_functions)
        for run in self._runs(settings, final):
            stream = (
                stream.sliced(rows, run.offset, run.limit)
                if isinstance(run, Ordering)
                else stream.through(execution.bind(stream.schema, run))
            )
        return stream, execution

    def explain(self) -> str:
        settings = self.environment.settings()
        execution = self.environment.execution(settings, self.python_functions)
        schema, text = (
            self.source.schema,
            "source " + ", ".join(f"{name} {type_}" for name, type_ in self.source.schema.fields) + "\n",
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
