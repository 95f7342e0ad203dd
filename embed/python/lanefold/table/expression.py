"""Expressions as a program writes them. `_lowering` turns them into native ones."""

import math
from datetime import timedelta
from enum import Enum
from typing import Any

from lanefold.table._unsupported import OWN_FUNCTION, refuse_attribute, refusing_imports
from lanefold.table.types import DataType, native_type

TimeIntervalUnit = Enum("TimeIntervalUnit", "YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND")
TimePointUnit = Enum("TimePointUnit", "YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND")

__getattr__ = refusing_imports(
    __name__,
    "JsonExistsOnError JsonOnNull JsonQueryOnEmptyOrError JsonQueryWrapper JsonType JsonValueOnEmptyOrError",
    "Use json_value, which gives NULL where it finds nothing, and if_null.",
)


class _Function:
    """A property that calls a built-in on the expression, such as `col("a").sum`."""

    def __init__(self, name: str, operation: str = "builtin") -> None:
        self._name, self._operation = name, operation

    def __get__(self, owner: "Expression", _class: type) -> "Expression":
        return Expression(self._operation, (owner,), self._name)


class _Duration:
    """A property that makes a number a length of time, such as `lit(10).minutes`."""

    def __init__(self, unit: str) -> None:
        self._unit = unit

    def __get__(self, owner: "Expression", _class: type) -> "Expression":
        if owner._operation != "literal" or self._unit in ("month", "quarter", "year"):
            return Expression("interval", (owner,), self._unit)
        return Expression("duration", (), timedelta(**{f"{self._unit}s": owner._detail[0]}))


