"""The tree's layout, and the examples in its docs."""

import re

import pytest
from conftest import ROOT
from pages import blocks, run_python_examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["kernels", "accumulators", "codegen", "operators", "verify", "embed"]
SUFFIXES = (".hpp", ".cpp", ".h", ".c")


def without_layout(code):
    return re.sub(r"\s+", " ", code).strip()


def test_includes_point_downward():
    """A layer may also include its own private headers, and the hosts share embed/sql alone."""
    files = {path: layer for layer in LAYERS for path in (ROOT / layer).glob("**/*") if path.suffix in SUFFIXES}
    home = {
        header.relative_to(folder).as_posix(): LAYERS.index(layer)
        for layer in LAYERS
        for folder in (ROOT / layer).glob("**/include")
        for header in folder.glob("**/*.h*")
    }
    upward = []
    for source, layer in files.items():
        rank = 0 if layer == "codegen" else LAYERS.index(layer)
        text = source.read_text()
        public = re.findall(r"^#include <(lanefold/.*)>", text, re.MULTILINE)
        upward += [(source, header) for header in public if home[header] > rank]
        own = ROOT.joinpath(*source.relative_to(ROOT).parts[: 2 if layer == "embed" else 1])
        reachable = [str(path) for path in files if own in path.parents or ROOT / "embed/sql" in path.parents]
        for header in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
            if not any(path.endswith(f"/{header}") for path in reachable):
                upward.append((source, header))
    assert upward == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_examples_are_real(page):
    """Python is run, DuckDB's by its own suite. The other languages are quoted from files that the tests build."""
    folders = [
        "examples",
        "embed/python/lanefold/templates",
        "kernels",
        "accumulators",
        "tests/functions",
        "tests/flink",
    ]
    sources = [
        without_layout(path.read_text())
        for folder in folders
        for path in (ROOT / folder).glob("**/*")
        if path.suffix in (*SUFFIXES, ".toml", ".java", ".py")
    ]
    for language in ("cpp", "c", "toml", "java", "py"):
        for code in blocks(page, language):
            assert any(without_layout(code) in source for source in sources), code
    if page.name != "duckdb.md":
        run_python_examples(page)
    for target in re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", page.read_text()):
        assert (page.parent / target).exists(), target
