"""The peers that work on columns in this process: Polars, Arrow, Numba and Bottleneck."""

import datetime
import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import bottleneck
import numba
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from queries import Grouped, Haversine, Moving, PricingSummary, Query, Top2, Tumbling, Way


def _polars_call(function: str, *names: str) -> pl.Expr:
    columns = [pl.col(name) for name in names]
    if function == "weighted_avg":
        return (columns[0] * columns[1]).sum() // columns[1].sum()
    if function == "range":
        return columns[0].max() - columns[1].min()
    expression: pl.Expr = getattr(columns[0], "std" if function == "stddev" else function)()
    return expression


def _named(expressions: list[pl.Expr]) -> list[pl.Expr]:
    return [expression.alias(f"r{i}") for i, expression in enumerate(expressions)]


def _polars_plan(frame: pl.LazyFrame, query: Query) -> pl.LazyFrame | None:
    match query:
        case Grouped(keys, calls):
            return frame.group_by(keys).agg(_named([_polars_call(*call) for call in calls]))
        case Top2(key, value):
            return frame.group_by(key).agg(pl.col(value).top_k(2)).explode(value)
        case Haversine():
            a, b, c, d = (pl.col(name).radians() for name in "abcd")
            half_chord = ((c - a) / 2).sin() ** 2 + a.cos() * c.cos() * ((d - b) / 2).sin() ** 2
            return frame.select(2 * 6371 * half_chord.sqrt().arcsin())
        case Moving(function, rows):
            return frame.select(getattr(pl.col("v"), f"rolling_{function}")(rows, min_samples=1))
        case Tumbling():
            return frame.group_by("k", pl.col("t").dt.truncate("1m")).agg(pl.col("v").sum())
        case PricingSummary():
            price, discount, quantity = pl.col("extendedprice"), pl.col("discount"), pl.col("quantity")
            # A product keeps the larger scale of its operands, so this one must start with room for all six places.
            net = price.cast(pl.Decimal(38, 6)) * (1 - discount)
            sums = [term.sum() for term in (quantity, price, net, net * (1 + pl.col("tax")))]
            results = _named([*sums, *(term.mean() for term in (quantity, price, discount)), pl.len()])
            shipped = frame.filter(pl.col("shipdate") <= datetime.date(1998, 9, 2))
            return shipped.group_by("returnflag", "linestatus").agg(results)
    return None


def on_polars(data: pa.Table, query: Query, _threads: int) -> Iterator[Way]:
    plan = _polars_plan(pl.DataFrame(data).lazy(), query)
    if plan is not None:
        yield Way(partial(plan.collect, engine="in-memory"))
        yield Way(partial(plan.collect, engine="streaming"))


def on_arrow(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    pa.set_cpu_count(threads)
    if not isinstance(query, Grouped):
        return

    def grouped(table: Any, calls: list[Any]) -> Any:
        return table.group_by(query.keys, use_threads=threads > 1).aggregate(calls)

    def combined(table: Any, calls: list[Any], operation: Any) -> Any:
        result = grouped(table, calls)
        return result.select(query.keys).append_column("r", operation(*result.columns[-2:]))

    match query.calls:
        case [("weighted_avg", v, w)]:
            sums = [("p", "sum"), (w, "sum")]
            yield Way(lambda: combined(data.append_column("p", pc.multiply(data[v], data[w])), sums, pc.divide))
        case [("range", high, low)]:
            yield Way(lambda: combined(data, [(high, "max"), (low, "min")], pc.subtract))
        case calls:
            options = {"stddev": pc.VarianceOptions(ddof=1)}
            yield Way(lambda: grouped(data, [(name, function, options.get(function)) for function, name in calls]))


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


def on_numba(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    if isinstance(query, Haversine):
        _compiled_haversine(threads)(*(data[name].slice(0, 1).to_numpy() for name in "abcd"))  # Compiling is not timed.
        yield Way(partial(_compiled_haversine(threads), *(data[name].to_numpy() for name in "abcd")))


def on_bottleneck(data: pa.Table, query: Query, _threads: int) -> Iterator[Way]:
    if isinstance(query, Moving):
        yield Way(partial(getattr(bottleneck, f"move_{query.function}"), data["v"].to_numpy(), query.rows, min_count=1))
