"""Tables, and the steps between `group_by` or `window` and the `select` that ends them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold._arrow import to_arrow_table
from lanefold.table._lowering import default_name, without_alias
from lanefold.table._pandas import to_frame
from lanefold.table._plan import ANY_FAN_OUT, Ordering, Plan
from lanefold.table._projection import Groups, project, select_over, spread_row
from lanefold.table._unsupported import ExplainsWhatItLacks, MissingAttributeError, lacking, unsupported
from lanefold.table.expression import Expression, as_expression
from lanefold.table.expressions import col
from lanefold.table.table_result import TableResult, schema_of
from lanefold.table.types import TableSchema
from lanefold.table.udf import UserDefinedFunctionWrapper, as_wrapper
from lanefold.table.window import GroupWindow, OverWindow

Function = Expression | UserDefinedFunctionWrapper

_ALWAYS = _native.identity_of(as_expression(True))


def _call_on(plan: Plan, function: Function) -> tuple[Expression, list[str]]:
    """The call and its aliases. A function that is given no arguments takes each whole row."""
    if not isinstance(function, Expression):
        function = replace(as_wrapper(function), row_fields=plan.names)(col("*"))
    return without_alias(function)


class Table:
    """A query on a source. It is immutable, and each execution reads the source anew."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan.checked()

    def __getattr__(self, name: str) -> Expression:
        if name == "_plan" or name not in self._plan.names:
            raise MissingAttributeError(f"the table has no column or method {name!r}. {lacking('Table', name)}")
        return col(name)

    def __deepcopy__(self, _memo: object) -> "Table":
        return self

    def select(self, *fields: Any) -> "Table":
        if self._plan.lowering().aggregates_in(map(as_expression, fields)):
            return self.group_by().select(*fields)
        return Table(project(self._plan, fields))

    def alias(self, field: str, *fields: str) -> "Table":
        names = [field, *fields]
        if len(names) > len(self._plan.names):
            raise _native.Error(f"{len(names)} names are given for {len(self._plan.names)} columns")
        return self.rename_columns(*map(Expression.alias, map(col, self._plan.names), names))

    def filter(self, predicate: Expression) -> "Table":
        return Table(self._plan.where(as_expression(predicate)))

    where = filter

    def add_columns(self, *fields: Expression) -> "Table":
        return Table(project(self._plan, [col("*"), *fields]))

    def add_or_replace_columns(self, *fields: Expression) -> "Table":
        columns = {name: col(name) for name in self._plan.names}
        for field in self._plan.lowering().expand(fields):
            columns[(without_alias(field)[1] or [default_name(field) or f"_c{len(columns)}"])[0]] = field
        return Table(project(self._plan, columns.values()))

    def _position(self, field: Expression) -> int:
        if field._operation != "column":
            raise _native.Error(f"{field!r} is not a column")
        return self._plan.schema.index_of(field._detail)

    def rename_columns(self, *fields: Expression) -> "Table":
        columns = [col(name) for name in self._plan.names]
        for field in fields:
            columns[self._position(without_alias(field)[0])] = field
        return Table(project(self._plan, columns))

    def drop_columns(self, *fields: Expression) -> "Table":
        dropped = {self._position(field) for field in fields}
        return Table(project(self._plan, [col(name) for i, name in enumerate(self._plan.names) if i not in dropped]))

    def group_by(self, *fields: Expression) -> "GroupedTable":
        return GroupedTable(Groups(self._plan, self._plan.lowering().expand(fields)))

    def distinct(self) -> "Table":
        return self.group_by(col("*")).select(col("*"))

    def window(self, window: GroupWindow) -> "GroupWindowedTable":
        return GroupWindowedTable(self._plan, window)

    def over_window(self, *over_windows: OverWindow) -> "OverWindowedTable":
        return OverWindowedTable(self._plan, over_windows)

    def _lateral(self, call: Expression, names: list[str], left: bool) -> Plan:
        lowering = self._plan.lowering()
        return self._plan.then(
            _native.Query.lateral(lowering.lower_named([(call, names)]), left), lowering, fan_out=ANY_FAN_OUT
        )

    def join_lateral(self, table_function_call: Function, join_predicate: Expression | None = None) -> "Table":
        joined = Table(self._lateral(*_call_on(self._plan, table_function_call), left=False))
        return joined if join_predicate is None else joined.where(join_predicate)

    def left_outer_join_lateral(
        self, table_function_call: Function, join_predicate: Expression | None = None
    ) -> "Table":
        if join_predicate is not None and _native.identity_of(as_expression(join_predicate)) != _ALWAYS:
            raise NotImplementedError("as in Flink, a left lateral join takes no predicate")
        return Table(self._lateral(*_call_on(self._plan, table_function_call), left=True))

    def map(self, func: Function) -> "Table":
        call, names = _call_on(self._plan, func)
        return Table(spread_row(project(self._plan, [call.alias("$row")]), "$row", names))

    def flat_map(self, func: Function) -> "Table":
        call, names = _call_on(self._plan, func)
        # The function's columns may have the names of the input's, so the arguments go by names of their own.
        arguments = self._plan.lowering().expand(call._operands)
        own = [f"$argument{i}" for i in range(len(arguments))]
        passed = [
            argument if argument._operation == "literal" else col(name)
            for argument, name in zip(arguments, own, strict=True)
        ]
        prepared = Table(project(self._plan, map(Expression.alias, arguments, own)))
        return Table(prepared._lateral(call._with_operands(tuple(passed)), names, left=False)).drop_columns(
            *map(col, own)
        )

    def aggregate(self, func: Function) -> "AggregatedTable":
        return self.group_by().aggregate(func)

    def flat_aggregate(self, func: Function) -> "FlatAggregateTable":
        return self.group_by().flat_aggregate(func)

    def order_by(self, *fields: Expression) -> "Table":
        """As in PyFlink, NULL is above every value."""
        lowering = self._plan.lowering()
        keys = [
            (lowering.lower(field._operands[0]), field._detail == "desc")
            if field._operation == "order"
            else (lowering.lower(field), False)
            for field in fields
        ]
        return Table(self._plan.then(Ordering(keys), lowering))

    def _limited(self, offset: int, limit: int | None) -> "Table":
        if offset < 0 or (limit is not None and limit < 0):
            raise _native.Error("an offset or a limit must not be negative")
        last = self._plan.steps[-1] if self._plan.steps else None
        if isinstance(last, Ordering) and last.limit is None:
            return Table(self._plan.with_last_ordering(replace(last, offset=last.offset + offset, limit=limit)))
        return Table(self._plan.then(Ordering((), offset, limit)))

    def offset(self, offset: int) -> "Table":
        return self._limited(offset, None)

    def fetch(self, fetch: int) -> "Table":
        return self._limited(0, fetch)

    def limit(self, fetch: int, offset: int = 0) -> "Table":
        return self._limited(offset, fetch)

    def get_schema(self) -> TableSchema:
        return schema_of(self._plan)

    get_resolved_schema = get_schema

    def print_schema(self) -> None:
        schema = self.get_schema()
        print(
            "(\n"
            + ",\n".join(f"  `{name}` {schema.get_field_data_type(name)}" for name in schema.get_field_names())
            + "\n)"
        )

    def explain(self) -> str:
        """Each step, and for each call the overload, backend and ISA that it is bound to."""
        return self._plan.explain()

    def execute(self) -> TableResult:
        return TableResult(self._plan)

    def to_arrow(self) -> pa.Table:
        """The rows that remain in the end."""
        stream, execution = self._plan.open(final=True)
        return to_arrow_table(execution.collect(stream))

    def to_pandas(self) -> Any:
        table = self.to_arrow()
        return to_frame(table.column_names, table.columns, table.num_rows)

    def to_arrow_changelog(self) -> pa.RecordBatchReader:
        """The changes, computed as they are read. The first column, "op", holds each row's kind."""
        stream, execution = self._plan.open(final=False)
        stream = stream.as_changelog()
        return pa.RecordBatchReader.from_batches(
            pa.schema(stream.schema), map(pa.record_batch, execution.batches(stream.next))
        )

    join = left_outer_join = right_outer_join = full_outer_join = unsupported("joins")
    union = union_all = minus = minus_all = intersect = intersect_all = unsupported("set operations")
    execute_insert = insert_into = unsupported("connectors")


