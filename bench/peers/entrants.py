"""Who runs in each section of the race."""

from collections.abc import Callable, Iterable

import arrow_peer
import dbsp_peer
import in_duckdb
import numpy_peers
import ours
import plain_loop
import polars_peer
import pyarrow as pa
import sql_peers
from queries import Query, Way

Engine = Callable[[pa.Table, Query, int], Iterable[Way]]

_PEERS: dict[str, Engine] = {
    "ClickHouse": sql_peers.on_clickhouse,
    "DuckDB": sql_peers.on_duckdb,
    "Polars": polars_peer.ways,
    "Arrow": arrow_peer.ways,
    "Numba": numpy_peers.on_numba,
    "Bottleneck": numpy_peers.on_bottleneck,
}
_OTHER_RIVALS: dict[str, dict[str, Engine]] = {
    "inside DuckDB": {"DuckDB": sql_peers.on_duckdb},
    "changelog": {"plain loop": plain_loop.ways},
    "dbsp": {"dbsp": dbsp_peer.ways},
}


def lanefold_in(section: str) -> Engine:
    return in_duckdb.ways if section == "inside DuckDB" else ours.ways


def rivals_in(section: str) -> dict[str, Engine]:
    return _OTHER_RIVALS.get(section, _PEERS)
