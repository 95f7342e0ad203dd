"""A value that crosses into or out of Python arrives whole, or is refused."""

import collections
import datetime
import fractions
import itertools
import math
import random
import struct
from decimal import Decimal

import lanefold
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lanefold.common import Row, RowKind
from lanefold.table import AggregateFunction, DataType, DataTypes, EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import col, if_then_else, lit
from lanefold.table.udf import udaf, udf, udtf

ENV = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
FIRST, LAST = datetime.datetime.min, datetime.datetime.max
PAIR = "ROW<lo INT, hi INT>"


def integers(bits):
    top = 2 ** (bits - 1)
    return [-top, top - 1, 0], lambda dice: dice.randrange(-top, top)


def floats(code, largest, smallest):
    extremes = [largest, -largest, smallest, -0.0, math.inf, -math.inf, math.nan]
    return extremes, lambda dice: struct.unpack_from(code, dice.randbytes(8))[0]


def decimals(precision, scale):
    def scaled(unscaled):
        return Decimal(f"{unscaled}E-{scale}")

    top = 10**precision - 1
    return [scaled(top), scaled(-top), scaled(1), scaled(0)], lambda dice: scaled(dice.randint(-top, top))


def times(step, zone=None):
    def at(microseconds):
        return (FIRST + datetime.timedelta(microseconds=microseconds // step * step)).replace(tzinfo=zone)

    last, epoch = ((time - FIRST) // datetime.timedelta(microseconds=1) for time in (LAST, FIRST.replace(year=1970)))
    return [at(0), at(last), at(epoch - 1)], lambda dice: at(dice.randrange(last))


SCALARS = {
    "BOOLEAN": ([False, True], lambda dice: dice.random() < 0.5),
    "TINYINT": integers(8),
    "SMALLINT": integers(16),
    "INT": integers(32),
    "BIGINT": integers(64),
    "FLOAT": floats("f", 3.4028234663852886e38, 2.0**-149),
    "DOUBLE": floats("d", 1.7976931348623157e308, 5e-324),
    "DECIMAL(38,0)": decimals(38, 0),
    "DECIMAL(38,38)": decimals(38, 38),
    "DECIMAL(8,2)": decimals(8, 2),
    "STRING": (["", "\0", "NaN", "é😀\U0010ffff" * 20], lambda dice: chr(dice.randrange(0xD800)) * dice.randrange(20)),
    "BYTES": ([b"", b"\0", b"\xff\0" * 20], lambda dice: dice.randbytes(dice.randrange(20))),
    "DATE": ([FIRST.date(), LAST.date()], lambda dice: datetime.date.fromordinal(dice.randint(1, LAST.toordinal()))),
    "TIMESTAMP(0)": times(10**6),
    "TIMESTAMP(3)": times(1000),
    "TIMESTAMP(6)": times(1),
    "TIMESTAMP_LTZ(6)": times(1, datetime.UTC),
    "TIMESTAMP(9)": (
        [pd.Timestamp.min, pd.Timestamp.max, pd.Timestamp(-1), pd.Timestamp(0, unit="ns")],
        lambda dice: pd.Timestamp(dice.randrange(1 - 2**63, 2**63)),
    ),
}

#: Each makes a type around another, and that type's values from some of the other's.
SHAPES = {
    "{}": lambda values: values,
    "ARRAY<{}>": lambda values: [values, [], values[:1]],
    "ARRAY<ROW<a {0}, b ARRAY<{0}>>>": lambda values: [[{"a": value, "b": values} for value in values]],
    "ROW<a {}, b INT>": lambda values: [{"a": value, "b": 1} for value in values],
}


def arrow_type(text):
    return pa.field(DataType(text)._type).type


def from_arrow(column):
    return ENV.from_arrow(pa.table({"v": column}))


def from_elements(values, text=None):
    schema = DataTypes.ROW([DataTypes.FIELD("v", DataType(text))]) if text else ["v"]
    return ENV.from_elements([(value,) for value in values], schema)


def from_pandas(series, text=None):
    return ENV.from_pandas(pd.DataFrame({"v": series}), text and [DataType(text)])


def collected(table):
    return [row[0] for row in table.execute().collect()]


def spelt(value):
    """Tells apart what == does not: -0.0 from 0.0, 1 from 1.0 and True, and NaN from all but itself."""
    if isinstance(value, Row | dict):
        return {name: spelt(field) for name, field in (value if isinstance(value, dict) else value.as_dict()).items()}
    if isinstance(value, list):
        return list(map(spelt, value))
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    return value if isinstance(value, Decimal) else repr(value)


class Last(AggregateFunction):
    def create_accumulator(self):
        return []

    def accumulate(self, seen, value):
        seen.append(value)

    def get_value(self, seen):
        return seen


def through_each_path(values, text):
    """The name of each path, and a table that holds the values after it."""
    table = from_arrow(pa.array(values, arrow_type(text)))
    yield "from_arrow", table
    yield "from_elements", from_elements(values, text)
    yield "collect", from_elements(collected(table), text)
    yield "to_pandas", ENV.from_pandas(table.to_pandas(), [DataType(text)])
    for kind in ("general", "arrow", "pandas"):
        yield f"{kind} function", table.select(udf(lambda v: v, result_type=text, func_type=kind)(col("v")))
    yield "table function", table.flat_map(udtf(lambda v: [(v,)], result_types=f"ROW<v {text}>")(col("v")))
    spread = udtf(lambda items: [(item,) for item in items], result_types=f"ROW<v {text}>")
    for kind, function in (("general", Last()), ("arrow", lambda column: column)):
        gathered = table.select(udaf(function, result_type=f"ARRAY<{text}>", func_type=kind)(col("v")).alias("all"))
        yield f"{kind} aggregate", gathered.flat_map(spread(col("all")))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scalar", SCALARS)
def test_extremes_and_null_come_whole_through_every_path(scalar, shape):
    extremes, draw = SCALARS[scalar]
    dice, text = random.Random(scalar), shape.format(scalar)
    drawn = [draw(dice) for _ in range(4)]
    for some in (drawn, [*drawn, None], extremes, [None, *extremes], [None]):
        values = SHAPES[shape](some)
        # A pandas function is refused a NULL row.
        if None in some and not shape.startswith("ROW"):
            values = [*values, None]
        for path, table in through_each_path(values, text):
            result = table.to_arrow().column(0)
            assert result.type == arrow_type(text), path
            assert spelt(result.to_pylist()) == spelt(values), path
    one = from_elements([1])
    values = [*SHAPES[shape]([*extremes, None]), None]
    literals = one.select(*(lit(value, DataType(text)) for value in values))
    assert spelt(list(next(literals.execute().collect()))) == spelt(values)


@pytest.mark.parametrize("scalar", SCALARS)
def test_an_inferred_type_holds_its_values_whole(scalar):
    extremes = SCALARS[scalar][0]
    assert spelt(collected(from_elements([None, *extremes]))) == spelt([None, *extremes])
    assert spelt(list(next(from_elements([1]).select(*map(lit, extremes)).execute().collect()))) == spelt(extremes)
    for values in ([None, *(value for value in extremes if value == value)], [None, [None, *extremes]]):
        assert spelt(collected(from_pandas(pd.Series(values, dtype=object)))) == spelt(values)


def test_a_null_row_is_not_turned_into_a_row_of_nulls():
    rows = [{"lo": 1, "hi": 2}, None, {"lo": None, "hi": None}]
    table = from_arrow(pa.array(rows, arrow_type(PAIR)))
    same = {kind: udf(lambda v: v, result_type=PAIR, func_type=kind)(col("v")) for kind in ("pandas", "arrow")}
    with pytest.raises(lanefold.Error, match="cannot hold a NULL row"):
        table.select(same["pandas"]).to_arrow()
    for way_out in (same["arrow"], if_then_else(col("v").is_null, None, same["pandas"])):
        assert table.select(way_out).to_arrow().column(0).to_pylist() == rows


def test_an_unsupported_column_is_refused_by_its_name():
    with pytest.raises(lanefold.Error, match="column 'v'"):
        from_arrow(pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))).to_arrow()


def results(value, text):
    """What each kind of function gives when it computes the value, or the message of its refusal."""
    ways = [
        udf(lambda v: value, result_type=text),
        udf(lambda v: [value], result_type=text, func_type="arrow"),
        udf(lambda v: pd.Series([value]), result_type=text, func_type="pandas"),
        udf(lambda v: pd.Series([value], dtype=object), result_type=text, func_type="pandas"),
        udaf(lambda v: value, result_type=text, func_type="pandas"),
    ]
    if type(value) in (bool, float, str, bytes, Decimal, datetime.date, datetime.datetime):
        ways.append(udf(lambda v: pa.array([value]), result_type=text, func_type="arrow"))
    one = from_elements([1])
    return [
        *(one.select(way(col("v"))) for way in ways),
        one.flat_map(udtf(lambda v: [(value,)], result_types=f"ROW<v {text}>")(col("v"))),
    ]


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        (42 / 10, "BIGINT", 4),
        (-4.9, "INT", -4),
        (-(2.0**63), "BIGINT", -(2**63)),
        (Decimal("1.5"), "DECIMAL(8,2)", Decimal("1.50")),
        (Decimal("4.9"), "TINYINT", 4),
        (Decimal("10.00") / 3, "DECIMAL(8,2)", Decimal("3.33")),
        (10 / 3, "DECIMAL(8,2)", Decimal("3.33")),
        (1.005, "DECIMAL(8,2)", Decimal("1.01")),
        (10**30, "DECIMAL(38,2)", Decimal(10**30)),
        (2**53 + 1, "DOUBLE", 2.0**53),
        (2**70, "DOUBLE", 2.0**70),
        (0.1, "FLOAT", float(np.float32(0.1))),
        (np.float32(0.1), "DECIMAL(20,18)", Decimal("0.1")),
        (np.uint64(2**64 - 1), "DECIMAL(20,0)", Decimal(2**64 - 1)),
        (np.True_, "INT", 1),
        (True, "STRING", "TRUE"),
        (Decimal("1E-7"), "STRING", "0.0000001"),
        (" 12", "INT", 12),
        ("é".encode(), "STRING", "é"),
        ("2026-01-31", "DATE", datetime.date(2026, 1, 31)),
        (datetime.date(1969, 7, 20), "TIMESTAMP(3)", datetime.datetime(1969, 7, 20)),
        (datetime.datetime(1969, 12, 31, 23, 59, 59, 999), "TIMESTAMP(3)", datetime.datetime(1969, 12, 31, 23, 59, 59)),
        (np.datetime64("1969-12-31T23:59"), "DATE", datetime.date(1969, 12, 31)),
        (pd.Timestamp("2026-01-01 01:00+01:00"), "TIMESTAMP(0)", datetime.datetime(2026, 1, 1)),
        (np.array([1.5, 2.5]), "ARRAY<BIGINT>", [1, 2]),
        (np.arange(6)[::2], "ARRAY<BIGINT>", [0, 2, 4]),
        (np.array([1, 2], ">i8"), "ARRAY<BIGINT>", [1, 2]),
        ({"hi": 6, "lo": 4}, PAIR, Row(lo=4, hi=6)),
        (Row(hi=6, lo=4), PAIR, Row(lo=4, hi=6)),
        (Row(HI=6, LO=4), PAIR, Row(lo=4, hi=6)),
        (collections.namedtuple("Range", "hi lo")(6, 4), PAIR, Row(lo=4, hi=6)),
        (Row(lo=4, other=6), PAIR, Row(lo=4, hi=6)),
        ([Row(hi=6, lo=4.5)], f"ARRAY<{PAIR}>", [Row(lo=4, hi=6)]),
        *itertools.product([pd.NA, pd.NaT, np.datetime64("NaT", "s")], ["INT", "DATE", "TIMESTAMP(3)", PAIR], [None]),
    ],
)
def test_a_declared_result_type_acts_as_a_cast(value, text, expected):
    for table in results(value, text):
        assert spelt(collected(table)) == spelt([expected])


