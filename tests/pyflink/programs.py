"""Programs for PyFlink. With only their imports changed, lanefold must print the same: see recorded.txt."""

import datetime
import decimal

import pandas as pd
from pyflink.common import Row
from pyflink.table import DataTypes, EnvironmentSettings, MapView, TableEnvironment
from pyflink.table.expression import TimeIntervalUnit, TimePointUnit
from pyflink.table.expressions import (
    array,
    call,
    call_sql,
    coalesce,
    col,
    date_format,
    if_then_else,
    lit,
    timestamp_diff,
    to_timestamp,
)
from pyflink.table.udf import AggregateFunction, ScalarFunction, TableAggregateFunction, udaf, udf, udtaf, udtf
from pyflink.table.window import Slide, Tumble

ORDERS = [(1, "tea", 3, 1.5), (2, "latte", 6, 2.25), (3, "tea", 5, None), (4, "mocha", 8, 1e10), (5, "tea", 4, 0.5)]


def environment(streaming):
    t_env = TableEnvironment.create(
        EnvironmentSettings.in_streaming_mode() if streaming else EnvironmentSettings.in_batch_mode()
    )
    t_env.get_config().set("parallelism.default", "1")
    t_env.get_config().set("pipeline.global-job-parameters", "factor:3")
    return t_env, t_env.from_elements(ORDERS, ["id", "drink", "price", "tip"])


def show(table, ordered=True):
    with table.execute().collect() as rows:
        lines = [f"{one.get_row_kind()} {one}" for one in rows]
    print(table.get_schema().get_field_names(), *(lines if ordered else sorted(lines)), sep="\n")


def projections():
    t_env, orders = environment(streaming=True)
    orders.execute().print()
    t_env.create_temporary_view("orders", orders)
    table = t_env.from_path("orders").where((col("price") > 3) & col("drink").in_("tea", "mocha"))
    table = table.add_columns((col("price") * 2).alias("double"), col("id") % 2).rename_columns(
        col("drink").alias("name")
    )
    table.print_schema()
    table = table.add_or_replace_columns(coalesce(col("tip"), 0.0).alias("tip")).drop_columns(col("id"))
    show(table)
    show(
        orders.select(
            orders.drink.upper_case + "!",
            orders.drink.substring(2, 2),
            if_then_else(orders.tip.is_null, "no", "ok"),
            orders.price.cast(DataTypes.INT()),
        )
    )
    typed = DataTypes.ROW(
        [
            DataTypes.FIELD("d", DataTypes.DECIMAL(6, 2)),
            DataTypes.FIELD("day", DataTypes.DATE()),
            DataTypes.FIELD("xs", DataTypes.ARRAY(DataTypes.INT())),
        ]
    )
    t_env.from_elements([(decimal.Decimal("1.25"), datetime.date(1969, 7, 20), [1, None])], typed).alias(
        "amount"
    ).execute().print()
    orders.where(col("id") < 0).execute().print()


def changelogs():
    _, orders = environment(streaming=True)
    totals = orders.group_by(col("drink")).select(
        col("drink"), col("price").sum.alias("total"), col("tip").count + 1, col("price").avg
    )
    totals.execute().print()
    show(totals.select(col("total").max, col("total").count.distinct))
    show(orders.select(col("drink")).distinct())


def batches():
    t_env, orders = environment(streaming=False)
    orders.order_by(col("drink").desc, col("price").asc).limit(3, 1).execute().print()
    show(
        orders.group_by(col("drink")).select(col("drink"), col("price").min, col("price").max, col("tip").sum),
        ordered=False,
    )
    show(orders.where(col("id") < 0).select(col("id").count, col("id").sum))
    frame = pd.DataFrame({"k": ["a", "b", "a"], "v": [1.0, 2.0, 6.0]})
    mean = udaf(lambda v: v.mean(), result_type=DataTypes.DOUBLE(), func_type="pandas")
    print(
        t_env.from_pandas(frame)
        .group_by(col("k"))
        .select(col("k"), mean(col("v")).alias("mean"))
        .order_by(col("k"))
        .to_pandas()
        .values.tolist()
    )


class Scaled(ScalarFunction):
    def open(self, function_context):
        self.factor = int(function_context.get_job_parameter("factor", "1"))

    def eval(self, value):
        return None if value is None else value * self.factor


