"""The tree's layout, and the examples in its docs."""

import contextlib
import io
import re

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["kernels", "accumulators", "operators", "verify", "embed"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def without_layout(code):
    return re.sub(r"\s+", " ", code).strip()


def test_includes_point_downward():
    home = {
        header.relative_to(folder).as_posix(): LAYERS.index(layer)
        for layer in LAYERS
        for folder in (ROOT / layer).glob("**/include")
        for header in folder.glob("**/*.h*")
    }
    upward = [
        f"{source} includes {header}"
        for layer, rank in [*((layer, rank) for rank, layer in enumerate(LAYERS)), ("codegen", 0)]
        for source in (ROOT / layer).glob("**/*.[ch]pp")
        for header in re.findall(r"^#include <(lanefold/.*)>", source.read_text(), re.MULTILINE)
        if home[header] > rank
    ]
    assert upward == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_examples_are_real(page):
    """C, C++ and TOML are quoted from files that the tests build. Python is run, and must print what follows it."""
    folders = ["examples", "embed/python/lanefold/templates", "kernels", "accumulators", "tests/functions"]
    sources = [
        without_layout(path.read_text())
        for folder in folders
        for path in (ROOT / folder).glob("**/*")
        if path.suffix in (".hpp", ".cpp", ".c", ".toml")
    ]
    for code in [*blocks(page, "cpp"), *blocks(page, "c"), *blocks(page, "toml")]:
        assert any(without_layout(code) in source for source in sources), code
    names = {}
    for code, expected in zip(blocks(page, "python"), blocks(page, "output"), strict=True):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        assert printed.getvalue() == expected
    for target in re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text()):
        assert (page.parent / target).exists(), target
