"""Planning saves work where no program can tell."""

import os

import lanefold
import pandas as pd
import pyarrow as pa
import pytest
from lanefold import _native
from lanefold.table import DataTypes, EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import call, col, lit

DATA = pa.table({"k": ["a", "b", "a"], "v": [1, 2, 3]})


def sums(environment, data=DATA):
    return environment.from_arrow(data).group_by(col("k")).select(col("k"), col("v").sum.alias("total"))


def rows(table):
    return sorted(tuple(row.values()) for row in table.to_arrow().to_pylist())


@pytest.fixture
def batch():
    return TableEnvironment.create(EnvironmentSettings.in_batch_mode())


@pytest.fixture
def bindings(monkeypatch):
    """The number of queries in each operator that is made."""
    counts, make = [], _native.Operator

    def counting(catalog, job, schema, queries):
        counts.append(len(queries))
        return make(catalog, job, schema, queries)

    monkeypatch.setattr(_native, "Operator", counting)
    return counts


def test_the_operator_that_checked_a_query_runs_it_once(batch, bindings):
    table = sums(batch)
    assert rows(table) == [("a", 4), ("b", 2)]
    assert bindings == [1]
    assert rows(table) == [("a", 4), ("b", 2)]
    assert bindings == [1, 1]


def test_a_long_plan_is_checked_a_step_at_a_time(batch, bindings):
    table = batch.from_arrow(DATA)
    for _ in range(50):
        table = table.select((col("v") + 1).alias("v"))
    assert sum(bindings) < 60
    assert rows(table) == [(51,), (52,), (53,)]


def test_a_setting_that_is_made_after_the_query_holds(batch):
    table = sums(batch)
    batch.get_config().set("lanefold.backend", "none")
    with pytest.raises(lanefold.Error, match="none"):
        table.to_arrow()


def test_data_that_is_changed_after_the_query_is_read_as_it_is_then(batch):
    frame = pd.DataFrame({"k": ["a"], "v": [1], "w": [5]})
    table = sums(batch, frame)
    frame.columns = ["k", "w", "v"]
    assert rows(table) == [("a", 5)]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # Other libraries have started threads.
def test_a_forked_child_runs_a_query_that_its_parent_made(batch):
    table = sums(batch)
    if (child := os.fork()) == 0:
        try:
            os._exit(rows(table) != [("a", 4), ("b", 2)])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_grouped_fields_have_the_same_names_in_any_order(batch):
    groups = batch.from_arrow(DATA).group_by(col("k"))
    total, most = col("v").sum, call("max", col("v")).alias("most")
    assert groups.select(col("k"), total, most).to_arrow().column_names == ["k", "EXPR$0", "most"]
    assert groups.select(total, col("k"), most).to_arrow().column_names == ["EXPR$0", "k", "most"]
    assert rows(groups.select(total.alias("x"), total.alias("y"), col("k"))) == [(2, 2, "b"), (4, 4, "a")]


def test_calls_that_differ_only_in_a_type_are_kept_apart(batch):
    calls = [lit(1, type_).max for type_ in (DataTypes.INT(), DataTypes.BIGINT())]
    assert batch.from_arrow(DATA).select(*calls).to_arrow().schema.types == [pa.int32(), pa.int64()]


def test_plus_joins_strings_whatever_gives_them(batch):
    k, v = col("k"), col("v")
    table = batch.from_arrow(DATA).group_by(k).select(k + v.sum, k.max + k.min, v.sum + v.max + 1, k.upper_case + 1)
    assert rows(table) == [("a4", "aa", 8, "A1"), ("b2", "bb", 5, "B1")]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda table: table.where(col("w") > 1), "'w'"),
        (lambda table: table.where(col("v")), "must be BOOLEAN"),
        (lambda table: table.group_by(col("k")).select(col("k"), col("k").sum), "sum"),
        (lambda table: table.group_by(col("k")).select(col("v"), col("v").sum), "'v'"),
        (lambda table: table.group_by(col("k")).select(col("k"), col("v").sum.alias("k")), "more than one column"),
        (lambda table: table.flat_aggregate(call("top2", col("w"))), "'w'"),
        (lambda table: table.select(sum([col("v")] * 2000)), "limit of 500"),
    ],
)
def test_a_mistake_shows_before_the_query_runs(batch, mistake, message):
    with pytest.raises(lanefold.Error, match=message):
        mistake(batch.from_arrow(DATA))
