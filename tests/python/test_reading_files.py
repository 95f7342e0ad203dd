"""`lanefold compare` reads a file as it was meant, or names the line that it cannot be sure of."""

import datetime
import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lanefold.cli import main

ROWS = "k,v\n" + "a,1\n" * 1000
BY_K = ("--by", "k")


@pytest.fixture
def compare(tmp_path, capsys):
    """Gives the result's rows, or None if the command refuses, and what it said on standard error."""

    def run(content, call, *options, name="in.csv"):
        source, output = tmp_path / name, tmp_path / "out.parquet"
        if isinstance(content, pa.Table):
            pq.write_table(content, source, use_deprecated_int96_timestamps="int96" in name)
        else:
            source.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["compare", str(source), "--call", call, "--output", str(output), *options])
        said = capsys.readouterr().err
        if status != 0:
            assert (status, said.count("\n")) == (2, 1), said
            return None, said
        return sorted(zip(*pq.read_table(output).to_pydict().values(), strict=True), key=str), said

    return run


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("k,v\r\na,1\nb,2\rb,3", []),
        ("\n k , v \n  \na,1\n\t\nb, 2\n\nb,3 \n,\n", []),
        ('k, v, note\na, 1, "x, y"\nb, 2, z\nb, 3, "two\nlines"\n', []),
        ("k,v\na,1,\nb,2,\nb,3,\n", []),
        ("k,v,\na,1\nb,2\nb,+3\n", []),
        ("sep=;\nSales, by region;\n\nk;v\na;1\nb;2\nb;3\n", []),
        ('v|"a,b,c"|k\n1||a\n2||b\n3||b\n', []),
        ("made,today\nk,v\na,1\nb,2\nb,3\n", ["--skip", "1"]),
        ("# k,v\nk,v\na,1\n# two more, then the end\nb,2\nb,3\n# end\n", ["--comment", "#"]),
        ('k,"two\nlines",v\na,,1\nb,,2\nb,,3\n', []),
        ("k:v\na:1\nb:2\nb:3\n", ["--delimiter", ":"]),
        ("k\tv\na\t1\nb\t2\nb\t3\n".encode("utf-16"), ["--encoding", "utf-16"]),
    ],
)
def test_csv_as_people_save_it(compare, text, options):
    assert compare(text, "sum(v)", *BY_K, *options)[0] == [("a", 1), ("b", 5)]


