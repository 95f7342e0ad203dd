import datetime
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import traceback

import duckdb
import lanefold
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conftest import ROOT
from lanefold.common import Row, RowKind
from lanefold.table import AggregateFunction, EnvironmentSettings, ScalarFunction, TableEnvironment
from lanefold.table.expressions import call, col, lit, row_interval
from lanefold.table.udf import udaf, udf, udtf
from lanefold.table.window import Over, Session, Slide, Tumble


@pytest.fixture
def stream():
    return TableEnvironment.create(EnvironmentSettings.in_streaming_mode())


@pytest.fixture
def batch():
    return TableEnvironment.create(EnvironmentSettings.new_instance().in_batch_mode().build())


def rows(table):
    return [tuple(row.values()) for row in table.to_arrow().to_pylist()]


def changes(table):
    return [tuple(row.values()) for row in table.to_arrow_changelog().read_all().to_pylist()]


def endless(pulled):
    def batches():
        for i in itertools.count():
            pulled.append(i)
            yield pa.record_batch({"v": [i] * 1000})

    return pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), batches())


def test_pyflink_programs_print_the_same_with_only_their_imports_changed():
    source = (ROOT / "tests/pyflink/programs.py").read_text().replace("from pyflink.", "from lanefold.")
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout == (ROOT / "tests/pyflink/recorded.txt").read_text()


DATA = {"k": ["a", "a much longer key than twelve bytes", None, "a"], "v": [1, 2, 4, None]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.table(DATA),
        lambda: pa.record_batch(DATA),
        lambda: pa.table(DATA).to_reader(1),
        lambda: pl.DataFrame(DATA),
        lambda: pl.DataFrame(DATA).cast({"k": pl.Categorical}),
        lambda: pd.DataFrame(DATA).astype({"k": "category", "v": "Int64"}),
        lambda: duckdb.from_arrow(pa.table(DATA)),
    ],
)
def test_data_comes_from_any_arrow_library_and_goes_back(batch, make):
    result = (
        batch.from_arrow(make())
        .group_by(col("k"))
        .select(col("k").upper_case.alias("k"), col("v").sum.alias("v"))
        .order_by(col("v"))
        .to_arrow()
    )
    result.validate(full=True)
    assert (
        pl.from_arrow(result).rows()
        == duckdb.from_arrow(result).fetchall()
        == [("A", 1), (DATA["k"][1].upper(), 2), (None, 4)]
    )


def test_a_column_that_is_passed_on_is_not_copied(batch):
    data = pa.table({"v": range(10)})
    assert (
        batch.from_arrow(data).select(col("v")).to_arrow()["v"].chunk(0).buffers()[1].address
        == data["v"].chunk(0).buffers()[1].address
    )


def test_a_reader_says_so_when_it_is_read_twice(batch):
    table = batch.from_arrow(pa.table(DATA).to_reader())
    assert len(rows(table)) == 4
    with pytest.raises(lanefold.Error, match="can be read only once"):
        table.to_arrow()


@pytest.mark.parametrize("kinds", [["+I", "+I", "-U", "+U", "-D"], [0, 0, 1, 2, 3]])
def test_row_kinds_come_in_and_go_out(stream, kinds):
    source = stream.from_arrow(pa.table({"op": kinds, "v": [5, 7, 7, 6, 5]}), row_kind="op")
    assert rows(source) == [(6,)]
    table = source.select(col("v").max)
    assert changes(table) == [("+I", 5), ("-U", 5), ("+U", 7), ("-U", 7), ("+U", 5), ("-U", 5), ("+U", 6)]
    assert list(table.execute().collect())[1] == Row.of_kind(RowKind.UPDATE_BEFORE, 5)
    assert rows(table) == [(6,)]
    stream.get_config().set("table.exec.mini-batch.enabled", "true").set("table.exec.mini-batch.size", "2")
    assert changes(table) == [("+I", 7), ("-U", 7), ("+U", 6)]


def test_a_bad_row_kind_is_named(stream):
    with pytest.raises(lanefold.Error, match=r"must be \+I, -U, \+U, -D or a code from 0 to 3, but is 'insert'"):
        rows(stream.from_arrow(pa.table({"op": ["insert"], "v": [1]}), row_kind="op"))


def test_an_empty_stream_gives_no_row_and_an_empty_batch_gives_one(stream, batch):
    empty = pa.table({"v": pa.array([], pa.int32())})
    assert rows(stream.from_arrow(empty).select(col("v").count)) == []
    assert rows(batch.from_arrow(empty).select(col("v").count)) == [(0,)]


