"""DuckDB and ClickHouse, each on a table in its own storage."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import duckdb
import formulas
import polars as pl
import pyarrow as pa
import sql_windows
from chdb.session import Session
from loading import as_file, once_for_each_table
from queries import (
    Call,
    Formula,
    Grouped,
    Haversine,
    Moving,
    PricingSummary,
    Query,
    Sessions,
    Sliding,
    Top2,
    Way,
    WordCount,
)

#: `{only}` is where a FILTER goes.
CALLS = {
    "mean": "avg({0}){only}",
    "range": "max({0}){only} - min({1}){only}",
    "stddev": "stddev_samp({0}){only}",
    "r2": "pow(corr({0}, {1}), 2)",
}
DIALECTS = {
    "duckdb": {"weighted_avg": "sum({0} * {1}){only} // sum({1}){only}"},
    "clickhouse": {
        "weighted_avg": "intDivOrZero(sum({0} * {1}){only}, sum({1}){only})",
        "median": "quantileExactInclusive(0.5)({0})",
    },
}
WORDS = {"duckdb": "unnest(string_split(line, ' '))", "clickhouse": "arrayJoin(splitByChar(' ', line))"}
HAVERSINE = (
    "2 * 6371 * asin(sqrt(pow(sin(radians(c - a) / 2), 2)"
    " + cos(radians(a)) * cos(radians(c)) * pow(sin(radians(d - b) / 2), 2)))"
)
Q1 = """SELECT returnflag, linestatus, sum(quantity), sum(extendedprice), sum(extendedprice * (1 - discount)),
    sum(extendedprice * (1 - discount) * (1 + tax)), avg(quantity), avg(extendedprice), avg(discount), count(*)
    FROM data WHERE shipdate <= DATE '1998-09-02' GROUP BY returnflag, linestatus"""


def _call_sql(call: Call, dialect: str) -> str:
    only = f" FILTER (WHERE p < {call.percent})" if call.percent else ""
    form = (CALLS | DIALECTS[dialect]).get(call.function, call.function + "({distinct}{0}){only}")
    return form.format(*call.columns or [""], distinct="DISTINCT " * call.distinct, only=only)


def _common_sql(query: Query, dialect: str) -> Iterator[str]:
    match query:
        case Grouped(keys, calls, percent):
            results = [f"{_call_sql(call, dialect)} AS r{i}" for i, call in enumerate(calls)]
            where = f" WHERE f < {percent}" if percent else ""
            yield f"SELECT {', '.join(keys + results)} FROM data{where} GROUP BY {', '.join(keys)}"
        case Haversine():
            yield f"SELECT {HAVERSINE} FROM data"
        case Formula(name) if text := formulas.ALL[name].in_sql(dialect):
            grouped = formulas.ALL[name].is_aggregate
            yield f"SELECT k, {text} AS r FROM data GROUP BY k" if grouped else f"SELECT {text} AS r FROM data"
        case WordCount():
            yield f"SELECT word, count(*) FROM (SELECT {WORDS[dialect]} AS word FROM data) GROUP BY word"
        case PricingSummary():
            yield Q1


@once_for_each_table
def _duckdb_table(data: pa.Table) -> Any:
    connection = duckdb.connect(config={"allow_unsigned_extensions": True})
    connection.execute(f"SET TimeZone = '{formulas.ZONE}'")
    connection.register("arrow", data)
    columns = []
    for field in data.schema:
        if pa.types.is_dictionary(field.type):
            connection.register("entries", pa.table({"name": data[field.name].chunk(0).dictionary}))
            connection.execute(f"CREATE TYPE {field.name}_names AS ENUM (FROM entries)")
        cast = f"::{field.name}_names" if pa.types.is_dictionary(field.type) else ""
        cast = "::TIMESTAMP" if pa.types.is_timestamp(field.type) and not field.type.tz else cast
        columns.append(f'"{field.name}"{cast} AS "{field.name}"')
    connection.execute(f"CREATE TABLE data AS SELECT {', '.join(columns)} FROM arrow")
    return connection


def duckdb_table(data: pa.Table, threads: int) -> Any:
    return _duckdb_table(data).execute(f"SET threads = {threads}")


def duckdb_ways(connection: Any, select: str) -> Iterator[Way]:
    yield Way(lambda: connection.sql(select).to_arrow_table())
    yield Way(
        lambda: connection.execute(f"CREATE OR REPLACE TEMP TABLE result AS {select}").fetchall(),
        lambda _: pl.DataFrame(connection.table("result").to_arrow_table()),
    )


def duckdb_sql(query: Query) -> Iterator[str]:
    yield from _common_sql(query, "duckdb")
    match query:
        case Top2(key, value):
            yield f"SELECT {key}, unnest(max({value}, 2)) FROM data GROUP BY {key}"
        case Moving() | Sliding() | Sessions():
            yield from sql_windows.in_duckdb(query)


def on_duckdb(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    for select in duckdb_sql(query):
        yield from duckdb_ways(duckdb_table(data, threads), select)


@cache
def _clickhouse() -> Any:
    return Session()


def _clickhouse_type(column: Any, name: str) -> str:
    """Nullable and wide types cost ClickHouse time, so it gets them only where the data needs them."""
    narrow = name if column.null_count > 0 else f"assumeNotNull({name})"
    if pa.types.is_dictionary(column.type):
        return f"toLowCardinality({narrow})"
    return f"toDecimal64({narrow}, {column.type.scale})" if pa.types.is_decimal(column.type) else narrow


@once_for_each_table
def _clickhouse_table(data: pa.Table) -> Any:
    session = _clickhouse()
    columns = ", ".join(f"{_clickhouse_type(data[name], f'`{name}`')} AS `{name}`" for name in data.schema.names)
    session.query("SET session_timezone = 'UTC', output_format_arrow_string_as_string = 1")
    quoted = str(as_file(data)).replace("\\", "\\\\").replace("'", "\\'")
    session.query(f"CREATE OR REPLACE TABLE data ENGINE = Memory AS SELECT {columns} FROM file('{quoted}', Arrow)")
    return session


def on_clickhouse(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    selects = list(_common_sql(query, "clickhouse"))
    if isinstance(query, Sliding):
        selects = [sql_windows.sliding(query, sql_windows.CLICKHOUSE)]
    if isinstance(query, Top2):
        selects = [
            f"SELECT {query.key}, -arrayJoin(groupArraySorted(2)(-{query.value})) FROM data GROUP BY {query.key}"
        ]
    if not selects:
        return
    session = _clickhouse_table(data)
    session.query(f"SET max_threads = {threads}")

    def answer(select: str, _: Any) -> pl.DataFrame:
        in_order = f"{select} SETTINGS max_threads = 1" if isinstance(query, Haversine | Formula) else select
        return pl.DataFrame(pa.ipc.open_file(session.query(in_order, "Arrow").bytes()).read_all())

    for select in selects:  # The Null format computes the whole result and then drops it, which is ClickHouse's best.
        yield Way(partial(session.query, select, "Null"), partial(answer, select))
