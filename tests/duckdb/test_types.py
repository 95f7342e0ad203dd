"""A value of any DuckDB type comes through whole, or is refused."""

import itertools
import shutil
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import duckdb
import lanefold.cli
import lanefold.duckdb
import pytest
from databases import PLUGIN, connect, one

#: Each gives its argument back: a scalar function, aggregates, and a table aggregate's payload.
ROUND_TRIPS = ["lf_identity({})", "lf_first_value({})", "lf_max({})", "top_n(1, 1, {})[1].payload"]
#: The columns of DuckDB's test_all_types() that hold each type's lowest and highest value, and that come back.
WHOLE = {
    *("bool", "tinyint", "smallint", "int", "bigint", "utinyint", "usmallint", "uint", "ubigint", "float", "double"),
    *("dec_4_1", "dec_9_4", "dec_18_6", "varchar", "blob", "date"),
    *("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp_tz", "timestamp_tz_ns"),
}
REFUSAL = "does not fit|more than the 38 digits|a type that lanefold lacks|cannot take|has no overload|nested_types"
INTEGERS = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"]
EXACT = [*INTEGERS, *(f"U{name}" for name in INTEGERS), "BIGNUM", "DECIMAL(4,1)", "DECIMAL(18,3)", "DECIMAL(38,30)"]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    edges = shutil.copytree(Path(__file__).parent / "edges", tmp_path_factory.mktemp("plugin") / "edges")
    assert lanefold.cli.main(["build", str(edges)]) == 0
    with connect() as connection:
        lanefold.duckdb.load(connection, plugins=[PLUGIN, edges])
        yield connection


@pytest.mark.parametrize("call", ROUND_TRIPS)
def test_every_types_extremes_come_back_or_are_refused(db, call):
    columns = db.sql("FROM test_all_types()").columns
    assert set(columns) > WHOLE
    for column in columns:
        source = f'(SELECT "{column}" AS x, row_number() OVER () AS n FROM test_all_types()) GROUP BY n, x'
        query = f"SELECT bool_and(same) FROM (SELECT {call.format('x')} IS NOT DISTINCT FROM x AS same FROM {source})"
        if column in WHOLE:
            assert one(db, query) == (True,), column
        else:
            with pytest.raises(duckdb.Error, match=REFUSAL):
                one(db, f"SELECT {call.format('x')} FROM {source}")


@pytest.mark.parametrize("call", [*ROUND_TRIPS, "lf_sum({})", "lf_plus({}, 0)", "lf_times(1, {})", "top2({})[1].value"])
@pytest.mark.parametrize(
    ("text", "type_"),
    [
        ("9007199254740993", "UBIGINT"),
        ("9" * 38, "HUGEINT"),
        ("-" + "9" * 38, "HUGEINT"),
        ("9" * 38, "UHUGEINT"),
        ("9" * 38, "BIGNUM"),
        ("-" + "9" * 38, "BIGNUM"),
        ("-256", "BIGNUM"),
        ("9" * 20 + "." + "9" * 18, "DECIMAL(38,18)"),
        ("-0.123456789012345678", "DECIMAL(38,37)"),
        ("9" * 20, "DECIMAL(38,0)"),
    ],
)
def test_numbers_that_no_double_holds_are_exact(db, call, text, type_):
    assert one(db, "SELECT " + call.format(f"'{text}'::{type_}")) == (Decimal(text),)


def test_every_pair_of_exact_types_is_computed_exactly(db):
    for left, right in itertools.product(EXACT, repeat=2):
        a, b = (Fraction(11, 10) if "DECIMAL" in type_ else 11 for type_ in (left, right))
        x, y = f"'{float(a):g}'::{left}", f"'{float(b):g}'::{right}"
        found = one(db, f"SELECT lf_times({x}, {y}), lf_minus({x}, {y}), lf_less_than({x}, {y})")
        assert found == (a * b, a - b, a < b), (left, right)
        assert one(db, f"SELECT lf_weighted_avg({x}, {y}), lf_plus({x}, 0.5e0)") == (a, float(a) + 0.5), (left, right)