def test_the_final_table_of_a_long_changelog_is_right(stream):
    data = pa.table({"v": range(200_000)})
    counts = (
        stream.from_arrow(data)
        .group_by(col("v") % 3)
        .select(col("v").count.alias("n"), col("v").max.alias("m"))
        .to_arrow_changelog()
    )
    assert sorted(rows(stream.from_arrow(counts, row_kind="op"))) == [(66666, 199997), (66667, 199998), (66667, 199999)]


def test_native_table_aggregates_and_windows(stream):
    times = [datetime.datetime(2026, 1, 1, 0, 0, second) for second in (1, 2, 14, 3, 30)]
    data = pa.table({"ts": times, "v": [5, 9, 7, 100, 1]})
    late = stream.from_arrow(data, rowtime="ts", watermark_delay=datetime.timedelta(seconds=1)).rename_columns(
        col("ts").alias("at")
    )
    tumbling = late.window(Tumble.over(lit(10).seconds).on(col("at")).alias("w")).group_by(col("w"))
    with pytest.warns(lanefold.DroppedRowsWarning, match="dropped 1 late row"):
        top = rows(tumbling.flat_aggregate(call("top2", col("v"))).select(col("value"), col("rank")))
    assert top == [(9, 1), (5, 2), (7, 1), (1, 1)]
    result = tumbling.select(col("v").sum).execute()
    with pytest.warns(lanefold.DroppedRowsWarning, match="dropped 1 late row"):
        result.wait()
    assert result.get_metrics()["late_rows"] == 1
    table = stream.from_arrow(data)
    sessions = table.window(Session.with_gap(lit(11).seconds).on(col("ts")).alias("w")).group_by(col("w"))
    assert [(end.second, total) for end, total in rows(sessions.select(col("w").end, col("v").sum))] == [
        (25, 121),
        (41, 1),
    ]
    counted = table.window(Slide.over(row_interval(2)).every(row_interval(1)).on(col("ts")).alias("w")).group_by(
        col("w")
    )
    assert rows(counted.select(col("v").sum)) == [(14,), (16,), (107,), (101,)]
    assert changes(table.flat_aggregate(call("top_n", col("v"), 1)).select(col("value")))[-2:] == [
        ("-D", 9),
        ("+I", 100),
    ]


def test_rows_in_order_are_never_late(stream):
    data = pa.table({"ts": pa.array([0, 59, 59, 59, 60], pa.timestamp("s"))})
    table = stream.from_arrow(data, rowtime="ts", watermark_delay=datetime.timedelta(0))
    minutes = table.window(Tumble.over(lit(1).minutes).on(col("ts")).alias("w")).group_by(col("w"))
    assert rows(minutes.select(col("ts").count)) == [(4,), (1,)]
    frames = table.over_window(Over.order_by(col("ts")).alias("w"))
    assert rows(frames.select(col("ts").count.over(col("w")))) == [(1,), (4,), (4,), (4,), (5,)]


def test_one_window_feeds_another_by_its_rowtime(stream):
    pulled = []

    def batches():
        for time_ in (0, 4, 12, 25, 31, 47):
            pulled.append(time_)
            yield pa.record_batch({"t": [time_]})

    reader = pa.RecordBatchReader.from_batches(pa.schema({"t": pa.int64()}), batches())
    table = stream.from_arrow(reader, rowtime="t", watermark_delay=datetime.timedelta(0))
    tens = table.window(Tumble.over(lit(10).millis).on(col("t")).alias("w")).group_by(col("w"))
    counts = tens.select(col("w").rowtime.alias("at"), col("t").count.alias("n"))
    twenties = counts.window(Tumble.over(lit(20).millis).on(col("at")).alias("w")).group_by(col("w"))
    with twenties.select(col("w").start, col("n").sum).execute().collect() as results:
        assert [(*row, pulled[-1]) for row in results] == [(0, 3, 25), (20, 2, 47), (40, 1, 47)]


def test_lag_and_row_number(stream):
    table = stream.from_arrow(pa.table({"t": [3, 1, 1, 2], "k": list("aaab"), "v": [0.5, 1.5, None, 7.0]}))
    ordered = table.over_window(Over.partition_by(col("k")).order_by(col("t")).alias("w"))
    calls = call("row_number"), call("lag", col("v")), call("lag", col("v"), 2, -1)
    assert rows(ordered.select(*(one.over(col("w")) for one in calls))) == [
        (1, None, -1.0),
        (2, 1.5, -1.0),
        (1, None, -1.0),
        (3, None, 1.5),
    ]


