"""Feldera's dbsp, through the program in dbsp/."""

import subprocess
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa
from queries import Changelog, Query, Way
from workloads import BUILD


def on_dbsp(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    if not isinstance(query, Changelog):
        return
    file = BUILD / "dbsp/changelog.bin"
    signs = np.where(data["op"].to_numpy() == 0, 1, -1)
    np.column_stack([*(data[name].to_numpy() for name in "kvw"), signs]).astype("<i8").tofile(file)
    command = [str(BUILD / "dbsp/release/dbsp-peer"), query.function, str(threads), str(query.step_rows), str(file)]
    yield Way(
        lambda: subprocess.check_output(command, text=True).split("\n")[:-1],
        lambda lines: pl.DataFrame([[*map(int, line.split())] for line in lines[1:]], orient="row"),
        lambda lines: float(lines[0]),
    )