def scalar_and_table_functions():
    t_env, orders = environment(streaming=False)
    t_env.create_temporary_system_function("scaled", udf(Scaled(), result_type=DataTypes.DOUBLE()))
    add = udf(lambda a, b: a + b, result_type=DataTypes.BIGINT(), func_type="pandas")
    show(orders.select(call("scaled", col("tip")), add(col("id"), col("price")).alias("both")))

    @udtf(result_types=[DataTypes.STRING(), DataTypes.INT()])
    def vowels(word):
        yield from ((letter, i) for i, letter in enumerate(word) if letter in "eo" and word != "tea")

    drinks = orders.select(col("drink")).where(col("drink") != "mocha")
    show(drinks.join_lateral(vowels(col("drink")).alias("letter", "position")))
    show(drinks.left_outer_join_lateral(vowels(col("drink"))))
    pair = DataTypes.ROW([DataTypes.FIELD("id", DataTypes.BIGINT()), DataTypes.FIELD("label", DataTypes.STRING())])
    show(orders.map(udf(lambda row: Row(row.id + 1, row.drink * 2), result_type=pair)))
    show(
        orders.map(
            udf(lambda frame: pd.concat([frame.price, frame.drink], axis=1), result_type=pair, func_type="pandas")
        )
    )
    show(
        orders.flat_map(
            udtf(
                lambda row: [(row[0], n) for n in range(row[0] - 3)],
                result_types=[DataTypes.BIGINT(), DataTypes.BIGINT()],
            )
        ).alias("id", "n")
    )


class WeightedAvg(AggregateFunction):
    def create_accumulator(self):
        return Row(0, 0)

    def accumulate(self, accumulator, value, weight):
        accumulator[0] += value * weight
        accumulator[1] += weight

    def retract(self, accumulator, value, weight):
        self.accumulate(accumulator, value, -weight)

    def merge(self, accumulator, accumulators):
        for other in accumulators:
            accumulator[0] += other[0]
            accumulator[1] += other[1]

    def get_value(self, accumulator):
        return accumulator[0] // accumulator[1] if accumulator[1] else None

    def get_result_type(self):
        return DataTypes.BIGINT()

    def get_accumulator_type(self):
        return DataTypes.ROW(
            [DataTypes.FIELD("total", DataTypes.BIGINT()), DataTypes.FIELD("weight", DataTypes.BIGINT())]
        )


class Kinds(AggregateFunction):
    def create_accumulator(self):
        return Row(MapView())

    def accumulate(self, accumulator, row):
        accumulator[0].put(row.drink, 1)

    def get_value(self, accumulator):
        return Row(len(list(accumulator[0].keys())), max(accumulator[0].keys(), default=None))


class Top2(TableAggregateFunction):
    def create_accumulator(self):
        return []

    def accumulate(self, accumulator, value):
        accumulator[:] = sorted([*accumulator, value], reverse=True)[:2]

    def emit_value(self, accumulator):
        yield from (Row(value, rank + 1) for rank, value in enumerate(accumulator))


def aggregate_functions():
    t_env, orders = environment(streaming=True)
    t_env.create_temporary_function("weighted_avg", WeightedAvg())
    totals = orders.group_by(col("drink")).select(col("price").sum.alias("total"), col("id").count.alias("n"))
    print(totals.select(call("weighted_avg", col("total"), col("n")).alias("mean")).to_pandas().values.tolist())
    kinds = udaf(
        Kinds(),
        result_type=DataTypes.ROW(
            [DataTypes.FIELD("n", DataTypes.BIGINT()), DataTypes.FIELD("highest", DataTypes.STRING())]
        ),
        accumulator_type=DataTypes.ROW(
            [DataTypes.FIELD("seen", DataTypes.MAP_VIEW(DataTypes.STRING(), DataTypes.INT()))]
        ),
    )
    print(orders.aggregate(kinds.alias("a", "b")).select(col("a"), col("b")).to_pandas().values.tolist())
    top2 = udtaf(
        Top2(),
        result_type=DataTypes.ROW(
            [DataTypes.FIELD("price", DataTypes.BIGINT()), DataTypes.FIELD("place", DataTypes.INT())]
        ),
        accumulator_type=DataTypes.ARRAY(DataTypes.BIGINT()),
    )
    ranked = (
        orders.group_by(col("drink"))
        .flat_aggregate(top2(col("price")).alias("p", "r"))
        .select(col("drink"), col("p"), col("r"))
    )
    print(sorted(ranked.to_pandas().values.tolist()))


class Modes(AggregateFunction):
    def create_accumulator(self):
        return Row(MapView())

    def accumulate(self, accumulator, value):
        accumulator[0].remove("never there")
        accumulator[0][value] = (accumulator[0][value] or 0) + 1

    def get_value(self, accumulator):
        return max(accumulator[0].values(), default=0) * 10 / 4


class Calls(ScalarFunction):
    def __init__(self):
        self.seen = []

    def eval(self, value):
        self.seen.append(value)
        return len(self.seen)