def test_python_aggregates_run_in_windows_and_frames(stream):
    class Total(AggregateFunction):
        def create_accumulator(self):
            return [0]

        def accumulate(self, total, value):
            total[0] += value

        def merge(self, total, others):
            total[0] += sum(other[0] for other in others)

        def get_value(self, total):
            return total[0]

    table = stream.from_arrow(pa.table({"t": [0, 18, 9, 40], "v": [1, 2, 4, 8]}))
    functions = [
        udaf(Total, result_type="BIGINT"),
        udaf(lambda v: v.sum(), result_type="BIGINT", func_type="pandas"),
        udaf(pc.sum, result_type="BIGINT", func_type="arrow"),
    ]
    sessions = table.window(Session.with_gap(lit(10).millis).on(col("t")).alias("w")).group_by(col("w"))
    assert rows(sessions.select(*(function(col("v")) for function in functions))) == [(7, 7, 7), (8, 8, 8)]
    frames = table.over_window(Over.order_by(col("t")).preceding(row_interval(1)).alias("w"))
    assert rows(frames.select(*(function(col("v")).over(col("w")) for function in functions))) == [
        (n, n, n) for n in (1, 5, 6, 10)
    ]
    with pytest.raises(lanefold.Error, match=r"Total.* has no retract, which input with retractions needs"):
        table.group_by(col("t")).select(col("v").sum.alias("v")).select(functions[0](col("v")))


def test_vectorized_functions_see_only_the_rows_that_count(batch):
    table = batch.from_arrow(pa.table({"v": range(150_000)}))
    sizes = []
    inverse = udf(
        lambda v: sizes.append(len(v)) or pc.divide_checked(1_000_000, v), result_type="BIGINT", func_type="arrow"
    )
    assert rows(table.select((col("v") > 0).then(inverse(col("v")), -1)))[:3] == [(-1,), (1_000_000,), (500_000,)]
    sizes.clear()
    assert rows(table.select(inverse(inverse(col("v") + 1))))[-1] == (166_666,)
    assert sorted(sizes) == [18_928] * 2 + [65_536] * 4


def test_open_close_and_determinism(batch):
    events = []

    class Noisy(ScalarFunction):
        def open(self, context):
            events.append("open")
            self.calls = context.get_metric_group().counter("calls")

        def eval(self, value):
            self.calls.inc()
            return value

        def close(self):
            events.append("close")

    tickets = itertools.count()
    table = batch.from_elements([1, 2, 3], ["v"]).select(
        udf(Noisy, result_type="INT")(col("v")),
        udf(lambda: next(tickets), result_type="INT", deterministic=False)(),
        udf(lambda: events.count("x"), result_type="INT")(),
    )
    assert events == []
    result = table.execute()
    assert list(result.collect()) == [Row(1, 0, 0), Row(2, 1, 0), Row(3, 2, 0)]
    assert events == ["open", "close"]
    assert result.get_metrics() == {"Noisy.calls": 3}


@pytest.mark.parametrize(
    "read",
    [
        lambda table: table.to_arrow(),
        lambda table: table.to_arrow_changelog().read_all(),
        lambda table: list(table.execute().collect()),
    ],
)
def test_a_python_exception_keeps_its_traceback(stream, read):
    @udf(result_type="DOUBLE")
    def inverse(value):
        return 1 / value

    with pytest.raises(lanefold.Error, match="inverse failed at row 2: ZeroDivisionError") as caught:
        read(stream.from_elements([1, 0], ["v"]).select(inverse(col("v"))))
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].line == "return 1 / value"


def test_a_result_of_the_wrong_size_is_refused(batch):
    table = batch.from_elements([1], ["v"])
    with pytest.raises(lanefold.Error, match="gives 0 results for 1 rows"):
        rows(table.select(udf(lambda v: v.head(0), result_type="BIGINT", func_type="pandas")(col("v"))))
    with pytest.raises(lanefold.Error, match=r"cannot become ROW<f0 INT, f1 INT>: its length is 1"):
        rows(table.join_lateral(udtf(lambda v: [(v,)], result_types=["INT", "INT"])(col("v"))))


