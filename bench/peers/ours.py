"""lanefold, through its public Python API: planning, allocation and the Arrow result are all timed."""

import datetime
from collections.abc import Callable, Iterator
from typing import Any

import formulas
import polars as pl
import pyarrow as pa
from lanefold.table import DataTypes, EnvironmentSettings, Table, TableEnvironment
from lanefold.table.expression import Expression
from lanefold.table.expressions import call, call_sql, col, if_then_else, lit, row_interval
from lanefold.table.window import Over, Session, Slide, Tumble
from loading import BUILD
from queries import (
    Call,
    Changelog,
    Formula,
    Grouped,
    Haversine,
    Moving,
    PricingSummary,
    Query,
    Sessions,
    Sliding,
    Timed,
    Top2,
    Way,
    WordCount,
)


def _aggregate(one: Call, schema: pa.Schema) -> Expression:
    columns = [col(name) for name in one.columns]
    if one.percent:  # The Table API has no FILTER, and an aggregate skips NULL.
        first, *others = columns or [lit(1)]
        columns = [if_then_else(col("p") < one.percent, first, None), *others]
    if one.function == "range":
        return call("max", columns[0]) - call("min", columns[1])
    if one.function == "r2":
        return call("corr", *columns) ** 2
    if one.function == "mean":
        truncates = pa.types.is_integer(schema.field(one.columns[0]).type)
        return call("avg", columns[0].cast(DataTypes.DOUBLE()) if truncates else columns[0])
    result = call("stddev_samp" if one.function == "stddev" else one.function, *columns)
    return result.distinct if one.distinct else result


def _pricing_summary(table: Table) -> Table:
    price, discount, quantity = col("extendedprice"), col("discount"), col("quantity")
    keys = col("returnflag"), col("linestatus")
    net = price * (1 - discount)
    sums = [call("sum", term) for term in (quantity, price, net, net * (1 + col("tax")))]
    means = [call("avg", term) for term in (quantity, price, discount)]
    shipped = table.where(col("shipdate") <= lit(datetime.date(1998, 9, 2)))
    return shipped.group_by(*keys).select(*keys, *sums, *means, call("count"))


def _windows(table: Table, query: Moving | Sliding | Sessions, schema: pa.Schema) -> Table:
    keys, time, window = list(map(col, query.keys)), col("t"), col("w")
    results = [_aggregate(Call(function, ("v",)), schema) for function in query.functions]
    if isinstance(query, Moving):
        reach = lit(query.preceding).millis if query.is_range else row_interval(query.preceding)
        frame = Over.partition_by(*keys).order_by(time).preceding(reach).alias("w")
        return table.over_window(frame).select(time, *(result.over(window) for result in results))
    if isinstance(query, Sessions):
        groups = Session.with_gap(lit(query.gap).millis)
    elif query.panes == 1:
        groups = Tumble.over(lit(query.slide).millis)
    else:
        groups = Slide.over(lit(query.panes * query.slide).millis).every(lit(query.slide).millis)
    return table.window(groups.on(time).alias("w")).group_by(window, *keys).select(*keys, window.start, *results)


def _plan(table: Table, query: Query, schema: pa.Schema) -> Table:
    match query:
        case Grouped(keys, calls, percent):
            kept = table.where(col("f") < percent) if percent else table
            return kept.group_by(*map(col, keys)).select(*map(col, keys), *(_aggregate(one, schema) for one in calls))
        case Top2(key, value):
            return table.group_by(col(key)).flat_aggregate(call("top2", col(value))).select(col(key), col("value"))
        case Haversine():
            return table.select(call("haversine", *map(col, "abcd")))
        case Formula(name):
            spellings = formulas.ALL[name]
            result = call_sql(spellings.ours)
            return table.group_by(col("k")).select(col("k"), result) if spellings.is_aggregate else table.select(result)
        case WordCount():
            return table.flat_map(call("split", col("line"))).group_by(col("word")).select(col("word"), call("count"))
        case Moving() | Sliding() | Sessions():
            return _windows(table, query, schema)
        case Changelog("top2_incremental"):
            tops = table.group_by(col("k")).flat_aggregate(call("top2_incremental", col("v")))
            return tops.select(col("k"), col("value"))
        case Changelog(function):
            arguments = map(col, "vw" if function == "weighted_avg" else "v")
            return table.group_by(col("k")).select(col("k"), call(function, *arguments))
        case PricingSummary():
            return _pricing_summary(table)


def _standing(changes: Any) -> pl.DataFrame:
    frame = pl.DataFrame(changes)
    net = frame.group_by(frame.columns[1:]).agg(
        net=pl.col("op").str.starts_with("+").cast(pl.Int64).mul(2).sub(1).sum()
    )
    return net.filter(pl.col("net") > 0).drop("net")


def ways(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    streams = isinstance(query, Changelog | Timed)
    environment = TableEnvironment.create(
        EnvironmentSettings.in_streaming_mode() if streams else EnvironmentSettings.in_batch_mode()
    )
    environment.get_config().set("parallelism.default", str(threads))
    if isinstance(query, Formula):
        environment.get_config().set_local_timezone(formulas.ZONE)
        environment.load_plugin(BUILD / "pricing.so")
    if isinstance(query, Changelog):
        if query.step_rows:
            environment.get_config().set("table.exec.mini-batch.enabled", "true")
            environment.get_config().set("table.exec.mini-batch.size", str(query.step_rows))

        def changes() -> Any:
            return _plan(environment.from_arrow(data, "op"), query, data.schema).to_arrow_changelog()

        # As any consumer of a stream does, the timed run lets go of each batch.
        yield Way(lambda: sum(map(len, changes())), lambda _: _standing(changes().read_all()))
        return
    timed: dict[str, Any] = {}
    if isinstance(query, Timed):
        timed = {"rowtime": "t", "watermark_delay": datetime.timedelta(milliseconds=query.delay)}
    run: Callable[[], Any] = lambda: _plan(environment.from_arrow(data, **timed), query, data.schema).to_arrow()  # noqa: E731
    yield Way(run)