@pytest.mark.parametrize(
    ("value", "text", "cause"),
    [
        (2**31, "INT", "overflow"),
        (2**64, "BIGINT", "overflow"),
        (2.0**63, "BIGINT", "overflow"),
        (128.0, "TINYINT", "overflow"),
        (Decimal("1E+37"), "DECIMAL(38,2)", "overflow"),
        (math.inf, "BIGINT", "overflow"),
        (1e300, "FLOAT", "overflow"),
        (Decimal("1000000.00"), "DECIMAL(8,2)", "overflow"),
        (LAST, "TIMESTAMP(9)", "overflow"),
        ("x", "INT", "'x' is not a"),
        (b"\xff", "STRING", "can't decode"),
        (5, "TIMESTAMP(3)", "cannot cast BIGINT to TIMESTAMP"),
        (5, "BYTES", "cannot cast BIGINT to BYTES"),
        ("ab", "ARRAY<STRING>", "cannot cast STRING to ARRAY"),
        ({"a": 1}, "ARRAY<STRING>", "no such cast"),
        ({4, 6}, PAIR, "no Row, tuple or dict"),
        ((1, 2, 3), PAIR, "its length is 3"),
        ({"lo": 4, "high": 6}, PAIR, "has a key that is no field"),
        (Row(hi=6, low=4), PAIR, "'hi' is not at the position"),
    ],
)
def test_a_result_that_the_cast_cannot_take_is_refused(value, text, cause):
    for table in results(value, text):
        with pytest.raises(lanefold.Error, match=cause):
            table.to_arrow()


