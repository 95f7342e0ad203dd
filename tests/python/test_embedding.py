"""The examples, built outside the checkout against the installed library."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT, run_command

OUTPUTS = {
    "kernel": "15\n40\n15\n",
    "accumulator": "1\n7\n",
    "operator": "+I('tea', 3)\n-U('tea', 3)\n+U('tea', 5)\n-U('tea', 5)\n+U('tea', 3)\n",
    "depths": "abs: 4 7 2\nsums: -2 7\ntotal: 180\n",
}


def output_of(*command, **environment):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env={**os.environ, **environment}, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


def check_build(build, **environment):
    for name, expected in OUTPUTS.items():
        assert output_of(build / name, **environment) == expected
    assert output_of(build / "depths", build / "precise.so", **environment) == OUTPUTS["depths"]


def test_meson_finds_the_library_and_the_c_example_is_clean_under_the_sanitizer(examples, pkgconfig_folder, tmp_path):
    # The install went to a scratch folder, so its prefix is moved there.
    moved = tmp_path / "lanefold.pc"
    moved.write_text(
        (pkgconfig_folder / "lanefold.pc").read_text().replace("prefix=/", f"prefix={os.environ['LANEFOLD_STAGE']}/", 1)
    )
    build = tmp_path / "build"
    output_of(
        "meson",
        "setup",
        build,
        examples,
        "-Db_sanitize=address",
        "-Dwerror=true",
        "--wrap-mode=nofallback",
        PKG_CONFIG_PATH=str(tmp_path),
    )
    output_of("ninja", "-C", build)
    check_build(build, LD_LIBRARY_PATH=str(pkgconfig_folder.parent))

    (tmp_path / "one.csv").write_text("n\n7\n")
    compared = run_command(
        "compare",
        tmp_path / "one.csv",
        "--call",
        "compound(100, 0.000001, CAST(n AS INT))",
        "--plugin",
        build / "precise.so",
    )
    assert "100.0007000021000035000035000021000007000001\n" in compared.stdout


def test_cmake_finds_the_library(examples, pkgconfig_folder, tmp_path):
    output_of(
        "cmake",
        "-GNinja",
        "-S",
        examples,
        "-B",
        tmp_path / "build",
        f"-Dlanefold_DIR={pkgconfig_folder.parent}/cmake/lanefold",
    )
    output_of("ninja", "-C", tmp_path / "build")
    check_build(tmp_path / "build")


def test_the_shared_library_exports_only_the_public_interface_and_needs_no_highway(pkgconfig_folder):
    library = pkgconfig_folder.parent / "liblanefold.so"
    symbols = [line.split(maxsplit=2)[2] for line in output_of("nm", "-DC", "--defined-only", library).splitlines()]
    assert [
        symbol for symbol in symbols if not re.match(r"lf_|(typeinfo (name )?for |vtable for )?lanefold::", symbol)
    ] == []
    assert [
        symbol for symbol in symbols if re.match(r"lanefold::(\w*Stage|KeyIndex|Binder|WideSum|Subject|c)::", symbol)
    ] == []
    declared = set(re.findall(r"\b(lf_\w+)\(", (ROOT / "embed/c/include/lanefold/lanefold.h").read_text()))
    assert declared == {symbol for symbol in symbols if symbol.startswith("lf_")}
    assert "hwy" not in output_of("readelf", "-d", library)
