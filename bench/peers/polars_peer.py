"""Polars. It fixes its number of threads when it loads, so it runs on one thread in a process of its own."""

import datetime
import multiprocessing
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Literal

import cores
import formulas
import polars as pl
import polars_windows
import pyarrow as pa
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

Engine = Literal["in-memory", "streaming"]
ENGINES: list[Engine] = ["in-memory", "streaming"]


def _call(call: Call, nullable: set[str]) -> pl.Expr:
    columns, passes = [pl.col(name) for name in call.columns], pl.col("p") < (call.percent or 0)
    if not columns:
        return passes.sum() if call.percent else pl.len()
    if call.percent:
        columns = [pl.when(passes).then(column) for column in columns]
    first = columns[0]
    if call.function == "weighted_avg":
        return (first * columns[1]).sum() // columns[1].sum()
    if call.function == "r2":
        return pl.corr(*columns) ** 2
    if call.function == "range":
        return first.max() - columns[1].min()
    if call.distinct and call.function == "count":  # To Polars, NULL is one more value.
        return (
            first.n_unique() - first.is_null().any()
            if call.percent or call.columns[0] in nullable
            else first.n_unique()
        )
    method = "std" if call.function == "stddev" else call.function
    expression: pl.Expr = getattr(first.unique() if call.distinct else first, method)()
    return expression


def _named(expressions: list[pl.Expr]) -> list[pl.Expr]:
    return [expression.alias(f"r{i}") for i, expression in enumerate(expressions)]


def _plan(data: pl.DataFrame, query: Query) -> pl.LazyFrame | None:
    frame, nullable = data.lazy(), {column.name for column in data if column.has_nulls()}
    match query:
        case Grouped(keys, calls, percent):
            kept = frame.filter(pl.col("f") < percent) if percent else frame
            return kept.group_by(keys).agg(_named([_call(call, nullable) for call in calls]))
        case Top2(key, value):
            return frame.group_by(key).agg(pl.col(value).top_k(2)).explode(value)
        case Haversine():
            a, b, c, d = (pl.col(name).radians() for name in "abcd")
            half_chord = ((c - a) / 2).sin() ** 2 + a.cos() * c.cos() * ((d - b) / 2).sin() ** 2
            return frame.select(2 * 6371 * half_chord.sqrt().arcsin())
        case Formula(name) if (result := formulas.ALL[name].polars) is not None:
            return frame.group_by("k").agg(r=result) if formulas.ALL[name].is_aggregate else frame.select(r=result)
        case WordCount():
            return frame.select(word=pl.col("line").str.split(" ")).explode("word").group_by("word").len()
        case PricingSummary():
            price, discount, quantity = pl.col("extendedprice"), pl.col("discount"), pl.col("quantity")
            # A product keeps the larger scale of its operands, so this one must start with room for all six places.
            net = price.cast(pl.Decimal(38, 6)) * (1 - discount)
            sums = [term.sum() for term in (quantity, price, net, net * (1 + pl.col("tax")))]
            results = _named([*sums, *(term.mean() for term in (quantity, price, discount)), pl.len()])
            shipped = frame.filter(pl.col("shipdate") <= datetime.date(1998, 9, 2))
            return shipped.group_by("returnflag", "linestatus").agg(results)
    return None


def _plans(data: pl.DataFrame, query: Query) -> list[pl.LazyFrame]:
    if isinstance(query, Moving | Sliding | Sessions):
        return polars_windows.plans(data.lazy(), query)
    plan = _plan(data, query)
    return [] if plan is None else [plan]


@once_for_each_table
def _frame(data: pa.Table) -> pl.DataFrame:
    return pl.DataFrame(data)


@lru_cache(1)
def _read_frame(file: Path) -> pl.DataFrame:
    return pl.DataFrame(pa.ipc.open_file(pa.OSFile(str(file))).read_all())


def _seconds(file: Path, query: Query, number: int, engine: Engine) -> float:
    plan, results = _plans(_read_frame(file), query)[number], []
    assert pl.thread_pool_size() == 1
    return timeit.timeit(lambda: results.append(plan.collect(engine=engine)), number=1)  # Freeing is not timed.


@cache
def _one_thread_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cores.start_with, (1,))


def _seconds_on_one_thread(file: Path, query: Query, number: int, engine: Engine) -> float:
    return _one_thread_process().submit(_seconds, file, query, number, engine).result()


def ways(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    for (number, plan), engine in product(enumerate(_plans(_frame(data), query)), ENGINES):
        if threads == 1:
            yield Way(partial(_seconds_on_one_thread, as_file(data), query, number, engine), None, float)
        else:
            yield Way(partial(plan.collect, engine=engine))
