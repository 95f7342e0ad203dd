"""race.py THREADS OUTPUT.json [TEXT]: races lanefold and its peers on the workloads whose names contain TEXT."""

# ruff: noqa: E402
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path

THREADS = int(sys.argv[1])
# Before the peers load and count the cores. No peer's helper threads then get a core for free.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
os.environ["POLARS_MAX_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = str(THREADS)

import dbsp_peer
import frame_peers
import in_duckdb
import ours
import polars as pl
import pyarrow as pa
import sql_peers
from polars.testing import assert_frame_equal
from queries import Haversine, Moving, PricingSummary, Query, Way
from workloads import BUILD, Q1_ANSWER, WORKLOADS, Workload

ENGINES: dict[str, Callable[[pa.Table, Query, int], Iterable[Way]]] = {
    "lanefold": ours.ways,
    "DuckDB": sql_peers.on_duckdb,
    "ClickHouse": sql_peers.on_clickhouse,
    "Polars": frame_peers.on_polars,
    "Arrow": frame_peers.on_arrow,
    "Numba": frame_peers.on_numba,
    "Bottleneck": frame_peers.on_bottleneck,
    "dbsp": dbsp_peer.on_dbsp,
    "lanefold in DuckDB": in_duckdb.ways,
}
REPETITIONS = 5
#: A run this long needs neither warming up nor repeating.
SLOW_SECONDS = 3


def comparable(frame: pl.DataFrame, query: Query) -> pl.DataFrame:
    """In one set of names and types and, unless the rows have an order of their own, sorted."""

    def plain(column: pl.Series) -> pl.Series:
        if column.dtype.is_temporal():
            return column.dt.epoch("ms")
        if column.dtype.is_integer() or getattr(column.dtype, "scale", None) == 0:
            return column.cast(pl.Int64)
        return column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String)

    frame = pl.DataFrame({str(i): plain(column) for i, column in enumerate(frame.get_columns())})
    return frame if isinstance(query, Haversine | Moving) else frame.sort(frame.columns)


def seconds(way: Way, check: Callable[[pl.DataFrame], None] | None = None) -> float:
    start = time.perf_counter()
    result = way.run()
    elapsed = time.perf_counter() - start
    if check:
        check(way.answer(result))
    return way.own_seconds(result) if way.own_seconds else elapsed


def race(workload: Workload) -> dict[str, object]:
    data, query = workload.data(), workload.query
    ways = [(name, way) for name, make in ENGINES.items() for way in make(data, query, THREADS)]
    published = isinstance(query, PricingSummary)
    first = ways[0][1]
    expected = comparable(pl.DataFrame(Q1_ANSWER, orient="row") if published else first.answer(first.run()), query)

    def check(name: str, answer: pl.DataFrame) -> None:
        relative, absolute = (1e-13, 0.0051) if published else (1e-7, 1e-9)
        try:
            assert_frame_equal(comparable(answer, query), expected, rel_tol=relative, abs_tol=absolute)
        except AssertionError as difference:
            sys.exit(f"{workload.name}: {name} gives another answer. {difference}")

    # The first run of each is checked and warms it up. A way with no chance to be the fastest peer is timed only once.
    warm = [seconds(way, partial(check, name)) for name, way in ways]
    best = min(spent for (name, _), spent in zip(ways, warm, strict=True) if not name.startswith("lanefold"))
    times: list[list[float]] = [[] for _ in ways]
    for repetition in range(REPETITIONS):
        for (name, way), spent, own in zip(ways, warm, times, strict=True):
            if name.startswith("lanefold") or spent < min(2 * best, SLOW_SECONDS):
                own.append(seconds(way))
            elif repetition == 0:
                own.append(spent if spent > SLOW_SECONDS else seconds(way))
    times = [[round(1e9 * spent / data.num_rows, 3) for spent in own] for own in times]
    fastest: dict[str, list[float]] = {}
    for (name, _), own in sorted(zip(ways, times, strict=True), key=lambda pair: sorted(pair[1])[len(pair[1]) // 2]):
        fastest.setdefault(name, own)
    medians = {name: sorted(own)[len(own) // 2] for name, own in fastest.items()}
    ratio = min(ns for name, ns in medians.items() if not name.startswith("lanefold")) / medians["lanefold"]
    listed = ", ".join(f"{name} {ns:.3g}" for name, ns in medians.items())
    print(f"{workload.name:<38}{ratio:5.1f}x (target {workload.target}x)  {listed}", flush=True)
    return {"name": workload.name, "target": workload.target, "ns_per_row": fastest}


def main() -> None:
    print(f"Nanoseconds a row on {THREADS} thread{'s' * (THREADS > 1)}, and lanefold's lead over the fastest peer")
    results = [race(workload) for workload in WORKLOADS if "".join(sys.argv[3:]) in workload.name]
    versions = {name: version(name) for name in ("duckdb", "chdb-core", "polars", "pyarrow", "numba", "bottleneck")}
    versions["dbsp"] = (BUILD / "dbsp/version").read_text().strip()
    Path(sys.argv[2]).write_text(json.dumps({"versions": versions, "workloads": results}) + "\n")


main()
