"""DuckDB and ClickHouse, each on a table in its own storage."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.feather
from chdb.session import Session
from queries import Grouped, Haversine, Moving, PricingSummary, Query, Top2, Tumbling, Way
from workloads import BUILD

CALLS = {"mean": "avg({})", "range": "max({}) - min({})", "stddev": "stddev_samp({})"}
HAVERSINE = (
    "2 * 6371 * asin(sqrt(pow(sin(radians(c - a) / 2), 2)"
    " + cos(radians(a)) * cos(radians(c)) * pow(sin(radians(d - b) / 2), 2)))"
)
Q1 = """SELECT returnflag, linestatus, sum(quantity), sum(extendedprice), sum(extendedprice * (1 - discount)),
    sum(extendedprice * (1 - discount) * (1 + tax)), avg(quantity), avg(extendedprice), avg(discount), count(*)
    FROM data WHERE shipdate <= DATE '1998-09-02' GROUP BY returnflag, linestatus"""


def _common_sql(query: Query, weighted_avg: str, minute: str) -> Iterator[str]:
    match query:
        case Grouped(keys, calls):
            forms = CALLS | {"weighted_avg": weighted_avg}
            results = [forms.get(function, function + "({})").format(*names) for function, *names in calls]
            yield f"SELECT {', '.join(keys + results)} FROM data GROUP BY {', '.join(keys)}"
        case Haversine():
            yield f"SELECT {HAVERSINE} FROM data"
        case Tumbling():
            yield f"SELECT k, {minute} AS m, sum(v) FROM data GROUP BY k, m"
        case PricingSummary():
            yield Q1


_loaded: dict[str, tuple[pa.Table, Any]] = {}


def _load_once(load: Callable[[pa.Table, int], Any]) -> Callable[[pa.Table, int], Any]:
    """Keeps an engine's last table, since several questions are asked of some."""

    def loaded(data: pa.Table, threads: int) -> Any:
        if _loaded.get(load.__name__, (None,))[0] is not data:
            _loaded[load.__name__] = data, load(data, threads)
        return _loaded[load.__name__][1]

    return loaded


@_load_once
def duckdb_table(data: pa.Table, threads: int) -> Any:
    connection = duckdb.connect(config={"threads": threads, "allow_unsigned_extensions": True})
    connection.register("arrow", data)
    columns = []
    for field in data.schema:
        if pa.types.is_dictionary(field.type):
            connection.execute(f"CREATE TYPE {field.name}_names AS ENUM (SELECT DISTINCT {field.name} FROM arrow)")
        cast = f"::{field.name}_names" if pa.types.is_dictionary(field.type) else ""
        cast = "::TIMESTAMP" if pa.types.is_timestamp(field.type) else cast
        columns.append(f'"{field.name}"{cast} AS "{field.name}"')
    connection.execute(f"CREATE TABLE data AS SELECT {', '.join(columns)} FROM arrow")
    return connection


def duckdb_ways(connection: Any, select: str) -> Iterator[Way]:
    yield Way(lambda: connection.sql(select).to_arrow_table())
    yield Way(
        lambda: connection.execute(f"CREATE OR REPLACE TEMP TABLE result AS {select}").fetchall(),
        lambda _: pl.DataFrame(connection.table("result").to_arrow_table()),
    )


def duckdb_sql(query: Query) -> Iterator[str]:
    yield from _common_sql(query, "sum({0} * {1}) // sum({1})", "date_trunc('minute', t)")
    match query:
        case Tumbling():
            minutes = "SELECT k, epoch_ms(t) // 60000 AS m, sum(v) AS s FROM data GROUP BY k, m"
            yield f"SELECT k, make_timestamp(m * 60000000), s FROM ({minutes})"
        case Top2(key, value):
            yield f"SELECT {key}, unnest(max({value}, 2)) FROM data GROUP BY {key}"
        case Moving(function, rows):
            yield f"SELECT {function}(v) OVER (ORDER BY t ROWS {rows - 1} PRECEDING) FROM data ORDER BY t"


def on_duckdb(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    for select in duckdb_sql(query):
        yield from duckdb_ways(duckdb_table(data, threads), select)


@cache
def _clickhouse() -> Any:
    return Session()


def _clickhouse_type(column: Any, name: str) -> str:
    """Nullable and wide types cost ClickHouse time, so it gets them only where the data needs them."""
    if pa.types.is_dictionary(column.type):
        return f"toLowCardinality(assumeNotNull({name}))"
    if pa.types.is_decimal(column.type):
        return f"toDecimal64(assumeNotNull({name}), {column.type.scale})"
    return name if column.null_count > 0 else f"assumeNotNull({name})"


@_load_once
def _clickhouse_table(data: pa.Table, threads: int) -> Any:
    session, file = _clickhouse(), BUILD / "clickhouse.arrow"
    pyarrow.feather.write_feather(data, file, compression="uncompressed")
    columns = ", ".join(f"{_clickhouse_type(data[name], f'`{name}`')} AS `{name}`" for name in data.schema.names)
    session.query(f"SET max_threads = {threads}, session_timezone = 'UTC', output_format_arrow_string_as_string = 1")
    quoted = str(file).replace("\\", "\\\\").replace("'", "\\'")
    session.query(f"CREATE OR REPLACE TABLE data ENGINE = Memory AS SELECT {columns} FROM file('{quoted}', Arrow)")
    file.unlink()
    return session


def on_clickhouse(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    selects = list(_common_sql(query, "intDiv(sum({0} * {1}), sum({1}))", "toDateTime64(toStartOfMinute(t), 3)"))
    if isinstance(query, Top2):
        selects = [
            f"SELECT {query.key}, -arrayJoin(groupArraySorted(2)(-{query.value})) FROM data GROUP BY {query.key}"
        ]
    if not selects:
        return
    session = _clickhouse_table(data, threads)

    def answer(select: str, _: Any) -> pl.DataFrame:
        in_order = f"{select} SETTINGS max_threads = 1" if isinstance(query, Haversine) else select
        return pl.DataFrame(pa.ipc.open_file(session.query(in_order, "Arrow").bytes()).read_all())

    for select in selects:  # The Null format computes the whole result and then drops it, which is ClickHouse's best.
        yield Way(partial(session.query, select, "Null"), partial(answer, select))
