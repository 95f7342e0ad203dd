"""Functions written in Python."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from lanefold.table.expression import Expression
from lanefold.table.types import DataType

__all__ = [
    "AggregateFunction",
    "FunctionContext",
    "ScalarFunction",
    "TableAggregateFunction",
    "TableFunction",
    "udaf",
    "udf",
    "udtaf",
    "udtf",
]

Kind = Literal["scalar", "table", "aggregate", "table aggregate"]
Types = DataType | str | Sequence[DataType | str]


@dataclass(frozen=True)
class Counter:
    _add: Callable[[str, int], int]
    _name: str

    def inc(self, n: int = 1) -> None:
        self._add(self._name, n)

    def dec(self, n: int = 1) -> None:
        self.inc(-n)

    def get_count(self) -> int:
        return self._add(self._name, 0)


@dataclass(frozen=True)
class MetricGroup:
    _add: Callable[[str, int], int]
    _prefix: str

    def add_group(self, name: str, extra: str | None = None) -> "MetricGroup":
        return MetricGroup(self._add, ".".join(filter(None, (self._prefix, name, extra))))

    def counter(self, name: str) -> Counter:
        return Counter(self._add, f"{self._prefix}.{name}")


@dataclass(frozen=True)
class FunctionContext:
    _parameters: Mapping[str, str]
    _metrics: MetricGroup

    def get_job_parameter(self, key: str, default_value: str) -> str:
        return self._parameters.get(key, default_value)

    def get_metric_group(self) -> MetricGroup:
        return self._metrics


class UserDefinedFunction:
    def open(self, function_context: FunctionContext) -> None:
        """Called before the first row."""

    def close(self) -> None:
        """Called after the last row, if `open` was."""

    def is_deterministic(self) -> bool:
        return True


class ScalarFunction(UserDefinedFunction):
    """Define `eval(*args)`."""

    eval: Callable[..., Any]


class TableFunction(UserDefinedFunction):
    """Define `eval(*args)`, which yields or returns rows."""

    eval: Callable[..., Any]


class ImperativeAggregateFunction(UserDefinedFunction):
    """Define `create_accumulator()` and `accumulate(accumulator, *args)`.

    Input with retractions also needs `retract(accumulator, *args)`. Sliding and session windows need
    `merge(accumulator, accumulators)`. `get_result_type()` can stand in for a declared result type.
    """

    create_accumulator: Callable[..., Any]
    accumulate: Callable[..., Any]

    def __class_getitem__(cls, _types: Any) -> type:
        return cls


class AggregateFunction(ImperativeAggregateFunction):
    """Also define `get_value(accumulator)`."""

    get_value: Callable[..., Any]


class TableAggregateFunction(ImperativeAggregateFunction):
    """Also define `emit_value(accumulator)`, which yields rows."""

    emit_value: Callable[..., Iterable[Any]]


@dataclass(frozen=True, eq=False)
class UserDefinedFunctionWrapper:
    """A function with its types. Call it on expressions, or give it whole rows through `map` and its like."""

    kind: Kind
    function: Any
    result_types: Types
    input_types: Types | None
    deterministic: bool
    name: str
    func_type: str
    aliases: list[str] = field(default_factory=list)
    row_fields: list[str] | None = None
    """Set if the function takes one Row, or one DataFrame, with these fields."""

    def __call__(self, *args: Any) -> Expression:
        call = Expression("call", args, (self, {}))
        return call.alias(*self.aliases) if self.aliases else call

    def alias(self, *alias_names: str) -> Self:
        return replace(self, aliases=list(alias_names))

    def __repr__(self) -> str:
        return f"<{self.kind} function {self.name} at {id(self):#x}>"


_REQUIRED_METHODS = {
    "scalar": ["eval"],
    "table": ["eval"],
    "aggregate": ["create_accumulator", "accumulate", "get_value"],
    "table aggregate": ["create_accumulator", "accumulate", "emit_value"],
}


def _wrap(
    kind: Kind,
    f: Any,
    result: Types | None,
    inputs: Types | None,
    deterministic: bool | None,
    name: str | None,
    func_type: str,
) -> Any:
    if f is None:
        return lambda function: _wrap(kind, function, result, inputs, deterministic, name, func_type)
    if func_type not in (("general", "pandas", "arrow") if kind in ("scalar", "aggregate") else ("general",)):
        raise ValueError(f"func_type {func_type!r} is not one that a {kind} function can have")
    name = name or getattr(f, "__name__", type(f).__name__)
    if inspect.isclass(f):
        f = f()
    if isinstance(f, UserDefinedFunction):
        if missing := [method for method in _REQUIRED_METHODS[kind] if not hasattr(f, method)]:
            raise TypeError(f"{name} has no {missing[0]}, which a {kind} function needs")
        if deterministic is not None and deterministic != f.is_deterministic():
            raise ValueError(f"{name}.is_deterministic() contradicts deterministic={deterministic}")
        deterministic = f.is_deterministic()
    elif not callable(f) or (kind.endswith("aggregate") and func_type == "general"):
        raise TypeError(f"{name} cannot be a {kind} function: subclass the matching class of lanefold.table.udf")
    if result is None and hasattr(f, "get_result_type"):
        result = f.get_result_type()
    if result is None:
        raise TypeError(f"{name} needs a result type")
    return UserDefinedFunctionWrapper(kind, f, result, inputs, deterministic is not False, name, func_type)


def udf(
    f: Any = None,
    input_types: Types | None = None,
    result_type: Types | None = None,
    deterministic: bool | None = None,
    name: str | None = None,
    func_type: str = "general",
) -> Any:
    """A scalar function. With `func_type` "pandas" or "arrow" it takes and gives whole columns."""
    return _wrap("scalar", f, result_type, input_types, deterministic, name, func_type)


def udtf(
    f: Any = None,
    input_types: Types | None = None,
    result_types: Types | None = None,
    deterministic: bool | None = None,
    name: str | None = None,
) -> Any:
    """A table function."""
    return _wrap("table", f, result_types, input_types, deterministic, name, "general")


def udaf(
    f: Any = None,
    input_types: Types | None = None,
    result_type: Types | None = None,
    accumulator_type: Types | None = None,
    deterministic: bool | None = None,
    name: str | None = None,
    func_type: str = "general",
) -> Any:
    """An aggregate. With `func_type` "pandas" or "arrow" it takes a group's whole columns."""
    return _wrap("aggregate", f, result_type, input_types, deterministic, name, func_type)


def udtaf(
    f: Any = None,
    input_types: Types | None = None,
    result_type: Types | None = None,
    accumulator_type: Types | None = None,
    deterministic: bool | None = None,
    name: str | None = None,
    func_type: str = "general",
) -> Any:
    """A table aggregate."""
    return _wrap("table aggregate", f, result_type, input_types, deterministic, name, func_type)


def as_wrapper(function: Any) -> UserDefinedFunctionWrapper:
    """An aggregate that knows its own result type may be used without `udaf` or `udtaf`."""
    if isinstance(function, AggregateFunction | TableAggregateFunction):
        function = udaf(function) if isinstance(function, AggregateFunction) else udtaf(function)
    if not isinstance(function, UserDefinedFunctionWrapper):
        raise TypeError(f"{function!r} is not a function: wrap it with udf, udtf, udaf or udtaf")
    return function
