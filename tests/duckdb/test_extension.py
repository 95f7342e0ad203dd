"""The extension in the current DuckDB, against DuckDB's own functions and Python's exact arithmetic."""

import datetime
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import lanefold
import lanefold.duckdb
import pytest
from databases import PLUGIN, connect, one
from pages import run_python_examples


@pytest.fixture(scope="module")
def db():
    with connect() as connection:
        lanefold.duckdb.load(connection, plugins=[PLUGIN], parameters={"hashcode_factor": "3"})
        # Several row groups, so that several threads take part.
        connection.execute(
            """CREATE TABLE t AS SELECT i, (hash(i) % 50000)::INT AS k, (i % 7)::INT AS few,
                 CASE WHEN i % 11 > 0 THEN (hash(i + 1) % 1000)::BIGINT END AS v, (hash(i + 2) % 9)::INT AS w,
                 repeat('é', (i % 20)::INT) || v AS s FROM range(500000) r(i);
               CREATE VIEW small AS FROM t WHERE i < 5000"""
        )
        yield connection


PAIRS = [
    ("lf_weighted_avg(v, w){0}", "sum(v * w){0} // nullif(sum(w + 0 * v){0}, 0)"),
    ("lf_count(s){0}", "count(s){0}"),
    ("lf_max(s){0}", "max(s){0}"),
    ("lf_sum(v::DECIMAL(9, 2)){0}", "sum(v){0}"),
    ("[x.value FOR x IN top2(v){0}]", "coalesce(max(v, 2){0}, [])"),
    ("[x.value FOR x IN top_n(v, 3){0}]", "coalesce(max(v, 3){0}, [])"),
    ("bug_opaque(v + 14){0}", "count(v){0}"),
]
FORMS = [
    ("", "FROM t"),
    ("", "FROM t WHERE i < 0"),
    ("", "FROM t GROUP BY few"),
    ("", "FROM t GROUP BY k"),
    ("", "FROM small GROUP BY ROLLUP (few, w)"),
    (" FILTER (WHERE w > 6)", "FROM t GROUP BY k"),
    (" OVER ()", "FROM small"),
    (" OVER (PARTITION BY few)", "FROM small"),
    (" OVER (PARTITION BY few ORDER BY i)", "FROM small"),
    (" OVER (ORDER BY i ROWS BETWEEN 40 PRECEDING AND 2 FOLLOWING)", "FROM small"),
    (" OVER (ORDER BY i ROWS BETWEEN 3 PRECEDING AND 3 FOLLOWING EXCLUDE CURRENT ROW)", "FROM small"),
    (" OVER (ROWS UNBOUNDED PRECEDING)", "FROM small WHERE i < 500"),
]


@pytest.mark.parametrize(("suffix", "source"), FORMS)
def test_aggregates_agree_with_duckdbs_own(db, suffix, source):
    for ours, theirs in PAIRS:
        query = f"SELECT {ours.format(suffix)} AS ours, {theirs.format(suffix)} AS theirs {source}"
        rows, wrong = one(db, f"SELECT count(*), count(*) FILTER (ours IS DISTINCT FROM theirs) FROM ({query})")
        assert rows > 0
        assert wrong == 0, query


def test_distinct_and_order_by_inside_the_call(db):
    query = "SELECT {}(DISTINCT v), {}(v ORDER BY -i) FILTER (v IS NOT NULL) FROM t GROUP BY k ORDER BY k"
    assert db.sql(query.format("lf_sum", "collect")).fetchall() == [
        (total, values or []) for total, values in db.sql(query.format("sum", "list")).fetchall()
    ]


def test_frames_keep_the_order_of_their_rows(db):
    frame = "OVER (ORDER BY i ROWS 100 PRECEDING)"
    assert one(db, f"SELECT bool_and(a = b) FROM (SELECT collect(i) {frame} a, list(i) {frame} b FROM small)") == (
        True,
    )


def test_a_function_that_cannot_merge_is_refused_long_frames_alone(db):
    query = "SELECT count(x) FROM (SELECT bug_opaque(i + 20) OVER (ORDER BY i ROWS {} PRECEDING) x FROM range({}) r(i))"
    assert one(db, query.format(300, 2000)) == (2000,)
    with pytest.raises(duckdb.Error, match="about 1,000 rows"):
        one(db, query.format("UNBOUNDED", 200_000))
    assert one(db, "SELECT count(x) FROM (SELECT bug_opaque(i + 20) OVER () x FROM range(5000) r(i))") == (5000,)


def test_one_state_for_many_rows(db):
    assert db.sql("SELECT lf_sum(x) OVER () FROM (VALUES (1), (2), (3)) v(x)").fetchall() == [(6,)] * 3