def test_other_objects_that_stand_for_a_number():
    values = [np.array(1.5), pa.scalar(1.5), fractions.Fraction(3, 2), np.float16(1.5), np.ma.masked]
    assert collected(from_elements(values, "DOUBLE")) == [1.5] * 4 + [None]
    assert collected(from_elements([np.int8(1), 2, pd.NA])) == [1, 2, None]
    for value in (np.complex64(1j), 10**5000, "\ud800", math.nan):
        with pytest.raises(lanefold.Error, match=r"row 1: field 'v': the .* cannot become"):
            from_elements([value], "BIGINT" if value != value else "DOUBLE")


@pytest.mark.parametrize(("value", "text"), [(1.5, "BIGINT"), (Decimal("1.5"), "INT"), (2**53 + 1, "DOUBLE")])
def test_data_is_not_cut_to_an_integer_nor_rounded_from_one(value, text):
    for make in (
        lambda: from_elements([value], text),
        lambda: from_pandas([value], text),
        lambda: from_elements([1]).select(lit(value, DataType(text))),
    ):
        with pytest.raises(lanefold.Error, match="would change"):
            make()


def test_rows_and_frames_find_their_fields_by_name():
    pair, rows = DataType(PAIR), [Row(hi=6, lo=4), Row(lo=4, hi=6)]
    frame, one = pd.DataFrame({"hi": [6, 6], "lo": [4, 4]}), from_elements([1, 2])
    for table in (
        ENV.from_elements(rows, pair),
        ENV.from_elements(rows, ["lo", "hi"]),
        ENV.from_elements(rows[::-1]),
        ENV.from_pandas(frame, pair),
        one.map(udf(lambda _: frame, result_type=pair, func_type="pandas")),
        one.map(udf(lambda _: pa.table(frame), result_type=pair, func_type="arrow")),
        one.map(udf(lambda _: pa.array([{"hi": 6, "lo": 4}] * 2), result_type=pair, func_type="arrow")),
        one.flat_map(udtf(lambda _: rows[0], result_types=pair)),
        one.flat_map(udtf(lambda _: {"hi": 6, "lo": 4}, result_types=pair)),
        one.group_by(col("v"))
        .aggregate(udaf(lambda _: frame.max(), result_type=pair, func_type="pandas")(col("v")))
        .select(col("lo"), col("hi")),
    ):
        assert table.to_arrow().to_pylist() == [{"lo": 4, "hi": 6}] * 2
    assert ENV.from_elements([Row(b="x", a=1)], ["a", "b"]).to_arrow().to_pylist() == [{"a": 1, "b": "x"}]


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        (pa.array([1234567890123456789, None]), "Int64"),
        (pa.array([1, 2]), "int64"),
        (pa.array([1, None], pa.int8()), "Int8"),
        (pa.array([True, None]), "boolean"),
        (pa.array([1.5, None]), "float64"),
        (pa.array([math.nan, None]), "Float64"),
    ],
)
def test_pandas_gets_a_nullable_dtype_only_where_numpy_would_lose_a_value(column, dtype):
    named = udf(lambda v: [str(v.dtype)] * len(v), result_type="STRING", func_type="pandas")
    assert collected(from_arrow(column).select(named(col("v")))) == [dtype] * 2
    assert from_arrow(column).to_pandas()["v"].dtype == dtype


