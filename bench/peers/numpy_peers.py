"""The peers that work on NumPy arrays: Numba and Bottleneck."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import bottleneck
import formulas
import numba
import numpy as np
import polars as pl
import pyarrow as pa
from queries import Formula, Haversine, Moving, Query, Way


def _haversine(a: Any, b: Any, c: Any, d: Any) -> Any:
    out = np.empty(len(a))
    for i in numba.prange(len(a)):
        north, east = math.sin(math.radians(c[i] - a[i]) / 2), math.sin(math.radians(d[i] - b[i]) / 2)
        cosines = math.cos(math.radians(a[i])) * math.cos(math.radians(c[i]))
        out[i] = 2 * 6371 * math.asin(math.sqrt(north * north + cosines * east * east))
    return out


@cache
def _compiled_haversine(threads: int) -> Any:
    return numba.njit(fastmath=True, parallel=threads > 1)(_haversine)


def _looped(function: Any, threads: int) -> Any:
    body = numba.njit(function, fastmath=True, error_model="numpy", inline="always")

    # Numba cannot spread a row's values over a call.
    def of_two(a: Any, b: Any) -> Any:
        out = np.empty(len(a))
        for i in numba.prange(len(a)):
            out[i] = body(a[i], b[i])
        return out

    def of_three(a: Any, b: Any, c: Any) -> Any:
        out = np.empty(len(a))
        for i in numba.prange(len(a)):
            out[i] = body(a[i], b[i], c[i])
        return out

    def of_five(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
        out = np.empty(len(a))
        for i in numba.prange(len(a)):
            out[i] = body(a[i], b[i], c[i], d[i], e[i])
        return out

    loop = {2: of_two, 3: of_three, 5: of_five}[function.__code__.co_argcount]
    return numba.njit(loop, fastmath=True, error_model="numpy", parallel=threads > 1)


def on_numba(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    if isinstance(query, Formula) and (function := formulas.ALL[query.name].numba):
        loop, columns = _looped(function, threads), [column.to_numpy() for column in data.columns]
        loop(*(column[:1] for column in columns))  # Compiling is not timed.
        yield Way(partial(loop, *columns))
    if isinstance(query, Haversine):
        _compiled_haversine(threads)(*(data[name].slice(0, 1).to_numpy() for name in "abcd"))  # Compiling is not timed.
        yield Way(partial(_compiled_haversine(threads), *(data[name].to_numpy() for name in "abcd")))


def on_bottleneck(data: pa.Table, query: Query, _threads: int) -> Iterator[Way]:
    """Its sums are not exact. It takes NaN for NULL, which is left out of its time, and it has no keys and no times."""
    if not isinstance(query, Moving) or query.has_keys or query.is_range or query.delay:
        return
    values, rows = data["v"].to_numpy(), min(query.preceding + 1, len(data))
    moves = [
        partial(bottleneck.move_std, ddof=1) if function == "stddev" else getattr(bottleneck, f"move_{function}")
        for function in query.functions
    ]

    def answer(results: list[Any]) -> pl.DataFrame:
        frame = pl.DataFrame(dict(zip(query.functions, results, strict=True))).fill_nan(None)
        whole = pl.exclude("stddev").cast(pl.Int64) if pa.types.is_integer(data["v"].type) else pl.all()
        return pl.DataFrame(data.select(["t"])).hstack(frame.with_columns(whole))

    yield Way(lambda: [move(values, rows, min_count=1) for move in moves], answer)
