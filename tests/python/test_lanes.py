"""Everyday functions as a user builds them, and what the usual mistakes are told."""

import math
import shutil
from fractions import Fraction

import pyarrow as pa
import pytest
from conftest import ROOT, refusal, run_command
from lanefold.table import EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import call_sql


def test_the_pricing_example_runs_on_lanes_and_is_right(tmp_path):
    folder = shutil.copytree(ROOT / "examples/pricing", tmp_path / "pricing")
    built = run_command("build", folder)
    assert [line.endswith("  [on lanes]") for line in built.stdout.splitlines()[1:]] == [True] * 5, built.stderr
    checked = run_command("check", folder, "--trials", 12)
    assert checked.returncode == 0, checked.stdout
    environment = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
    environment.load_plugin(folder / "pricing.so")
    rows = [(i, 1e8 + i / 7, i % 2 == 0) for i in range(1, 50)]
    table = environment.from_arrow(pa.table(list(zip(*rows, strict=True)), names=["n", "x", "b"]))

    def column(text):
        return table.select(call_sql(text)).to_arrow()[0].to_pylist()

    assert column("black_scholes(42 + 0 * n, 40, 0.5, 0.1, 0.2)") == pytest.approx([4.759422392871532] * len(rows))
    scores = [1 / (1 + math.exp(0.04 * n + 0.002 * n * n + 0.8 * b - 1.5)) for n, _, b in rows]
    assert column("churn(CAST(n AS INT), n * n, b)") == pytest.approx(scores, rel=1e-12)
    assert column("digit_sum(n * 99999999999)") == [sum(map(int, str(n * 99999999999))) for n, _, _ in rows]
    paid, shares = sum(Fraction(x) * n for n, x, _ in rows), sum(n for n, _, _ in rows)
    assert column("vwap(x, n)") == pytest.approx([float(paid / shares)], rel=4e-16)
    assert column("cross_sum(x, n)") == [float(sum(Fraction(x) for _, x, _ in rows) * shares - paid)]


ONE, MIXED = "(DOUBLE) -> DOUBLE", "(DOUBLE, BIGINT) -> DOUBLE"


@pytest.mark.parametrize(
    ("kind", "signature", "body", "remedy"),
    [
        ("scalar", ONE, "template <lf::Lanes V> static V eval(V x) { if (x < 0) return -x; return x; }", "lf::if_else"),
        ("scalar", ONE, "static auto eval(lf::Lanes auto x) { return std::erf(x); }", "call lf's function of that"),
        ("scalar", MIXED, "template <lf::Lanes V> static V eval(V x, V n) { return x * n; }", "has one type for all"),
        ("scalar", MIXED, "static auto eval(auto x, auto n) { return lf::if_else(n > 0, x, 0.0); }", "lf::Lanes auto"),
        (
            "aggregate",
            MIXED,
            "template <lf::Lanes V> static auto terms(V x, V n) { return std::tuple{x, n}; }",
            "one pack",
        ),
        ("aggregate", ONE, "static auto terms(lf::Lanes auto x) { return std::tuple{x, 1}; }", "lf::kOne"),
        ("aggregate", "(STRING) -> INT", "static auto terms(auto x) { return std::tuple{x}; }", "write State"),
        (
            "aggregate",
            ONE,
            "static auto terms(lf::Lanes auto x) { return std::tuple{x}; }"
            "static double get_value(const lf::IntegerSum&) { return 0; }",
            "a const lf::FloatSum& for each term with a float",
        ),
    ],
)
def test_a_mistake_gets_its_remedy_in_the_first_line(tmp_path, kind, signature, body, remedy):
    (tmp_path / "f.hpp").write_text(
        f"#include <lanefold/aggregate.hpp>\nnamespace lf = lanefold;\nstruct F {{ {body} }};\n"
    )
    entry = f'[[{kind}]]\nname = "f"\nstruct = "F"\nsignatures = ["{signature}"]\n'
    (tmp_path / "f.toml").write_text(f'module = "m"\ninclude = ["f.hpp"]\n{entry}')
    said = refusal("build", "f.toml", cwd=tmp_path, CXXFLAGS="-O0")
    assert said.startswith(("lanefold: f.hpp:3", "lanefold: f.toml:3"))
    assert remedy in said