@pytest.mark.parametrize(
    ("text", "call", "options", "expected"),
    [
        ("id,v\n#1001,1\n#1002,2\n", "count(*)", [], [(2,)]),
        ("k,v\n3.1,1\n3.10,2\n", "sum(v)", BY_K, [("3.1", 1), ("3.10", 2)]),
        ("k,v\n007,1\n7,2\n1e3,3\n", "sum(v)", BY_K, [("007", 1), ("1e3", 3), ("7", 2)]),
        ("k,v\n0,1\n-0,2\n", "sum(v)", BY_K, [("-0", 2), ("0", 1)]),
        ("k,v\nT,1\nF,2\n", "sum(v)", BY_K, [("F", 2), ("T", 1)]),
        ("k,v\n1.2.10,1\n", "sum(v)", BY_K, [("1.2.10", 1)]),
        ("k,v\n7,1\n7,2\n", "sum(v)", BY_K, [(7, 3)]),
        ("v\n3.10\n", "first_value(CAST(v AS STRING))", [], [("3.10",)]),
        ("v\n3.1\n3.10\n", "count(DISTINCT v)", ["--type", "v=STRING"], [(2,)]),
        ("v\n1\n2\n", "avg(v)", [], [(1.5,)]),
        ("v,w\n1,1\n2,3\n", "weighted_avg(v, w)", [], [(1.75,)]),
        ("v,w\n1,2\n", "sum(v / w)", [], [(0.5,)]),
        ("v\n1\n2\n", "avg(v)", ["--type", "v=INT"], [(1,)]),
        ("v\n9007199254740993\n9007199254740994\n", "avg(v)", [], [(Decimal("9007199254740993.5"),)]),
        ("v\n9007199254740993\n0.5\n", "sum(v)", [], [(Decimal("9007199254740993.5"),)]),
        ("v\n99999999999999999999\n1\n", "sum(v)", [], [(10**20,)]),
        ("v\n0.1\n0.10000000000000001\n", "count(DISTINCT v)", [], [(2,)]),
        ("v\n1.000000000000000056e-01\n0.30000000000000004\n", "min(v)", [], [(0.1,)]),
        ("v\n1e-400\n", "max(v)", ["--type", "v=DOUBLE"], [(0.0,)]),
        ("v\n1,5\n2\n", "sum(v)", ["--decimal-comma"], [(3.5,)]),
        ("k;v\na;1.000,5\nb;2\n", "sum(v)", ["--decimal-comma", "--thousands", "."], [(1002.5,)]),
        ('v\n"1,000.5"\n2\n', "sum(v)", ["--thousands", ","], [(1002.5,)]),
        (",v\n0,5\n1,6\n", "count(*)", [], [(2,)]),
        ("v\n\N{MINUS SIGN}2\n1\n", "sum(v)", [], [(-1,)]),
        ("zip\n00123\n10001\n", "sum(CASE WHEN zip < '1' THEN 1 ELSE 0 END)", [], [(1,)]),
        ("v,w\n1,2\n1,4\n", "count(*) FILTER (WHERE v / w > 0.3)", [], [(1,)]),
        ("v\n1\n2\n", "max(CAST(v AS STRING)) FILTER (WHERE v < 2)", [], [("1",)]),
        ("v,zip\n1,007\n", "top_n(v, 1, zip)", [], [(1, 1, "007")]),
        ("word\na b\n", "split(word)", [], [("a b", "a", 1), ("a b", "b", 1)]),
        ("k,v\n", "sum(v)", [], [(None,)]),
        ("v\n25/12/2025\n01/02/2025\n", "min(v)", [], [(datetime.date(2025, 2, 1),)]),
        ("v\n25/12/25\n13/01/26\n", "max(v)", ["--date-format", "%d/%m/%y"], [(datetime.date(2026, 1, 13),)]),
        ("v\n12/25/2025 1:30 PM\n", "max(v)", [], [(datetime.datetime(2025, 12, 25, 13, 30),)]),
        ("v\n2025-01-01 00:00:00.000000001\n2025-01-01 00:00:00.000000002\n", "count(DISTINCT v)", [], [(2,)]),
        ("v\n2025-01-01T01:00:00+01:00\n2025-01-01T00:00:00Z\n", "count(DISTINCT v)", [], [(1,)]),
    ],
)
def test_csv_values_arrive_whole(compare, text, call, options, expected):
    assert compare(text, call, *options)[0] == expected