@pytest.mark.parametrize("text", ["BIGINT", "DOUBLE", "BOOLEAN", "STRING", "TIMESTAMP(3)"])
@pytest.mark.parametrize("nulls", [[], [None]])
def test_pandas_data_may_be_changed_in_place_and_the_source_stays(text, nulls):
    def overwrite(series):
        series[series.index == 0] = series[1]
        return series

    a, b = SCALARS[text][0][:2]
    table = from_arrow(pa.array([a, b, *nulls], arrow_type(text)))
    assert collected(table.select(udf(overwrite, result_type=text, func_type="pandas")(col("v")))) == [b, b, *nulls]
    frame = table.to_pandas()
    copy = ENV.from_pandas(frame)
    frame.loc[0, "v"] = b
    assert collected(table) == collected(copy) == [a, b, *nulls]


@pytest.mark.parametrize("items", [[1, 2], [1, None]])
def test_an_array_in_pandas_data_may_be_changed_in_place_and_the_source_stays(items):
    table = from_arrow(pa.array([items]))
    table.to_pandas()["v"][0][0] = 7
    assert collected(table) == [items]


def test_what_python_cannot_hold_is_refused():
    with pytest.raises(lanefold.Error, match="years 1 to 9999"):
        collected(from_arrow(pa.array([2**31 - 1], pa.date32())))
    lowest = from_arrow(pa.array([-(2**63)], pa.timestamp("ns")))
    for read in (collected, lambda table: table.to_pandas()):
        with pytest.raises(lanefold.Error, match="is NaT to pandas"):
            read(lowest)
    with pytest.raises(ValueError, match="needs 40 digits"):
        from_elements([Decimal("1E+19"), Decimal("1E-20")])
    with pytest.raises(TypeError, match="mixes values"):
        from_pandas(pd.Series([LAST.date(), LAST], dtype=object))
    with pytest.raises(lanefold.Error, match="no SQL type for period"):
        from_pandas([pd.Period("2026")])
    with pytest.raises(TypeError, match="with and without a time zone"):
        from_elements([LAST, FIRST.replace(tzinfo=datetime.UTC)])
    with pytest.raises(lanefold.Error, match="only inserts"):
        ENV.from_elements([Row.of_kind(RowKind.DELETE, 1)])
    with pytest.raises(lanefold.Error, match="a column of values is needed, not a str"):
        collected(from_elements([1, 2]).select(udf(lambda v: "ab", result_type="STRING", func_type="pandas")(col("v"))))