def values():
    t_env, orders = environment(streaming=False)
    numbers = t_env.from_elements([(2,), (None,), (1,)], ["a"])
    for key in (col("a"), col("a").asc, col("a").desc):
        show(numbers.order_by(key))
    counted = numbers.select(udf(Calls(), result_type=DataTypes.INT())(col("a")))
    show(counted)
    show(counted)
    ends = DataTypes.ROW([DataTypes.FIELD("lo", DataTypes.BIGINT()), DataTypes.FIELD("hi", DataTypes.BIGINT())])
    show(numbers.map(udf(lambda row: Row(hi=6 if "a" in row else 0, lo=4), result_type=ends)))
    print("lo" in Row(lo=4), 4 in Row(lo=4), 4 in Row(4), [1 in row for row in numbers.execute().collect()])
    t_env, orders = environment(streaming=True)
    counts = DataTypes.ROW([DataTypes.FIELD("counts", DataTypes.MAP_VIEW(DataTypes.STRING(), DataTypes.INT()))])
    modes = udaf(Modes(), result_type=DataTypes.BIGINT(), accumulator_type=counts)
    print(orders.select(modes(col("drink"))).to_pandas().values.tolist())
    t_env.get_config().set_idle_state_retention(datetime.timedelta(hours=1))
    show(orders.group_by(col("drink")).select(col("drink"), col("price").min))


def windows():
    t_env, _ = environment(streaming=False)
    start = datetime.datetime(2026, 1, 1)
    frame = pd.DataFrame(
        {
            "k": list("aabab"),
            # No gap before the last row: in batch mode, Flink then loses that row's sliding windows.
            "ts": [start + datetime.timedelta(seconds=s) for s in (1, 7, 8, 12, 17)],
            "v": [1, 2, 4, 8, 16],
        }
    )
    events = t_env.from_pandas(frame, [DataTypes.STRING(), DataTypes.TIMESTAMP(3), DataTypes.BIGINT()]).alias(
        "k", "ts", "v"
    )
    for window in (Tumble.over(lit(10).seconds), Slide.over(lit(20).seconds).every(lit(10).seconds)):
        grouped = events.window(window.on(col("ts")).alias("w")).group_by(col("w"), col("k"))
        show(
            grouped.select(col("k"), col("w").start.alias("s"), col("w").end.alias("e"), col("v").sum.alias("total")),
            ordered=False,
        )


def built_ins():
    t_env, orders = environment(streaming=False)
    text = col("s")
    texts = t_env.from_elements([(" ab1,é22, ",), ("",), ('{"a": [1.50, "x"]}',), ("a\\b",)], ["s"])
    replaced = text.regexp_replace("([a-z])|2*", "$1"), text.replace("", "-"), text.trim(), text.trim_leading(" a")
    found = text.like("%\\_"), text.regexp("[0-9],"), text.regexp_extract("(b)(1)?", 2), lit("2").position(text)
    parts = text.split_index(",", 1), text.split_index(",", 0), text.json_value("$.a[0]"), text.starts_with("")
    show(texts.select(*replaced, *found, *parts, text.try_cast(DataTypes.INT())))

    time = col("t")
    written = t_env.from_elements([("2024-01-31 23:10:05.123",), ("1975-12-28 12:00:00",), ("soon",)], ["s"])
    times = written.select(to_timestamp(text).alias("t"))
    leap_day = to_timestamp("2024-02-29 23:30:00")
    units = TimeIntervalUnit.QUARTER, TimeIntervalUnit.WEEK, TimeIntervalUnit.HOUR
    show(times.select(*(time.extract(unit) for unit in units), *(time.floor(unit) for unit in units)))
    show(
        times.select(
            time.ceil(TimeIntervalUnit.MINUTE),
            time + lit(1).months,
            timestamp_diff(TimePointUnit.MONTH, time, leap_day),
            timestamp_diff(TimePointUnit.DAY, leap_day, time),
            date_format(time, "EEE d MMM yy, h:mm a .SS"),
            call_sql("EXTRACT(DOW FROM t)").alias("dow"),
            call_sql("EXTRACT(MICROSECOND FROM t)").alias("fraction"),
        )
    )

    drink, price = col("drink"), col("price")
    show(orders.select(array(price, 7).at(2), call("greatest", col("tip"), price)))
    grouped = orders.group_by(drink).select(
        drink, price.percentile(0.75), drink.list_agg("+"), col("tip").array_agg.cardinality
    )
    show(grouped, ordered=False)


for program in (
    projections,
    changelogs,
    batches,
    scalar_and_table_functions,
    aggregate_functions,
    values,
    windows,
    built_ins,
):
    print(f"== {program.__name__}")
    program()