@pytest.mark.parametrize(
    ("text", "call", "options", "cause"),
    [
        (ROWS + "Smith, J,8\n", "count(*)", [], "line 1002 has 3 cells, not 2"),
        (ROWS + ROWS, "count(*)", [], "line 1002 repeats the header"),
        (ROWS + "k,v,w\na,1,2\n", "sum(v)", [], "line 1002 has 3 cells"),
        ("id,v\n#1001,1\n#1002,2\n# end\n", "count(*)", [], "line 4 has 1 cell, not 2"),
        ('k,v\n"two\nlines",1\na,"2\nb,3\n', "count(*)", [], "line 4 has a quote that does not close"),
        ("a,1\nk,v\nb,2\n", "sum(v)", [], "line 1 could be a row"),
        ("Sales\nk;v\na;1\n", "count(*)", [], "line 2 has 2 cells, not 1"),
        ("Sales,\nk,v\na,1\n", "count(*)", [], "line 1 could be a title"),
        ("v,v\n1,2\n", "sum(v)", [], "'v'"),
        ("v\n25/12/25\n13/01/26\n", "max(v)", [], "'25/12/25' on line 2, which does not tell which part is the year"),
        ("v\n01/01/2025\n01/02/2025\n", "max(v)", [], "'01/02/2025' on line 3, in which day and month"),
        ("v\n28/02/2025\n31/02/2025\n", "max(v)", ["--date-format", "%d/%m/%Y"], "'31/02/2025' on line 3"),
        ("v\n2025-01-01\n2025-02-31\n", "max(v)", [], "'2025-02-31' on line 3"),
        ("v\n2025-01-01T00:00:00Z\n2025-01-01T00:00:00\n", "max(v)", [], "on line 3"),
        ("v\n3.1\n3.10\n", "count(DISTINCT v)", [], "'3.1' on line 2, and '3.10' on line 3"),
        ("v\n1\n1e400\n", "max(v)", [], "'1e400' on line 3"),
        ("v\n1\n1." + "1" * 40 + "\n", "max(v)", [], "on line 3, and neither a DOUBLE nor a DECIMAL"),
        ("v\n1\n2\n1.5\n", "max(v)", ["--type", "v=INT"], "'1.5' on line 4, which does not fit"),
        ("v\n1.005\n", "max(v)", ["--type", "v=DECIMAL(5,2)"], "'1.005' on line 2, which does not fit"),
        ("k;v\na;900\nb;1.500\n", "sum(v)", [], "'1.500' on line 3, whose point could separate thousands"),
        ("k;v\na;0,5\nb;1.500\n", "sum(v)", ["--decimal-comma"], "on line 3"),
        ('v\n"1,000"\n"1,5"\n', "sum(v)", ["--thousands", ","], "'1,5' on line 3"),
        ("v\nNA\nNA\nNA\n5\n", "max(v)", [], "'NA' on line 2"),
        (ROWS.encode() + b"\xe9,1\n", "count(*)", [], "line 1002 is not UTF-8"),
        ("", "count(*)", [], "is empty"),
        ("\n\n", "count(*)", [], "no header"),
    ],
)
def test_doubtful_csv_is_refused_by_its_line(compare, text, call, options, cause):
    rows, said = compare(text, call, *options)
    assert rows is None
    assert cause in said


