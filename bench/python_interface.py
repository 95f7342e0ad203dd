"""python_interface.py OUTPUT.json: times Python functions, and the Table API beside the C++ beneath it."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import lanefold
import numpy as np
import pyarrow as pa
from lanefold.table import EnvironmentSettings, Table, TableEnvironment
from lanefold.table.expressions import call, col
from lanefold.table.udf import udf


def make_rows(count: int, keys: int) -> pa.Table:
    random = np.random.default_rng(1)
    ids = random.integers(0, 2**62, keys)
    return pa.table(
        {
            "k": ids[random.integers(0, keys, count)],
            "a": random.integers(0, 10**6, count),
            "b": random.integers(1, 100, count),
        }
    )


def fastest_pull(table: Table) -> float:
    """Like the C++ timing, it takes the fastest of several runs and lets go of each output batch."""
    times = []
    for _ in range(7):
        start = time.perf_counter()
        for _batch in table.to_arrow_changelog():
            pass
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    forms = {
        way: udf(lambda a, b: a + b, result_type="BIGINT", func_type=kind)
        for way, kind in (("python", "general"), ("pandas", "pandas"))
    }
    added = lanefold.compare(make_rows(2_000_000, 1), "add(a, b)", **forms)
    if not added.agree:
        sys.exit(str(added))
    print(added)

    environment = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
    queries: dict[str, tuple[list[str], Callable[[Table], Table]]] = {
        "weighted_avg(a, b)": (
            ["k"],
            lambda table: table.group_by(col("k")).select(col("k"), call("weighted_avg", col("a"), col("b"))),
        ),
        "haversine(a, b, b, a)": (
            [],
            lambda table: table.select(call("haversine", col("a"), col("b"), col("b"), col("a"))),
        ),
    }
    overheads = {}
    for rows in (10_000, 1_000_000, 8_000_000):
        data = make_rows(rows, 10_000)
        for text, (keys, query) in queries.items():
            table = query(environment.from_arrow(data))
            pairs = [
                (lanefold.compare(data, text, keys).seconds["native vectorized"], fastest_pull(table)) for _ in range(2)
            ]
            cpp, python = (1e9 * min(side) / rows for side in zip(*pairs, strict=True))
            overheads[f"{text}{', 10k keys' if keys else ''}, {rows:,} rows"] = {
                "C++": round(cpp, 3),
                "Python": round(python, 3),
            }
    print(overheads)
    rates = {way: round(1e9 * seconds / added.rows, 3) for way, seconds in added.seconds.items()}
    Path(sys.argv[1]).write_text(
        json.dumps({"add_ns_per_row": rates, "table_api_ns_per_row": overheads}, indent=1) + "\n"
    )


main()
