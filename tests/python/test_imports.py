"""The Python package's imports point one way."""

import ast
import graphlib

from conftest import ROOT

PACKAGE = ROOT / "embed/python/lanefold"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.glob("**/*.py*")
    if path.suffix in (".py", ".pyi")
}


def imports_of(path):
    """Wherever they stand: those in a function, or for type checking alone, count too."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {member if member in MODULES else node.module for member in members}
    return names & MODULES.keys()


def test_no_module_imports_itself_by_way_of_others():
    order = list(graphlib.TopologicalSorter({name: imports_of(path) for name, path in MODULES.items()}).static_order())
    assert order.index("lanefold.table._plan") < order.index("lanefold.table.table_environment")


def test_the_lower_folders_do_not_import_the_higher():
    allowed = {"lanefold.common": ("lanefold.common",), "lanefold.table": ("lanefold.common", "lanefold.table")}
    upward = [
        (name, imported)
        for folder, reach in allowed.items()
        for name, path in MODULES.items()
        for imported in imports_of(path)
        if name.startswith(folder) and not imported.startswith((*reach, "lanefold._"))
    ]
    assert upward == []
