"""The functions that start an expression."""

import math
from enum import Enum
from typing import Any

from lanefold import _native
from lanefold.table._sql_text import from_parsed
from lanefold.table._unsupported import OWN_FUNCTION, refusing_imports
from lanefold.table.expression import Expression, as_expression, builtin, given, unit_name
from lanefold.table.types import DataType

__all__ = [
    "CURRENT_RANGE",
    "CURRENT_ROW",
    "UNBOUNDED_RANGE",
    "UNBOUNDED_ROW",
    "and_",
    "array",
    "atan2",
    "call",
    "call_sql",
    "coalesce",
    "col",
    "concat",
    "date_format",
    "e",
    "if_then_else",
    "is_nan",
    "lag",
    "lit",
    "log",
    "negative",
    "not_",
    "null_of",
    "or_",
    "pi",
    "row",
    "row_interval",
    "timestamp_diff",
    "to_date",
    "to_timestamp",
    "with_all_columns",
]

UNBOUNDED_ROW = Expression("rows")
UNBOUNDED_RANGE = Expression("duration")
CURRENT_ROW = Expression("current")
CURRENT_RANGE = Expression("current")

__getattr__ = refusing_imports(
    __name__,
    """concat_ws convert_tz current_database current_date current_time current_timestamp current_watermark descriptor
    from_unixtime json json_array json_array_agg json_object json_object_agg json_string lead local_time local_timestamp
    map_ map_from_arrays object_of rand rand_integer range_ source_watermark temporal_overlaps to_timestamp_ltz
    unix_timestamp uuid uuid_v4 uuid_v7 with_columns without_columns""",
    OWN_FUNCTION,
)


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


def call_sql(sql_expression: str) -> Expression:
    return from_parsed(_native.Expression.parse(sql_expression))


def array(head: Any, *tail: Any) -> Expression:
    return builtin("array", head, *tail)


def row(head: Any, *tail: Any) -> Expression:
    return builtin("row", head, *tail)


def date_format(timestamp: Any, format: Any) -> Expression:
    return builtin("date_format", timestamp, format)


def to_timestamp(timestamp_str: Any, format: Any = None) -> Expression:
    return builtin("to_timestamp", timestamp_str, *given(format))


def to_date(date_str: Any, format: Any = None) -> Expression:
    return to_timestamp(date_str, format).to_date


def timestamp_diff(time_point_unit: Enum | str, time_point1: Any, time_point2: Any) -> Expression:
    return builtin("timestamp_diff", unit_name(time_point_unit), time_point1, time_point2)


def log(v: Any, base: Any = None) -> Expression:
    return as_expression(v).log(base)


def is_nan(v: Any) -> Expression:
    return as_expression(v).is_nan


def lag(expr: Any, offset: int = 1, default: Any = None) -> Expression:
    return builtin("lag", expr, offset, *given(default))