def test_each_execution_has_a_deep_copy_of_a_function(batch):
    class Seen:
        def __init__(self):
            self.values, self.module = [], itertools

        def __call__(self, value):
            self.values.append(value)
            return len(self.values)

        eval = __call__

    class SeenFunction(Seen, ScalarFunction):
        pass

    numbers, function = batch.from_elements([5, 6], ["v"]), SeenFunction()
    for form in (function, Seen(), Seen().eval):
        table = numbers.select(udf(form, result_type="INT")(col("v")))
        assert rows(table) == rows(table) == [(1,), (2,)]
    assert function.values == []
    function.lock = threading.Lock()
    with pytest.raises(lanefold.Error, match=r"SeenFunction cannot be copied .* in open\(\)"):
        rows(numbers.select(udf(function, result_type="INT")(col("v"))))


def test_dropped_retractions_bring_a_warning_on_the_callers_line(stream):
    data = pa.table({"op": ["-D", "-D", "+I"], "v": [1, 2, 3]})
    source = stream.from_arrow(data, row_kind="op")
    grouped = source.group_by(col("v")).select(col("v"))
    for read in (
        source.to_pandas,
        grouped.to_arrow,
        grouped.to_arrow_changelog().read_all,
        grouped.execute().wait,
        lambda: next(grouped.execute().collect()),
        lambda: lanefold.compare(data, "sum(v)", "v", row_kind="op"),
    ):
        with pytest.warns(lanefold.DroppedRowsWarning, match="dropped 2 retractions") as caught:
            read()
        assert [warning.filename for warning in caught] == [__file__]


def test_streams_are_pulled_lazily(stream):
    pulled = []
    reader = stream.from_arrow(endless(pulled)).select(col("v").sum).to_arrow_changelog()
    assert pulled == []
    assert reader.read_next_batch().num_rows == 1
    assert pulled == [0]
    assert rows(stream.from_arrow(endless([])).where(col("v") > 2).limit(2, 999)) == [(3,), (4,)]


def test_ctrl_c_interrupts_and_other_threads_run_meanwhile(batch):
    chunk = pa.record_batch({"v": range(1 << 20)})
    table = batch.from_arrow(pa.Table.from_batches([chunk] * 20_000)).select(col("v").sin.sum)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    # The timer is a Python thread, so it can fire only if the query lets go of the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        table.to_arrow()
    assert time.monotonic() - start < 10


def test_explain_threads_and_job_parameters(batch):
    batch.get_config().set("parallelism.default", "2").set("hashcode_factor", "2").set("lanefold.isa", "portable")
    table = (
        batch.from_elements([("a", 1.0)], ["k", "v"])
        .group_by(col("k"))
        .select(call("hash_code", col("k")), col("v").sum)
    )
    assert "sum(DOUBLE) -> DOUBLE on loop, portable\n  on 2 threads" in table.explain()
    assert rows(table) == [(194, 1.0)]


def test_mistakes_show_on_the_line_that_makes_them(batch):
    table = batch.from_elements([(1, "a")], ["v", "k"])
    with pytest.raises(lanefold.Error, match="there is no column 'w'"):
        table.select(col("w"))
    with pytest.raises(lanefold.Error, match="there is no column 'v'"):
        table.group_by(col("k")).select(col("v"))
    with pytest.raises(TypeError, match="use &"):
        table.where(col("v") > 0 and col("v") < 2)
    for unsupported in (
        lambda: batch.sql_query("SELECT 1"),
        lambda: table.join(table),
        lambda: table.execute_insert("sink"),
    ):
        with pytest.raises(NotImplementedError, match="Use DuckDB or Flink"):
            unsupported()


def test_compare_sets_python_forms_beside_the_native_ones():
    data = pa.table({"a": range(2000), "b": range(2000)})
    forms = {
        "python": udf(lambda a, b: a + b, result_type="BIGINT"),
        "pandas": udf(lambda a, b: a + b, result_type="BIGINT", func_type="pandas"),
    }
    comparison = lanefold.compare(data, "add(a, b)", **forms)
    assert comparison.agree
    assert list(comparison.seconds) == ["Python row", "pandas", "native row", "native vectorized"]
    assert comparison.result.column(0)[-1].as_py() == 3998
    assert "native gives (2) but Python row gives (0)" in str(
        lanefold.compare(data, "add(a, b)", python=udf(lambda a, b: a - b, result_type="BIGINT"))
    )