def test_float_sums_are_exact_on_any_number_of_threads(db):
    values = "(v - 500.1)::DOUBLE * pow(2, w * 9)"
    exact = math.fsum(x for (x,) in db.sql(f"SELECT {values} FROM t WHERE v IS NOT NULL").fetchall())
    assert one(db, f"SELECT lf_sum({values}) FROM t") == (exact,)


def test_queries_can_run_side_by_side(db):
    query = "SELECT sum(a) FROM (SELECT {}(v) a FROM t GROUP BY k)"
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: one(db.cursor(), query.format("lf_max")), range(12))) == {
            one(db, query.format("max"))
        }


def test_scalars_agree_with_duckdbs_own(db):
    assert one(
        db,
        """SELECT bool_and(lf_upper(s) IS NOT DISTINCT FROM upper(s) AND lf_plus(v, w) IS NOT DISTINCT FROM v + w
             AND lf_less_than(v, 500) IS NOT DISTINCT FROM v < 500 AND or_zero(v) = coalesce(v, 0)
             AND lf_concat(s, '-', s) IS NOT DISTINCT FROM s || '-' || s) FROM t""",
    ) == (True,)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("round(haversine(0, 0, 90.0, 0))", 10008),
        ("hash_code('a')", 291),
        ("lf_abs(NULL::INT)", None),
        ("count_present(1, NULL, 3)", 2),
        ("cents(1.25)", Decimal("125.00")),
        ("lf_round(1.25, 1)", Decimal("1.3")),
        ("lf_identity(DATE '1969-07-20')", datetime.date(1969, 7, 20)),
        ("lf_identity('\\xFF'::BLOB)", b"\xff"),
        (
            "lf_show([{'a': 1.5, 'b': [true, NULL]}])",
            "ARRAY<ROW<a DECIMAL(2,1), b ARRAY<BOOLEAN>>> [(1.5, [TRUE, NULL])]",
        ),
        ("lf_scale([1, NULL], 2)", [2.0, None]),
        ("flip({'n': 1, 's': 'a long string, not inlined'})", {"s": "a long string, not inlined", "n": 1}),
        ("lf_split('a bc')", [{"word": "a", "length": 1}, {"word": "bc", "length": 2}]),
        ("lf_split(NULL)", []),
        ("lf_mode('a')", {"word": "a", "copies": 1}),
        ("lf_mode(NULL)", None),
        ("census(1)", [1]),
        ("top_n(5, 1, 'x')", [{"value": 5, "rank": 1, "payload": "x"}]),
        ("lf_weighted_avg(0.1, 3)", Decimal("0.1")),
    ],
)
def test_types_cross_both_ways(db, call, expected):
    assert one(db, f"SELECT {call}") == (expected,)


def test_table_functions_unnest(db):
    assert one(db, "SELECT count(*), sum(n) FROM (SELECT unnest(series(w)) n FROM t)") == one(
        db, "SELECT sum(w), sum(w * (w - 1) // 2) FROM t"
    )


def test_a_function_that_is_not_deterministic_is_called_for_each_row(db):
    assert one(db, "SELECT count(DISTINCT ticket()) FROM range(100)") == (100,)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT grumpy(v) FROM t", "grumpy failed: unlucky"),
        ("SELECT bug_opaque(v) FROM t GROUP BY k", "bug_opaque failed: unlucky"),
        ("SELECT lf_sum(v + 9000000000000000000) FROM t GROUP BY k", "sum failed: overflow"),
        ("SELECT top_n(v, w + 1) FROM t", "N must be a literal"),
        ("SELECT top_n(v, 1 + (i > 2047)::INT) FROM t", "needs its literals to be constant"),
        ("SELECT lf_show(uuid())", "a type that lanefold lacks"),
        ("SELECT lf_parse('1', 'DOUBLE')", "would give DOUBLE here"),
    ],
)
def test_an_error_names_its_cause_and_harms_no_later_query(db, query, cause):
    with pytest.raises(duckdb.Error, match=cause):
        db.execute(query).fetchall()
    assert one(db, "SELECT lf_sum(v), top_n(v, 1)[1].value FROM t") == one(db, "SELECT sum(v), max(v) FROM t")


def test_the_manuals_example_is_real():
    assert run_python_examples(Path(__file__).parents[2] / "docs/duckdb.md") == 1


def test_duckdbs_own_names_keep_their_meaning(db):
    assert one(db, "SELECT avg(x), lf_avg(x) FROM (VALUES (1), (2)) v(x)") == (1.5, 1)


