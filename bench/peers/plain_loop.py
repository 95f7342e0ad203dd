"""The yardstick for every changelog: a plain C++ loop that gives each change of a weighted average."""

import ctypes
from collections.abc import Iterator

import pyarrow as pa
from loading import BUILD
from queries import Query, Way


def ways(data: pa.Table, _query: Query, _threads: int) -> Iterator[Way]:
    """It does the same whatever the query. The native benchmarks check its output."""
    loop = ctypes.CDLL(str(BUILD / "bench/plain_changelog.so")).plain_changelog
    columns = [data[name].to_numpy() for name in ("op", "k", "v", "w")]
    yield Way(lambda: loop(ctypes.c_size_t(data.num_rows), *(column.ctypes for column in columns)), None)
