"""lanefold's functions inside DuckDB, for the queries that the extension has a target on."""

from collections.abc import Iterator

import lanefold.duckdb
import pyarrow as pa
import sql_windows
from queries import Call, Grouped, Haversine, Moving, Query, Top2, Way
from sql_peers import duckdb_table, duckdb_ways


def ways(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    match query:
        case Haversine():
            select = "SELECT haversine(a, b, c, d) FROM data"
        case Grouped([key], [Call("weighted_avg", (v, w))]):
            select = f"SELECT {key}, lf_weighted_avg({v}, {w}) FROM data GROUP BY {key}"
        case Top2(key, value):
            select = f"SELECT {key}, unnest(top2({value})).value FROM data GROUP BY {key}"
        case Moving():
            select = sql_windows.moving(query, "lf_")
        case _:
            raise ValueError(f"the extension has no SQL for {query}")
    connection = duckdb_table(data, threads)
    lanefold.duckdb.load(connection)
    yield from duckdb_ways(connection, select)