def _moved(time: Any, length: Any, sign: int) -> "Expression | None":
    """The time moved by the length, if that is a length of time."""
    if type(length) is Expression and length._operation in ("interval", "duration"):
        if length._operation == "interval":
            [count] = length._operands
            return builtin("timestamp_add", length._detail, count if sign > 0 else 0 - count, time)
        length = length._detail
    if not isinstance(length, timedelta):
        return None
    nanoseconds = length // timedelta(microseconds=1) * 1000 + getattr(length, "nanoseconds", 0)
    # The largest unit serves the most types.
    units = {"day": 86_400 * 10**9, "second": 10**9, "millisecond": 10**6, "microsecond": 1000, "nanosecond": 1}
    unit = next(unit for unit, size in units.items() if nanoseconds % size == 0)
    return builtin("timestamp_add", unit, sign * nanoseconds // units[unit], time)


def unit_name(unit: Enum | str) -> str:
    return unit.name.lower() if isinstance(unit, Enum) else unit


def given(*arguments: Any) -> list[Any]:
    """Without the optional ones that were left out."""
    return [argument for argument in arguments if argument is not None]


def as_expression(value: Any) -> "Expression":
    return value if isinstance(value, Expression) else Expression("literal", (), (value, None))


def builtin(name: str, *arguments: Any) -> "Expression":
    return Expression("builtin", arguments, name)


class Expression:
    __slots__ = ("_detail", "_operands", "_operation")

    def __init__(self, operation: str, operands: tuple[Any, ...] = (), detail: Any = None) -> None:
        for operand in operands:
            if type(operand) is not Expression:
                operands = tuple(map(as_expression, operands))
                break
        self._operation = operation
        self._operands: tuple[Expression, ...] = operands
        self._detail = detail

    def _with_operands(self, operands: tuple["Expression", ...]) -> "Expression":
        return Expression(self._operation, operands, self._detail)

    def __repr__(self) -> str:
        if self._operation in ("column", "literal"):
            return str(self._detail) if self._operation == "column" else repr(self._detail[0])
        name = self._detail if self._operation == "builtin" else self._operation
        return f"{name}({', '.join(map(repr, self._operands))})"

    def __getattr__(self, name: str) -> Any:
        refuse_attribute("Expression", name, OWN_FUNCTION)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value: use &, | and ~ instead of and, or and not")

    __hash__ = None  # type: ignore[assignment]

    def __add__(self, other: Any) -> "Expression":
        moved = _moved(self, other, 1)
        if moved is None:
            moved = _moved(other, self, 1)
        return Expression("add", (self, other)) if moved is None else moved

    def __radd__(self, other: Any) -> "Expression":
        return self + other if isinstance(other, timedelta) else as_expression(other) + self

    def __sub__(self, other: Any) -> "Expression":
        moved = _moved(self, other, -1)
        return builtin("minus", self, other) if moved is None else moved

    def __rsub__(self, other: Any) -> "Expression":
        return as_expression(other) - self

    def __mul__(self, other: Any) -> "Expression":
        return builtin("times", self, other)

    def __rmul__(self, other: Any) -> "Expression":
        return builtin("times", other, self)

    def __truediv__(self, other: Any) -> "Expression":
        return builtin("divide", self, other)

    def __rtruediv__(self, other: Any) -> "Expression":
        return builtin("divide", other, self)

    def __mod__(self, other: Any) -> "Expression":
        return builtin("mod", self, other)

    def __rmod__(self, other: Any) -> "Expression":
        return builtin("mod", other, self)

    def __pow__(self, other: Any) -> "Expression":
        return builtin("power", self, other)

    def __rpow__(self, other: Any) -> "Expression":
        return builtin("power", other, self)

    def __neg__(self) -> "Expression":
        return builtin("negate", self)

    def __abs__(self) -> "Expression":
        return builtin("abs", self)

    def __eq__(self, other: object) -> "Expression":  # type: ignore[override]
        return builtin("equals", self, other)

    def __ne__(self, other: object) -> "Expression":  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Any) -> "Expression":
        return builtin("less_than", self, other)

    def __gt__(self, other: Any) -> "Expression":
        return builtin("less_than", other, self)

    def __le__(self, other: Any) -> "Expression":
        return ~builtin("less_than", other, self)

    def __ge__(self, other: Any) -> "Expression":
        return ~builtin("less_than", self, other)

    def __and__(self, other: Any) -> "Expression":
        return Expression("and", (self, other))

    def __or__(self, other: Any) -> "Expression":
        return Expression("or", (self, other))

    def __invert__(self) -> "Expression":
        return Expression("not", (self,))

    __rand__ = __and__
    __ror__ = __or__

    abs, sqrt, exp, ln = _Function("abs"), _Function("sqrt"), _Function("exp"), _Function("ln")
    sin, cos, tan = _Function("sin"), _Function("cos"), _Function("tan")
    asin, acos, atan = _Function("asin"), _Function("acos"), _Function("atan")
    log2, log10, tanh, sign = _Function("log2"), _Function("log10"), _Function("tanh"), _Function("sign")
    cardinality, array_agg = _Function("cardinality"), _Function("array_agg")
    upper_case, lower_case, char_length = _Function("upper"), _Function("lower"), _Function("char_length")

    count, sum, avg, min, max = (
        _Function("count"),
        _Function("sum"),
        _Function("avg"),
        _Function("min"),
        _Function("max"),
    )
    first_value, last_value = _Function("first_value"), _Function("last_value")
    var_pop, var_samp = _Function("var_pop"), _Function("var_samp")
    stddev_pop, stddev_samp = _Function("stddev_pop"), _Function("stddev_samp")

    is_null, flatten, distinct = _Function("", "is_null"), _Function("", "flatten"), _Function("", "distinct")
    asc, desc = _Function("asc", "order"), _Function("desc", "order")
    start, end, rowtime = _Function("start", "bound"), _Function("end", "bound"), _Function("rowtime", "bound")

    milli = millis = _Duration("millisecond")
    second = seconds = _Duration("second")
    minute = minutes = _Duration("minute")
    hour = hours = _Duration("hour")
    day = days = _Duration("day")
    week = weeks = _Duration("week")
    month = months = _Duration("month")
    quarter = quarters = _Duration("quarter")
    year = years = _Duration("year")

    @property
    def is_not_null(self) -> "Expression":
        return ~self.is_null

    @property
    def is_true(self) -> "Expression":
        return self.if_null(False)

    @property
    def is_false(self) -> "Expression":
        return (~self).is_true

    @property
    def is_not_true(self) -> "Expression":
        return ~self.is_true

    @property
    def is_not_false(self) -> "Expression":
        return ~self.is_false

    @property
    def sum0(self) -> "Expression":
        return self.sum.if_null(0)

    @property
    def is_nan(self) -> "Expression":
        return self == math.nan  # noqa: PLW0177 - in SQL, NaN equals itself

    @property
    def degrees(self) -> "Expression":
        return self * (180 / math.pi)

    @property
    def radians(self) -> "Expression":
        return self * (math.pi / 180)

    @property
    def to_timestamp(self) -> "Expression":
        return self.cast("TIMESTAMP(3)")

    @property
    def to_date(self) -> "Expression":
        return self.cast("DATE")

    def alias(self, name: str, *extra_names: str) -> "Expression":
        return Expression("alias", (self,), [name, *extra_names])

    def cast(self, data_type: DataType | str) -> "Expression":
        return Expression("cast", (self,), data_type)

    def get(self, name_or_index: str | int) -> "Expression":
        return Expression("field", (self,), name_or_index)

    def over(self, alias: "Expression") -> "Expression":
        return Expression("over", (self,), alias._detail)

    def then(self, if_true: Any, if_false: Any) -> "Expression":
        return Expression("case", (self, if_true, if_false))

    def if_null(self, null_replacement: Any) -> "Expression":
        return Expression("coalesce", (self, null_replacement))

    def between(self, lower_bound: Any, upper_bound: Any) -> "Expression":
        return Expression("and", (self >= lower_bound, self <= upper_bound))

    def not_between(self, lower_bound: Any, upper_bound: Any) -> "Expression":
        return ~self.between(lower_bound, upper_bound)

    def in_(self, first_element: Any, *remaining_elements: Any) -> "Expression":
        return Expression("or", tuple(self == element for element in (first_element, *remaining_elements)))

    def round(self, places: Any) -> "Expression":
        return builtin("round", self, places)

    def floor(self, time_interval_unit: Enum | str | None = None) -> "Expression":
        return builtin("floor", self, *map(unit_name, given(time_interval_unit)))

    def ceil(self, time_interval_unit: Enum | str | None = None) -> "Expression":
        return builtin("ceil", self, *map(unit_name, given(time_interval_unit)))

    def extract(self, time_interval_unit: Enum | str) -> "Expression":
        return builtin("extract", unit_name(time_interval_unit), self)

    def log(self, base: Any = None) -> "Expression":
        return self.ln if base is None else self.ln / builtin("ln", base)

    def try_cast(self, data_type: DataType | str) -> "Expression":
        return builtin("try_cast", self, str(native_type(data_type)))

    def at(self, index: Any) -> "Expression":
        return builtin("at", self, index)

    def percentile(self, percentage: Any) -> "Expression":
        return builtin("percentile", self, percentage)

    def list_agg(self, separator: Any = None) -> "Expression":
        return builtin("listagg", self, *given(separator))

    def concat(self, other: Any) -> "Expression":
        return builtin("concat", self, other)

    def substring(self, begin_index: Any, length: Any = None) -> "Expression":
        return builtin("substring", self, begin_index, *given(length))

    substr = substring

    def like(self, pattern: Any, escape: Any = None) -> "Expression":
        return builtin("like", self, pattern, *given(escape))

    def regexp(self, regex: Any) -> "Expression":
        return builtin("regexp", self, regex)

    def regexp_extract(self, regex: Any, extract_index: Any = None) -> "Expression":
        return builtin("regexp_extract", self, regex, *given(extract_index))

    def regexp_replace(self, regex: Any, replacement: Any) -> "Expression":
        return builtin("regexp_replace", self, regex, replacement)

    def trim(self, character: Any = None) -> "Expression":
        return builtin("trim", self, *given(character))

    def trim_leading(self, character: Any = None) -> "Expression":
        return builtin("ltrim", self, *given(character))

    def trim_trailing(self, character: Any = None) -> "Expression":
        return builtin("rtrim", self, *given(character))

    def btrim(self, trim_str: Any = None) -> "Expression":
        return builtin("trim", self, *given(trim_str))

    def ltrim(self, trim_str: Any = None) -> "Expression":
        return builtin("ltrim", self, *given(trim_str))

    def rtrim(self, trim_str: Any = None) -> "Expression":
        return builtin("rtrim", self, *given(trim_str))

    def replace(self, search: Any, replacement: Any) -> "Expression":
        return builtin("replace", self, search, replacement)

    def position(self, haystack: Any) -> "Expression":
        return builtin("position", self, haystack)

    def instr(self, s: Any) -> "Expression":
        return builtin("position", s, self)

    def starts_with(self, start_expr: Any) -> "Expression":
        return builtin("starts_with", self, start_expr)

    def ends_with(self, end_expr: Any) -> "Expression":
        return builtin("ends_with", self, end_expr)

    def split_index(self, separator: Any, index: Any) -> "Expression":
        return builtin("split_index", self, separator, index)

    def json_value(self, path: str, returning_type: DataType | str = "STRING") -> "Expression":
        text = builtin("json_value", self, path)
        return text if native_type(returning_type).name == "STRING" else text.try_cast(returning_type)
