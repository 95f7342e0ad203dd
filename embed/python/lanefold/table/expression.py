"""Expressions as a program writes them. `_lowering` turns them into native ones."""

from datetime import timedelta
from typing import Any

from lanefold.table.types import DataType


class _Function:
    """A property that calls a built-in on the expression, such as `col("a").sum`."""

    def __init__(self, name: str, operation: str = "builtin") -> None:
        self._name, self._operation = name, operation

    def __get__(self, owner: "Expression", _class: type) -> "Expression":
        return Expression(self._operation, (owner,), self._name)


class _Duration:
    """A property that makes a literal a length of time, such as `lit(10).minutes`."""

    def __init__(self, unit: str) -> None:
        self._unit = unit

    def __get__(self, owner: "Expression", _class: type) -> "Expression":
        if owner._operation != "literal":
            raise TypeError("only a literal can be a length of time")
        return Expression("duration", (), timedelta(**{self._unit: owner._detail[0]}))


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

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value: use &, | and ~ instead of and, or and not")

    __hash__ = None  # type: ignore[assignment]

    def __add__(self, other: Any) -> "Expression":
        return Expression("add", (self, other))

    def __radd__(self, other: Any) -> "Expression":
        return Expression("add", (other, self))

    def __sub__(self, other: Any) -> "Expression":
        return builtin("minus", self, other)

    def __rsub__(self, other: Any) -> "Expression":
        return builtin("minus", other, self)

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

    milli = millis = _Duration("milliseconds")
    second = seconds = _Duration("seconds")
    minute = minutes = _Duration("minutes")
    hour = hours = _Duration("hours")
    day = days = _Duration("days")
    week = weeks = _Duration("weeks")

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

    def floor(self) -> "Expression":
        return builtin("floor", self)

    def ceil(self) -> "Expression":
        return builtin("ceil", self)

    def concat(self, other: Any) -> "Expression":
        return builtin("concat", self, other)

    def substring(self, begin_index: Any, length: Any = None) -> "Expression":
        return builtin("substring", self, begin_index, *([] if length is None else [length]))

    substr = substring
