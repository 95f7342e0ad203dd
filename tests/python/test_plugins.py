import shutil
import subprocess

import pytest
from conftest import ROOT, refusal, run_command
from lanefold.cli.plugins import BUILD_PLUGIN
from lanefold.table import EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import call, col

HEAD = 'module = "m"\ninclude = ["f.hpp"]\n'
SCALAR = '[[scalar]]\nname = "f"\nstruct = "F"\nsignatures = ["(BIGINT) -> BIGINT"]\n'
AGGREGATE = SCALAR.replace("scalar", "aggregate")


def generate(folder, manifest):
    (folder / "f.toml").write_text(manifest)
    command = [BUILD_PLUGIN.with_name("lanefold-generate"), "f.toml", "dispatch.cpp", "lanes.cpp"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_scaffold_builds_checks_and_runs(scaffold):
    folder = scaffold
    checked = run_command("check", folder)
    assert checked.returncode == 0, checked.stdout
    assert checked.stdout.endswith("24 passed, 0 failed\n")
    assert "Building" not in checked.stdout
    timed = run_command("bench", "mine", cwd=folder.parent).stdout.splitlines()
    assert timed[0].split()[-7:] == ["row", "loop", "xsimd", "highway", "vs", "row", "agree"]
    assert [(line.partition("(")[0], line.split()[-1]) for line in timed[1:]] == [
        (name, "yes") for name in ("net_price", "digits", "mean_square", "repeats")
    ]
    assert "  repeats(BIGINT) -> ROW<value BIGINT, copies BIGINT>" in run_command("list", "--plugin", folder).stdout
    environment = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
    environment.load_plugin(folder / "mine.so")
    table = environment.from_elements([(200.0,), (10.0,)], ["p"]).select(
        call("mean_square", call("net_price", col("p"), 0.5))
    )
    assert table.to_arrow().column(0).to_pylist() == [5050.0]


def test_an_edited_function_is_rebuilt_and_its_bug_is_found(scaffold, tmp_path):
    folder = shutil.copytree(scaffold, tmp_path / "mine")
    header = folder / "mine.hpp"
    text = header.read_text().replace("add(state, value, -1);", "state.copies.erase(value);")
    fast_path = "struct Digits {\n  static void eval_ascii(auto& out, std::string_view) { out.collect(0, 0); }"
    header.write_text(text.replace("struct Digits {", fast_path))
    manifest = folder / "mine.toml"
    manifest.write_text(
        manifest.read_text().replace('struct = "Digits"', 'struct = "Digits"\nmethods = ["eval_ascii"]')
    )
    checked = run_command("check", folder)
    assert checked.returncode == 1
    assert "FAIL  retract undoes accumulate\n        on ROW<a BIGINT, key BIGINT>: +I(" in checked.stdout
    (tmp_path / "s.csv").write_text("s\nx7\n")
    compared = run_command(
        "compare", tmp_path / "s.csv", "--call", "digits(s)", "--plugin", folder, "--output", tmp_path / "out.csv"
    )
    assert compared.returncode == 1
    assert "in result row 1, row gives ('x7', 7, 1) but vectorized gives ('x7', 0, 0)" in compared.stdout
    assert not (tmp_path / "out.csv").exists()


def test_a_plugin_for_another_abi_is_refused(tmp_path):
    (tmp_path / "old.c").write_text("int lanefold_plugin_abi(void) { return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", "old.c", "-o", "old.so"], cwd=tmp_path, check=True)
    assert "was built for ABI version 0, but this is version 4" in refusal("list", "--plugin", tmp_path / "old.so")


