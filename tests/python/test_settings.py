"""A setting is honoured or refused."""

import datetime
import time

import lanefold
import pyarrow as pa
import pytest
from lanefold.table import EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import UNBOUNDED_ROW, col, row_interval
from lanefold.table.window import Over, Tumble


def environment(settings, streaming=True):
    env = TableEnvironment.create(EnvironmentSettings(streaming))
    for key, value in settings.items():
        env.get_config().set(key, value)
    return env


def with_a_pause(env):
    """Three rows of one key, and after a pause two more."""

    def batches():
        yield pa.record_batch({"k": [0] * 3, "t": [1, 2, 3], "v": [1, 2, 4]})
        yield pa.record_batch({"k": [1], "t": [4], "v": [0]})
        time.sleep(0.05)
        yield pa.record_batch({"k": [0] * 2, "t": [5, 6], "v": [8, 16]})

    reader = pa.RecordBatchReader.from_batches(pa.schema(dict.fromkeys("ktv", pa.int64())), batches())
    return env.from_arrow(reader, rowtime="t", watermark_delay=datetime.timedelta(0))


def by_key(table):
    return table.group_by(col("k")).select(col("v").sum)


def running(table):
    frame = Over.partition_by(col("k")).order_by(col("t")).preceding(UNBOUNDED_ROW).alias("w")
    return table.over_window(frame).select(col("v").sum.over(col("w")))


def in_pairs(table):
    pairs = table.window(Tumble.over(row_interval(2)).on(col("t")).alias("w"))
    return pairs.group_by(col("w"), col("k")).select(col("v").sum)


@pytest.mark.parametrize(("query", "kept", "forgotten"), [(by_key, 31, 24), (running, 31, 24), (in_pairs, 12, 24)])
@pytest.mark.parametrize(
    "read",
    [lambda table: table.to_arrow().column(0).to_pylist(), lambda table: [row[0] for row in table.execute().collect()]],
)
def test_idle_state_is_forgotten_in_streaming_mode(query, kept, forgotten, read):
    def highest(ttl, streaming=True):
        return max(read(query(with_a_pause(environment({"table.exec.state.ttl": ttl}, streaming)))))

    assert highest("20 ms") == forgotten
    assert highest("1h") == highest("0") == highest("20 ms", streaming=False) == kept


def test_the_retention_is_that_of_the_time_of_execution():
    env = environment({})
    table = by_key(with_a_pause(env))
    env.get_config().set_idle_state_retention(datetime.timedelta(milliseconds=20))
    assert env.get_config().get_idle_state_retention() == datetime.timedelta(milliseconds=20)
    assert [str(row.get_row_kind()) for row in table.execute().collect() if row[0] == 8] == ["+I", "-U"]


@pytest.mark.parametrize(
    ("text", "seconds"), [("5000", 5), ("2 s", 2), ("1min", 60), ("2 Hours", 7200), ("1 d", 86400), ("PT1M30S", 90)]
)
def test_durations_are_spelt_as_in_flink(text, seconds):
    assert (
        environment({"table.exec.state.ttl": text}).get_config().get_idle_state_retention().total_seconds() == seconds
    )


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("table.exec.state.ttl", "1.5 s", "must be a whole number of ms"),
        ("table.exec.state.ttl", "-1", "must be a whole number of ms"),
        ("table.exec.state.tll", "1 s", "does not have the setting"),
        ("lanefold.backed", "row", "does not have the setting"),
        ("table.exec.mini-batch.enabled", "yes", "must be true or false"),
        ("table.local-time-zone", "Europe/Atlantis", "time zone"),
        ("table.exec.legacy-cast-behaviour", "ENABLED", "can only be disabled"),
        ("table.exec.emit.early-fire.enabled", "true", "can only be false"),
        ("table.exec.source.idle-timeout", "10 s", "can only be 0"),
        ("execution.runtime-mode", "batch", "cannot differ from the mode"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(key, value, cause):
    with pytest.raises(lanefold.Error, match=cause) as caught:
        environment({key: value}).from_elements([1]).to_arrow()
    assert key in str(caught.value)


def test_tuning_and_defaults_are_taken(capsys):
    env = environment(
        {
            "table.optimizer.agg-phase-strategy": "TWO_PHASE",
            "table.exec.mini-batch.allow-latency": "5 s",
            "table.local-time-zone": "UTC",
            "table.exec.source.idle-timeout": "0 ms",
            "table.exec.resource.default-parallelism": "2",
            "table.display.max-column-width": "6",
        }
    )
    table = env.from_elements(["abcdefgh"], ["v"]).select(col("v").upper_case)
    assert "on 2 threads" in table.explain()
    table.execute().print()
    assert "| +I | ABC... |" in capsys.readouterr().out