class GroupedTable(ExplainsWhatItLacks):
    def __init__(self, groups: Groups) -> None:
        self._groups = groups

    def select(self, *fields: Any) -> Table:
        return Table(self._groups.select(fields))

    def aggregate(self, func: Function) -> "AggregatedTable":
        call, names = _call_on(self._groups.plan, func)
        return AggregatedTable(self._groups, spread_row(self._groups.aggregate([(call, ["$row"])]), "$row", names))

    def flat_aggregate(self, func: Function) -> "FlatAggregateTable":
        return FlatAggregateTable(self._groups, self._groups.aggregate([_call_on(self._groups.plan, func)]))


class AggregatedTable(ExplainsWhatItLacks):
    def __init__(self, groups: Groups, aggregated: Plan) -> None:
        self._groups, self._aggregated = groups, aggregated.checked()

    def select(self, *fields: Any) -> Table:
        return Table(self._groups.select_from(self._aggregated, map(as_expression, fields)))


class FlatAggregateTable(AggregatedTable):
    pass


class GroupWindowedTable(ExplainsWhatItLacks):
    def __init__(self, plan: Plan, window: GroupWindow) -> None:
        self._plan, self._window = plan, window

    def group_by(self, *fields: Expression) -> GroupedTable:
        keys = [field for field in fields if not (field._operation == "column" and field._detail == self._window.name)]
        if len(keys) == len(fields):
            raise _native.Error("group_by after window must include the window's alias")
        return GroupedTable(Groups(self._plan, keys, self._window))


class OverWindowedTable(ExplainsWhatItLacks):
    def __init__(self, plan: Plan, windows: Sequence[OverWindow]) -> None:
        self._plan, self._windows = plan, windows

    def select(self, *fields: Any) -> Table:
        return Table(select_over(self._plan, self._windows, fields))