@pytest.mark.parametrize("type_", EXACT)
def test_nulls_and_values_keep_their_rows(db, type_):
    source = f"(SELECT i, CASE WHEN i % 7 > 0 THEN i % 100 END::{type_} AS x FROM range(5000) r(i))"
    same = "lf_plus(x, i) IS NOT DISTINCT FROM x::INT + i AND lf_show([x, x]) LIKE '%NULL%' = (x IS NULL)"
    assert one(db, f"SELECT bool_and({same}), lf_sum(x::INT) = sum(x::INT) FROM {source}") == (True, True)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("lf_max(total) FROM (SELECT sum(9007199254740993) AS total)", 9007199254740993),
        ("lf_avg(x) FROM (VALUES (1::HUGEINT), (2)) v(x)", Decimal("1.5")),
        ("lf_times(1.10, 3)", Decimal("3.3")),
        ("lf_times(lf_plus(0.1, 0.2), lf_sum(1.1))", Decimal("0.33")),
        ("lf_divide(2.0, 3)", Decimal("0.666666666666666667")),
        ("lf_divide(2::HUGEINT, 3::TINYINT)", Decimal("0.666666666666666667")),
        ("lf_round(1.2345, n) FROM (VALUES (3)) v(n)", Decimal("1.235")),
        ("lf_floor(1234567890123456789012345.5)", 1234567890123456789012345),
        ("lf_less_than(0.10000000000000000000001, 0.10000000000000000000002)", True),
        ("lf_less_than('a', NULL)", None),
        ("lf_less_than(TIMESTAMP '2026-01-01', '2026-01-01 00:00:00.000000001'::TIMESTAMP_NS)", True),
        ("lf_less_than(TIMESTAMP '9999-01-01', DATE 'infinity')", True),
        ("lf_var_pop(x) FROM (VALUES (0.00000000000000000001), (0.00000000000000000003)) v(x)", 1e-40),
        ("lf_sum(255::UTINYINT) FROM range(1000)", 255000),
        ("lf_sum(NULL)", None),
        ("or_zero(sum(9007199254740993))", 9007199254740993),
        ("which(9007199254740993::UBIGINT)", "BIGINT"),
        ("lf_show('b'::ENUM('a', 'b'))", "STRING b"),
        ("lf_show(MAP {1: 'a'})", "ARRAY<ROW<key INT, value STRING>> [(1, a)]"),
        ("lf_show([18446744073709551615, NULL]::UBIGINT[2])", "ARRAY<DECIMAL(38,0)> [18446744073709551615, NULL]"),
        ("micros('1970-01-01 00:00:00.000001'::TIMESTAMP_NS)", 1),
        ("micros(DATE '9999-12-31')", 253402214400000000),
        ("first_of_three(0.123456789012345678, 1, 2::HUGEINT)", Decimal("0.123456789012345678")),
        ("decimal_head([1.5, NULL])", Decimal("1.5")),
        ("head([9007199254740993::HUGEINT])", 9007199254740993),
        ("amount({'amount': 2, 'moment': DATE '2026-01-01'})", 2),
    ],
)
def test_the_exact_answer(db, call, expected):
    assert one(db, f"SELECT {call}") == (expected,)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("lf_sum(0.1234567890123456789)", r"0.1234567890123456789 does not fit DECIMAL\(38,18\)"),
        ("lf_max(1e21::DECIMAL(38,0))", r"does not fit DECIMAL\(38,18\)"),
        ("top_n(1, 1, 0.1234567890123456789)", "does not fit"),
        ("lf_times(0.0000000001, 0.0000000001)", "a product has more than the 18 places"),
        ("lf_times(10000000000.5, 10000000000.5)", "overflow"),
        ("lf_max('b'::ENUM('b', 'a'))", "cannot take ENUM"),
        ("lf_sum(1.5::VARIANT)", "lacks, VARIANT"),
        ("or_zero(1.5::VARIANT)", "lacks, VARIANT"),
        ("or_zero(1.5e0)", "No function matches"),
        ("or_zero(18446744073709551615::UBIGINT)", "does not fit BIGINT"),
        ("lf_less_than(now(), TIMESTAMP '2026-01-01')", "a mix of TIMESTAMP and TIMESTAMPTZ"),
        ("micros('2026-01-01 00:00:00.000000001'::TIMESTAMP_NS)", r"does not fit TIMESTAMP\(6\)"),
        ("decimal_head([0.1234567890123456789])", "does not fit"),
        ("amount({'moment': '2026-01-01 00:00:00.000000001'::TIMESTAMP_NS, 'amount': 2})", "does not fit"),
        ("amount({'when': DATE '2026-01-01', 'amount': 2})", "has no field 'moment'"),
        ("first_of_three(0.1234567890123456789, 1, 2)", "does not fit"),
        ("flink_product(0.0001, 0.0001)", "would lose places"),
        (r"as_text('\xFF'::BLOB)", "not valid UTF-8"),
    ],
)
def test_a_value_that_cannot_come_through_whole_is_refused(db, call, cause):
    with pytest.raises(duckdb.Error, match=cause):
        one(db, f"SELECT {call}")


def test_a_run_of_one_value_is_not_mistaken_for_the_run_before(db):
    source = "(SELECT (i // 3000)::INT AS x, i FROM range(10000) r(i))"
    assert one(db, f"SELECT bool_and(lf_plus(i, x) = i + x) FROM {source}") == (True,)
    assert one(db, "SELECT lf_sum(0.5), lf_sum(0.05), lf_sum(5::DECIMAL(2,0))") == (0.5, Decimal("0.05"), 5)


def test_prepared_parameters_take_their_values_types(db):
    assert db.execute("SELECT lf_times(?, ?), lf_max(?)", [Decimal("1.1"), 3, 2**70]).fetchall() == [
        (Decimal("3.3"), 2**70)
    ]
