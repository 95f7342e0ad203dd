"""The functions that start an expression."""

import math
from typing import Any

from lanefold.table._unsupported import unsupported
from lanefold.table.expression import Expression, builtin
from lanefold.table.types import DataType

__all__ = [
    "CURRENT_RANGE",
    "CURRENT_ROW",
    "UNBOUNDED_RANGE",
    "UNBOUNDED_ROW",
    "and_",
    "atan2",
    "call",
    "call_sql",
    "coalesce",
    "col",
    "concat",
    "e",
    "if_then_else",
    "lit",
    "negative",
    "not_",
    "null_of",
    "or_",
    "pi",
    "row_interval",
    "with_all_columns",
]

UNBOUNDED_ROW = Expression("rows")
UNBOUNDED_RANGE = Expression("duration")
CURRENT_ROW = Expression("current")
CURRENT_RANGE = Expression("current")

call_sql = unsupported("SQL parser")


def col(name: str) -> Expression:
    """`col("*")` is every column."""
    return Expression("column", (), name)


def with_all_columns() -> Expression:
    return col("*")


def lit(v: Any, data_type: DataType | None = None) -> Expression:
    return Expression("literal", (), (v, data_type))


def null_of(data_type: DataType) -> Expression:
    return lit(None, data_type)


def call(f: Any, *args: Any, **parameters: Any) -> Expression:
    """Calls a Python function, or any of the catalog by name. Keywords go to a native function's constructor."""
    return Expression("call", args, (f, parameters)) if isinstance(f, str) else f(*args)


def row_interval(rows: int) -> Expression:
    return Expression("rows", (), rows)


def and_(*predicates: Any) -> Expression:
    return Expression("and", predicates)


def or_(*predicates: Any) -> Expression:
    return Expression("or", predicates)


def not_(expression: Any) -> Expression:
    return Expression("not", (expression,))


def if_then_else(condition: Any, if_true: Any, if_false: Any) -> Expression:
    return Expression("case", (condition, if_true, if_false))


def coalesce(*args: Any) -> Expression:
    return Expression("coalesce", args)


def concat(*args: Any) -> Expression:
    return builtin("concat", *args)


def negative(v: Any) -> Expression:
    return builtin("negate", v)


def atan2(y: Any, x: Any) -> Expression:
    return builtin("atan2", y, x)


def pi() -> Expression:
    return lit(math.pi)


def e() -> Expression:
    return lit(math.e)