def test_new_and_build_refuse_bad_names(scaffold, tmp_path):
    assert "already exists" in refusal("new", scaffold)
    assert "is not a name" in refusal("new", tmp_path / 'a";b')
    assert "there is no manifest" in refusal("build", tmp_path)
    assert "no folder, file or function" in refusal("check", "nothing")
    assert "no C++ compiler" in refusal("build", scaffold, CXX="no-such-compiler")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (HEAD + "[[scalar]\n", "f.toml:3: Error while parsing"),
        (HEAD, "f.toml:1: there is no [[scalar]]"),
        (HEAD + SCALAR + "determinstic = false\n", "f.toml:7: unknown key 'determinstic'. Known: name,"),
        (HEAD + SCALAR + 'deterministic = "no"\n', "f.toml:7: 'deterministic' must be true or false"),
        (HEAD + SCALAR.replace("(BIGINT)", "(LONG)"), "f.toml:6: expected a type but found 'LONG'"),
        (HEAD + SCALAR.replace('struct = "F"\n', ""), "f.toml:3: 'struct' is missing"),
        (HEAD + SCALAR + 'methods = ["retract"]\n', "f.toml:7: 'retract' is not an optional method of this kind"),
        (HEAD + "[[!scalar]]", "f.toml:3: Error while parsing key"),
        (HEAD + "é = 1", "f.toml:3: Error while parsing root table"),
        (HEAD + SCALAR + SCALAR, "f.toml:7: 'f(BIGINT) -> BIGINT' is listed twice"),
        (HEAD + SCALAR + AGGREGATE, "f.toml:7: 'f' names functions of two kinds"),
        (HEAD + SCALAR.replace('"F"', '"F>(); int x<F"'), "f.toml:5: 'F>(); int x<F' is not the name of a struct"),
        (HEAD + SCALAR.replace('"F"', '"F<(exit(1), 1)>"'), "is not the name of a struct"),
        (HEAD + SCALAR.replace('"f"', '"f\\"); //"'), "f.toml:4: 'f\"); //' is not a name"),
        (HEAD.replace("f.hpp", 'f.hpp\\"\\n#error') + SCALAR, "f.toml:2: 'f.hpp\"\\x0a#error' is not a header's path"),
        (HEAD.replace('"m"', '"m()"') + SCALAR, "f.toml:1: 'm()' is not a name"),
    ],
)
def test_a_mistake_in_a_manifest_gets_one_line(tmp_path, manifest, message):
    done = generate(tmp_path, manifest)
    assert done.returncode == 1
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_free_text_in_a_manifest_stays_text(tmp_path):
    manifest = (
        HEAD
        + SCALAR.replace("-> BIGINT", '-> ROW<`a\\"b` INT>')
        + 'summary = "\\"); evil(); //\\n\\\\"\nparameters = [{ name = "p", default = "*/\\"" }]\n'
    )
    assert generate(tmp_path, manifest).returncode == 0
    source = (tmp_path / "dispatch.cpp").read_text()
    assert r'"\042); evil(); //\012\134"' in source
    assert r'"*/\042"' in source
    assert 'a"b' not in source


STATE = "using State = long; static void accumulate(long&, long) {} static long get_value(long s) { return s; }"


@pytest.mark.parametrize(
    ("entry", "body", "message"),
    [
        (
            SCALAR,
            "static long eval(int x) { return x; }",
            "f.toml:3: f(BIGINT) -> BIGINT: F has no eval that takes and gives these types",
        ),
        (SCALAR, "static double eval(long x) { return 0.5 * x; }", "F has no eval that takes and gives these types"),
        (SCALAR, "static long eval(long x) { return y; }", "f.hpp:2:"),
        (
            AGGREGATE + 'methods = ["retract"]',
            STATE + " static void retrcat(long&, long) {}",
            "F has no retract with the parameters of accumulate",
        ),
        (
            AGGREGATE + 'methods = ["accumulate_early"]',
            STATE + " static void acumulate_early(long&, long) {}",
            "F has no accumulate_early with the parameters of accumulate",
        ),
        (AGGREGATE, STATE + " static void merge(long&, long) {}", "F has merge: add it to its methods"),
        (AGGREGATE, STATE.replace("long&", "long"), "F takes a copy of its State"),
        (AGGREGATE + 'methods = ["retract"]', STATE + " static void retract(auto, long) {}", "F takes a copy of"),
        (AGGREGATE + 'methods = ["merge"]', STATE + " static void merge(long, long) {}", "F takes a copy of"),
    ],
)
def test_a_mistake_in_a_struct_gets_one_line(tmp_path, entry, body, message):
    (tmp_path / "f.toml").write_text(HEAD + entry)
    (tmp_path / "f.hpp").write_text(f"#include <lanefold/aggregate.hpp>\nstruct F {{ {body} }};\n")
    assert message in refusal("build", "f.toml", cwd=tmp_path, CXXFLAGS="-O0")
    assert not (tmp_path / "f.so").exists()


def test_the_function_reference_is_the_catalogs():
    assert (ROOT / "docs/functions.md").read_text().split("```\n")[1] == run_command("list", "--brief").stdout