def test_a_time_with_a_zone_compares_with_one_without():
    noon = datetime.datetime(2026, 1, 1, 12)
    there = noon.replace(hour=13, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))
    assert collected(from_elements([noon]).select(col("v") == there)) == [True]


@pytest.mark.parametrize(
    ("type_", "text", "values"),
    [
        (pa.uint8(), "SMALLINT", [0, 1, 255]),
        (pa.uint16(), "INT", [1, 256, 2**16 - 1]),
        (pa.uint32(), "BIGINT", [1, 256, 2**32 - 1]),
        (pa.uint64(), "DECIMAL(20, 0)", [1, 256, 2**64 - 1]),
        (pa.float16(), "FLOAT", [-65504.0, 0.5, 65504.0]),
        (pa.decimal32(9, 2), "DECIMAL(9, 2)", [Decimal("-9999999.99"), Decimal("0.01"), Decimal("2.56")]),
        (pa.decimal64(18, 0), "DECIMAL(18, 0)", [Decimal(-1), Decimal(256), Decimal(10**18 - 1)]),
        (pa.date64(), "DATE", [FIRST.date(), datetime.date(1969, 12, 31), LAST.date()]),
    ],
    ids=str,
)
def test_arrow_types_without_a_sql_name_are_numbers_and_dates(type_, text, values, capsys):
    values = [*values, None]
    table, lists = from_arrow(pa.array(values, type_)), from_arrow(pa.array([values], pa.list_(type_)))
    assert str(table.get_schema().get_field_data_type("v")) == text
    assert collected(table) == collected(lists)[0] == collected(table.select(col("v").cast(text))) == values
    assert collected(table.order_by(col("v").desc)) == values[::-1]
    assert collected(table.select(col("v").max)) == [values[2]]
    assert collected(ENV.from_pandas(table.to_pandas(), [DataType(text)])) == values
    for kind in ("general", "arrow", "pandas"):
        assert collected(table.select(udf(lambda v: v, result_type=text, func_type=kind)(col("v")))) == values
    returned = udf(lambda _: pa.array(values, type_), result_type=text, func_type="arrow")
    assert collected(table.select(returned(col("v")))) == values
    table.execute().print()
    assert f" {values[2]} |" in capsys.readouterr().out


