"""Plans for `select`: plain, grouped and over OVER windows."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from lanefold import _native
from lanefold.table._lowering import Named, default_name, replace_parts, without_alias
from lanefold.table._plan import Expiring, Grouping, Plan
from lanefold.table.expression import Expression
from lanefold.table.expressions import col
from lanefold.table.types import DataType
from lanefold.table.window import GroupWindow, OverWindow


def project(plan: Plan, expressions: Iterable[Any]) -> Plan:
    lowering = plan.lowering()
    columns, watermarks = [], {}
    for position, field in enumerate(lowering.expand(expressions)):
        expression, names = without_alias(field)
        names = names or [default_name(expression) or f"_c{position}"]
        columns.append((expression, names))
        if expression._operation == "column" and expression._detail in plan.watermarks:
            watermarks[names[0]] = plan.watermarks[expression._detail]
    return plan.then(_native.Query.select(lowering.lower_named(columns), None), lowering, watermarks)


def _ticks(length: timedelta, type_: _native.Type) -> int:
    """In the unit of a time column. A BIGINT counts milliseconds."""
    scaled = length // timedelta(microseconds=1) * 10 ** (type_.precision if type_.name == "TIMESTAMP" else 3)
    if scaled % 10**6:
        raise _native.Error(f"{length} is not a whole number of the steps of a {type_}")
    return int(scaled // 10**6)


def _event_time(plan: Plan, time: Expression | None) -> tuple[_native.EventTime, _native.Type]:
    if time is None or time._operation != "column":
        raise _native.Error("a window's time must be a column")
    name, type_ = plan.schema.fields[plan.schema.index_of(time._detail)]
    # In batch mode all input is at hand, so no row is late.
    delay = plan.watermarks.get(name) if plan.environment.streaming else None
    return _native.EventTime(name, None if delay is None else _ticks(delay, type_)), type_


def _length(length: Expression | None, type_: _native.Type | None) -> int:
    if length is None:
        return 0
    if length._operation != ("rows" if type_ is None else "duration") or length._detail is None:
        raise _native.Error(
            "a window's lengths must all be durations, such as lit(5).seconds, or all be row_interval(n)"
        )
    return int(length._detail) if type_ is None else _ticks(length._detail, type_)


def _is_same_column(a: Expression, b: Expression) -> bool:
    return a._operation == "column" == b._operation and bool(a._detail == b._detail)


class Groups:
    """A table with its keys, and perhaps a window."""

    __slots__ = ("keys", "plan", "window")

    def __init__(self, plan: Plan, keys: Sequence[Expression], window: GroupWindow | None = None) -> None:
        self.plan, self.window = plan, window
        self.keys: list[Named] = []
        for key in keys:
            bare, names = without_alias(key)
            self.keys.append((bare, names[:1] or [default_name(bare) or f"$key{len(self.keys)}"]))

    def aggregate(self, calls: list[Named]) -> Plan:
        """Gives the keys, the window's bounds and the calls' columns, under the names given, if any."""
        lowering = self.plan.lowering()
        keys, lowered = lowering.lower_named(self.keys), lowering.lower_named(calls)
        if self.window is None:
            return self.plan.then(Grouping(keys, lowered, bool(self.keys)), lowering, {})
        counts_rows = self.window.size is not None and self.window.size._operation == "rows"
        time, type_ = (None, None) if counts_rows else _event_time(self.plan, self.window.time)
        size, slide, gap = (_length(length, type_) for length in (self.window.size, self.window.slide, self.window.gap))
        gives_time = not counts_rows and all("window_time" not in names for _, names in (*self.keys, *calls))
        query = partial(_native.Query.window, keys, lowered, time, size, slide, gap, gives_time)
        fan_out = size // slide if size > slide > 0 and not counts_rows else 1
        return self.plan.then(Expiring(query) if counts_rows else query(0), lowering, {}, fan_out)

    def bound(self, part: Expression) -> Expression | None:
        """What `col("w").start` and its like stand for."""
        if part._operation != "bound" or self.window is None or part._operands[0]._detail != self.window.name:
            return None
        if part._detail != "rowtime":
            return col(f"window_{part._detail}")
        if any("window_time" in names for _, names in self.keys):
            raise _native.Error("a window's rowtime cannot stand beside a key named window_time")
        return col("window_time")

    def select_from(self, aggregated: Plan, expressions: Iterable[Expression], calls: Sequence[Named] = ()) -> Plan:
        names = {_native.identity_of(part): name for part, (name,) in (*self.keys, *calls)}

        def stand_in(part: Expression) -> Expression | None:
            name = names.get(_native.identity_of(part))
            return self.bound(part) if name is None else col(name)

        return project(aggregated, [replace_parts(expression, stand_in) for expression in expressions])

    def _as_own_columns(self, fields: list[Expression], calls: list[Expression]) -> list[Named] | None:
        """The calls with their names, if the fields are just what the aggregate gives: the keys, then the calls."""
        if self.window is not None or len(fields) != len(self.keys) + len(calls):
            return None
        remaining = iter(fields)
        for (key, names), field in zip(self.keys, remaining, strict=False):
            if not _is_same_column(key, field) or names[0] != field._detail:
                return None
        named: list[Named] = []
        for call, field in zip(calls, remaining, strict=False):
            if field is call:
                named.append((call, [f"EXPR${len(named)}"]))
            elif field._operation == "alias" and field._operands[0] is call:
                named.append((call, field._detail))
            else:
                return None
        return named

    def select(self, expressions: Iterable[Any]) -> Plan:
        lowering = self.plan.lowering()
        fields = lowering.expand(expressions)
        calls = lowering.aggregates_in(fields)
        if (own_columns := self._as_own_columns(fields, calls)) is not None:
            return self.aggregate(own_columns)
        named = [(call, [f"EXPR${i}"]) for i, call in enumerate(calls)]
        return self.select_from(self.aggregate(named), fields, named)


def select_over(plan: Plan, windows: Sequence[OverWindow], expressions: Iterable[Any]) -> Plan:
    calls: dict[str | None, list[tuple[Expression, str]]] = {window.name: [] for window in windows}

    def stand_in(part: Expression) -> Expression | None:
        if part._operation != "over":
            return None
        if part._detail not in calls:
            raise _native.Error(f"there is no OVER window named {part._detail!r}")
        name = f"$over{sum(map(len, calls.values()))}"
        calls[part._detail].append((part._operands[0], name))
        return col(name)

    outer = []
    for position, field in enumerate(plan.lowering().expand(expressions)):
        named = field if without_alias(field)[1] or default_name(field) else field.alias(f"_c{position}")
        outer.append(replace_parts(named, stand_in))
    for window in windows:
        lowering = plan.lowering()
        time, type_ = _event_time(plan, window.time)
        rows = window.reach._operation == "rows"
        preceding = None if window.reach._detail is None else _length(window.reach, None if rows else type_)
        lowered = lowering.lower_named([(call, [name]) for call, name in calls[window.name]])
        keys = lowering.lower_named([(key, []) for key in window.keys])
        query = partial(_native.Query.over, keys, lowered, time, rows, preceding)
        # As in Flink, a frame of bounded time is left to the watermark.
        plan = plan.then(Expiring(query) if rows or preceding is None else query(0), lowering)
    return project(plan, outer)


def spread_row(plan: Plan, column: str, names: Sequence[str]) -> Plan:
    """Replaces a column by its fields, or by itself as the one field f0 if it is not a ROW."""
    type_ = plan.schema.fields[plan.schema.index_of(column)][1]
    own = DataType(type_).field_names() if type_.name == "ROW" else ["f0"]
    if names and len(names) != len(own):
        raise _native.Error(f"the function gives {len(own)} columns, but has {len(names)} names")
    fields = [col(column).get(name) for name in own] if type_.name == "ROW" else [col(column)]
    return project(
        plan, [*(col(name) for name in plan.names if name != column), *map(Expression.alias, fields, names or own)]
    )