def test_loading_leaves_a_file_as_it_was(tmp_path):
    path = tmp_path / "data.duckdb"
    connect(path).close()
    before = path.read_bytes()
    with connect(path, read_only=True) as connection:
        connection.begin()
        lanefold.duckdb.load(connection)
        lanefold.duckdb.load(connection)
        with pytest.raises(lanefold.Error, match="once for each database"):
            lanefold.duckdb.load(connection, plugins=[PLUGIN])
        connection.commit()
        assert one(connection, "SELECT lf_weighted_avg(4, 2)") == (4,)
    assert path.read_bytes() == before


def test_a_failed_load_says_why_and_can_be_tried_again():
    with pytest.raises(lanefold.Error, match="allow_unsigned_extensions"):
        lanefold.duckdb.load(duckdb.connect())
    connection = connect()
    with pytest.raises(duckdb.Error, match=r"it's\.so.* cannot be loaded"):
        lanefold.duckdb.load(connection, plugins=["it's.so"])
    lanefold.duckdb.load(connection)
    assert one(connection, "SELECT lf_abs(-1)") == (1,)


def test_an_old_duckdb_gets_no_aggregates_and_says_why():
    program = """
import duckdb, lanefold.duckdb
db = duckdb.connect(config={"allow_unsigned_extensions": True})
lanefold.duckdb.load(db)
print(duckdb.__version__[0], db.sql("SELECT lf_upper('a'), lf_times(1.1, 3::UBIGINT) = 3.3").fetchone())
db.execute("SELECT lf_weighted_avg(1, 1)").fetchall()
"""
    python = os.environ["LANEFOLD_PYTHON_OF_OLD_DUCKDB"]
    done = subprocess.run([python, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout == "1 ('A', True)\n"
    assert "UserWarning: lanefold's aggregates need DuckDB 2.0" in done.stderr
    assert "weighted_avg needs DuckDB 2.0 or later" in done.stderr


def test_further_built_ins_agree_with_duckdbs_own(db):
    pairs = {
        "lf_median(v)": "median(v)",
        "lf_percentile(v, 0.25)": "quantile_cont(v, 0.25)",
        "round(lf_corr(v, w), 9)": "round(corr(v, w), 9)",
        "lf_arg_max(s, i)": "arg_max(s, i)",
        "lf_array_agg(v ORDER BY i)": "array_agg(v ORDER BY i)",
        "lf_listagg(s, '|' ORDER BY i)": "string_agg(s, '|' ORDER BY i)",
        "sum(lf_extract('doy', DATE '2026-01-01' + i::INT))": "sum(dayofyear(DATE '2026-01-01' + i::INT))",
        "count(*) FILTER (WHERE lf_like(s, '_é%7'))": "count(*) FILTER (WHERE s LIKE '_é%7')",
        "sum(lf_greatest(v, w, few))": "sum(greatest(v, w, few) + 0 * v)",
    }
    ours, theirs = (
        f"SELECT {', '.join(calls)} FROM small GROUP BY few ORDER BY few" for calls in (pairs, pairs.values())
    )
    assert db.execute(ours).fetchall() == db.execute(theirs).fetchall()


def test_constructor_parameters_follow_the_arguments(db):
    assert one(db, "SELECT lf_affine(2), lf_affine(2, 10)") == (3.0, 19.0)
    with pytest.raises(duckdb.Error, match="must be a constant"):
        db.execute("SELECT lf_affine(2, w) FROM small").fetchall()


def test_a_row_is_given_back_once_its_type_is_told(db):
    top = "SELECT top_n(v, 1, {'name': s, 'tags': [v]}) FROM (VALUES (1, 'a'), (2, 'b')) t(v, s)"
    with pytest.raises(duckdb.Error, match=r"nested_types=\['ROW<name STRING, tags ARRAY<INT>>'\]"):
        db.execute(top).fetchall()
    with connect() as told:
        lanefold.duckdb.load(told, nested_types=["ROW<name STRING, tags ARRAY<INT>>"])
        assert one(told, top) == ([{"value": 2, "rank": 1, "payload": {"name": "b", "tags": [2]}}],)
        with pytest.raises(duckdb.Error, match="nested_types"):
            told.execute(top.replace("[v]", "[v + 0.5e0]")).fetchall()


def test_times_are_read_in_the_connections_zone():
    with connect() as zoned:
        zoned.execute("SET TimeZone = 'Asia/Tokyo'")
        lanefold.duckdb.load(zoned)
        assert one(zoned, "SELECT lf_extract('hour', TIMESTAMPTZ '2026-01-01 00:00:00+00')") == (9,)