@pytest.mark.parametrize(
    ("text", "call", "options", "expected"),
    [
        ('{"v":1}\r\n \n{"v":2}\n{}', "avg(v)", [], [(1.5,)]),
        ('\ufeff[\n {"v": 1},\n {"v": 2, "m": [1, "a"]}\n]', "sum(v)", [], [(3,)]),
        ('{"v":9007199254740993}\n{"v":0.5}', "sum(v)", [], [(Decimal("9007199254740993.5"),)]),
        ('{"k":3.1}\n{"k":3.10}', "count(*)", BY_K, [("3.1", 1), ("3.10", 1)]),
        ('{"k":"1"}\n{"k":""}', "count(*)", BY_K, [("", 1), ("1", 1)]),
        ('{"v":1}\n{"v":"NA"}', "sum(v)", ["--null", "NA"], [(1,)]),
        ('{"v":1}\n{"v":"2"}', "sum(v)", ["--type", "v=BIGINT"], [(3,)]),
        ('{"a":{"b":1}}\n{"a":null}\n{"a":{"b":2,"c":true}}', "avg(a.b)", [], [(1.5,)]),
        ('{"v":null}\n{"v":[1,null,2.5]}', "last_value(v)", [], [([1, None, 2.5],)]),
    ],
)
def test_json_values_arrive_whole(compare, text, call, options, expected):
    assert compare(text, call, *options, name="in.json")[0] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"v":1}\n{"v":2,}\n', "line 2 is not JSON"),
        ('[{"v":1},\n{"v":2}', "line 2 is not JSON"),
        ('{"v":1}\n\n{"v":2,"v":3}', "'v' twice, in the value that starts on line 3"),
        ('{"v":1}\n5', "line 2 is not an object"),
        ('{"v":1}\n{"v":true}', "true or false on line 2"),
        ('{"v":"25/12/25"}', "on line 1, which does not tell which part is the year"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_doubtful_json_is_refused_by_its_line(compare, text, cause):
    rows, said = compare(text, "max(v)", name="in.jsonl")
    assert rows is None
    assert cause in said


def test_a_parquet_decimal_keeps_its_digits_or_is_refused(compare):
    def wide(*texts):
        return pa.table({"v": pa.array(map(Decimal, texts), pa.decimal256(50, 2))})

    big = "1" + "0" * 30
    assert compare(wide(f"{big}.01", f"{big}.02"), "max(v)", name="in.parquet")[0] == [(Decimal(f"{big}.02"),)]
    assert "on row 2, and a DECIMAL has only 38" in compare(wide("1", "9" * 45), "max(v)", name="in.parquet")[1]


def test_parquets_unsigned_integers_and_old_times_are_exact(compare):
    assert compare(pa.table({"v": pa.array([2**64 - 1, 1], pa.uint64())}), "sum(v)", name="in.pq")[0] == [(2**64,)]
    last = datetime.datetime(9999, 12, 31)
    assert compare(pa.table({"v": [last]}), "max(v)", name="int96.pq")[0] == [(last,)]
    close = pa.table({"v": pa.array([1, 2], pa.timestamp("ns"))})
    assert compare(close, "count(DISTINCT v)", name="int96.pq")[0] == [(2,)]


def test_a_compressed_file_is_read_whole_or_refused(compare):
    packed = gzip.compress(ROWS.encode())
    assert compare(packed, "sum(v)", name="in.csv.gz")[0] == [(1000,)]
    assert compare(packed[:-12], "sum(v)", name="in.csv.gz")[0] is None


def test_an_option_of_another_format_is_refused(compare):
    assert "--null does not apply" in compare(pa.table({"v": [1]}), "sum(v)", "--null", "NA", name="in.pq")[1]
    assert "--skip does not apply" in compare('{"v":1}', "sum(v)", "--skip", "0", name="in.json")[1]


@pytest.mark.parametrize(
    ("text", "call", "options", "note"),
    [
        ("op,k,v\n+I,a,1\n-D,b,1\n-U,c,1\n", "sum(v)", [*BY_K, "--row-kind", "op"], "their group had no rows: 2"),
        ("Sales\nk,v\na,1\n", "sum(v)", [], "the header is on line 2"),
        ("k,v\na,1\n,\n", "count(*)", [], "rows with no values were skipped: 1, from line 3"),
        ("v\n1\nNA\n", "count(v)", [], "'NA' on line 3"),
        ("v\nab\nc\n", "avg(char_length(v))", [], "a mean of integers is truncated"),
    ],
)
def test_what_is_left_out_gets_a_note(compare, text, call, options, note):
    rows, said = compare(text, call, *options)
    assert len(rows) == 1
    assert note in said


@pytest.mark.parametrize(
    ("value", "type_", "in_json", "in_csv"),
    [
        (Decimal("9" * 36 + ".01"), pa.decimal128(38, 2), Decimal("9" * 36 + ".01"), "9" * 36 + ".01"),
        (2**63 - 1, pa.int64(), 2**63 - 1, "9223372036854775807"),
        (0.1 + 0.2, pa.float64(), Decimal("0.30000000000000004"), "0.30000000000000004"),
        (1, pa.timestamp("ns", "UTC"), "1970-01-01 00:00:00.000000001Z", "1970-01-01 00:00:00.000000001Z"),
        ("", pa.string(), "", '""'),
        ('é,"', pa.string(), 'é,"', '"é,"""'),
        ([{"a": 1}, None], pa.list_(pa.struct({"a": pa.int8()})), [{"a": 1}, None], '"[{""a"":1},null]"'),
    ],
)
def test_the_output_has_every_digit(tmp_path, value, type_, in_json, in_csv):
    pq.write_table(pa.table({"k": [1, 2], "v": pa.array([value, None], type_)}), tmp_path / "in.parquet")
    for name in ("out.jsonl", "out.csv"):
        arguments = ["--call", "coalesce(v, v) AS v", *BY_K, "--output", str(tmp_path / name)]
        assert main(["compare", str(tmp_path / "in.parquet"), *arguments]) == 0
    lines = (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line, parse_float=Decimal)["v"] for line in lines] == [in_json, None]
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[1:] == [f"1,{in_csv}", "2,"]


def test_bytes_that_text_cannot_hold_are_not_written(tmp_path, capsys):
    pq.write_table(pa.table({"v": [b"\xff"]}), tmp_path / "in.parquet")
    for name in ("out.jsonl", "out.csv"):
        assert (
            main(["compare", str(tmp_path / "in.parquet"), "--call", "max(v)", "--output", str(tmp_path / name)]) == 2
        )
        assert "Parquet holds every type" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]