@pytest.mark.parametrize("kind", ["general", "pandas"])
def test_an_unsigned_argument_does_not_wrap(kind):
    less = udf(lambda v: v - 5, result_type="BIGINT", func_type=kind)
    assert collected(from_arrow(pa.array([3], pa.uint32())).select(less(col("v")))) == [-2]


def test_a_map_column_is_refused_only_where_it_is_used():
    maps = pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64()))
    table = ENV.from_arrow(pa.table({"m": maps, "v": [2, 1]}))
    assert collected(table.where(col("v") > 1).select(col("v"))) == [2]
    assert collected(table.order_by(col("v")).drop_columns(col("m"))) == [1, 2]
    assert collected(table.select(col("v").sum)) == [3]
    for use in (
        table.to_arrow,
        table.to_pandas,
        table.execute().print,
        lambda: collected(table),
        lambda: collected(table.order_by(col("m")).select(col("v"))),
        lambda: collected(table.select(udf(lambda m: 1, result_type="INT")(col("m")))),
        lambda: collected(table.select(udf(lambda m: [1, 1], result_type="INT", func_type="arrow")(col("m")))),
    ):
        with pytest.raises(lanefold.Error, match="map"):
            use()


def test_a_float_is_cast_to_flinks_text():
    texts = collected(from_elements([100000e0, 1e7, 1e-4]).select(col("v").cast(DataTypes.STRING())))
    assert texts == ["100000.0", "1.0E7", "1.0E-4"]
    assert [collected(table) for table in results(100000e0, "STRING")] == [[texts[0]]] * 7


def test_objects_in_a_frame_keep_their_nanoseconds_and_inner_nans():
    assert from_pandas(pd.Series([pd.Timedelta(1)], dtype=object)).to_pandas()["v"].tolist() == [pd.Timedelta(1)]
    assert spelt(collected(from_pandas([[math.nan, 1], math.nan]))) == spelt([[math.nan, 1.0], None])
