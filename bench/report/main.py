"""main.py FOLDER: writes the folder's pages and charts from the measurements in it alone."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib as mpl
import native
import operator_sweep
import races
import sweeps
from drawing import bar_chart, figure, table


def python_section(python: dict[str, Any], folder: Path) -> list[str]:
    adding = python["add_ns_per_row"]
    overheads = python["table_api_ns_per_row"].items()
    return [
        "## Python",
        "Adding two BIGINTs over 2M rows, as `lanefold.compare` times it: the fastest of several runs.",
        bar_chart(
            folder / "python.svg",
            "One function in four forms",
            "million rows a second",
            list(adding),
            {"rate": [1000 / ns for ns in adding.values()]},
        ),
        "The Table API, from Arrow to Arrow and planning included, beside the operator alone:",
        table(
            ["Workload", "C++", "Python", "Python / C++"],
            (
                [f"`{name}`", figure(ns["C++"]), figure(ns["Python"]), f"{ns['Python'] / ns['C++']:.2f}"]
                for name, ns in overheads
            ),
        ),
    ]


def main() -> None:
    folder = Path(sys.argv[1])
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lanefold", "font.size": 9})
    own, swept, by_operator, python, race, functions = (
        json.loads((folder / f"{name}.json").read_text())
        for name in ("native", "sweeps", "operators", "python", "peers", "functions")
    )
    groups, dimensions = native.groups_of(own), native.groups_of(swept)
    answers = [
        "# Results",
        "[Every figure](tables.md).",
        *races.headline(race, folder),
        *races.apart(race),
        *races.functions(functions),
        *races.changelogs(race),
        *races.flink((folder / "flink.tsv").read_text()),
        "## The native benchmarks",
        native.method(own),
        *native.gains(groups, folder),
        *native.baselines(groups),
        *native.backends(groups, folder),
        *sweeps.summary(dimensions, folder),
        *operator_sweep.summary(by_operator),
        *native.costs(groups, folder),
        *sweeps.emission(dimensions, folder),
        *python_section(python, folder),
    ]
    tables = ["# Every figure", "In nanoseconds a row. [The method](README.md).", *races.every_peer(race)]
    for group, workloads in groups.items():
        tables += [f"## {group[0].upper()}{group[1:]}", native.workload_table(workloads)]
    tables += sweeps.tables(dimensions) + operator_sweep.tables(by_operator)
    for name, parts in (("README.md", answers), ("tables.md", tables)):
        (folder / name).write_text("\n\n".join(parts) + "\n")


main()
