"""report.py NATIVE.json PYTHON.json FOLDER: writes the results page and its charts from the measurements alone."""

import json
import shutil
import statistics
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

BACKENDS = ["loop", "xsimd", "highway"]
COLOURS = {"row": "#8a8a8a", "loop": "#e69f00", "xsimd": "#56b4e9", "highway": "#0060a0"}


@dataclass(frozen=True)
class Workload:
    entry: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    @property
    def isas(self) -> list[str]:
        return [m["isa"] for m in self.entry["measurements"] if m["way"] == "loop"]

    def ns(self, way: str, isa: str | None = None) -> float | None:
        """The median, on the widest ISA unless one is named."""
        found = (m for m in self.entry["measurements"] if m["way"] == way and isa in (None, m["isa"]))
        return next((float(statistics.median(m["ns_per_row"])) for m in found), None)

    def best(self, isa: str | None = None) -> float:
        return min(filter(None, (self.ns(way, isa or self.isas[0]) for way in BACKENDS)))

    def gain_over(self, way: str, isa: str | None = None) -> float:
        return (self.ns(way) or 0) / self.best(isa)

    def others(self) -> str:
        ways = [m["way"] for m in self.entry["measurements"] if m["way"] not in ("row", "bandwidth", *BACKENDS)]
        notes = [f"{way} {figure(self.ns(way))}" for way in ways]
        if limit := self.ns("bandwidth"):
            notes.append(f"{limit / self.best():.0%} of the bandwidth limit")
        if size := self.entry.get("bytes_per_group"):
            notes.append(f"{size:,.0f} B a group")
        return "; ".join(notes)


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---" if title in ("Workload", "ISA", "Also", "Form") else "--:" for title in header]
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, rule, *rows))


def workload_table(workloads: Sequence[Workload]) -> str:
    rows = []
    for workload in workloads:
        for isa in workload.isas:
            first = isa == workload.isas[0]
            times = [figure(workload.ns("row")) if first else "", *(figure(workload.ns(way, isa)) for way in BACKENDS)]
            rows.append(
                [
                    f"`{workload.name}`" if first else "",
                    isa,
                    *times,
                    f"{workload.gain_over('row', isa):.1f}x",
                    workload.others() if first else "",
                ]
            )
    return table(["Workload", "ISA", "row", *BACKENDS, "vs row", "Also"], rows)


def bar_chart(
    path: Path, title: str, axis: str, labels: Sequence[str], series: dict[str, Sequence[float]], unit: str = ""
) -> str:
    chart = Figure(figsize=(9, 1.1 + len(labels) * (0.16 + 0.17 * len(series))), layout="constrained")
    axes = chart.subplots()
    height = 0.82 / len(series)
    for i, (name, values) in enumerate(series.items()):
        bars = axes.barh(
            [row + (i - (len(series) - 1) / 2) * height for row in range(len(labels))],
            values,
            height,
            label=name,
            color=COLOURS.get(name, COLOURS["highway"]),
        )
        axes.bar_label(
            bars,
            [f"{value:,.{0 if value >= 100 else 1}f}{unit}" if value else "" for value in values],
            padding=3,
            fontsize=8,
        )
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.45, -0.55), xlabel=axis)
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    chart.suptitle(title, fontweight="bold")
    if len(series) > 1:
        axes.legend(frameon=False, loc="lower right")
    chart.savefig(path, metadata={"Date": None, "Creator": None})
    return f"![{title}]({path.name})"


def method(native: dict[str, Any]) -> str:
    machine = native["machine"]
    timings = [m["ns_per_row"] for entry in native["workloads"] for m in entry["measurements"]]
    spreads = sorted((max(times) - min(times)) / statistics.median(times) for times in timings)
    caches = ", ".join(f"{level} {size // 1024:,} KiB" for level, size in machine["cache_bytes"].items())
    return (
        f"Made by `./run bench{' --full' if native['full'] else ''} --record` on {machine['cpu']}: "
        f"{machine['cores']} cores, {caches}, widest ISA {machine['isa']}. "
        f"Versions: {', '.join(f'{name} {version}' for name, version in native['versions'].items())}.\n\n"
        "Times are nanoseconds for each input row, on one thread and 8M rows unless a name says otherwise. "
        "Scalar workloads and built-ins run on rows that stay in the cache. "
        f"Each time is the median of {len(timings[0])} repetitions, taken in turn with the other ways after all their "
        f"outputs were found to agree. The range of the repetitions is typically {statistics.median(spreads):.0%} of "
        f"the median, and over {spreads[len(spreads) * 9 // 10]:.0%} for one time in ten. "
        "[How each way is defined](../docs/benchmarks.md)."
    )


def page(native: dict[str, Any], python: dict[str, Any], folder: Path) -> list[str]:
    groups: dict[str, list[Workload]] = {}
    for entry in native["workloads"]:
        groups.setdefault(entry["group"], []).append(Workload(entry))
    lanes = groups["scalar"] + groups["no keys"]
    plain = [w for w in groups["grouped"] if w.name.startswith("weighted_avg") and "Zipf" not in w.name]
    headline = (
        lanes
        + plain
        + [w for w in groups["retractable"] if w.name.startswith("top2") and "10k keys" in w.name]
        + groups["windows"]
    )
    isa = native["machine"]["isa"]
    adding = python["add_ns_per_row"]
    parts = [
        "# Results",
        method(native),
        bar_chart(
            folder / "speedup.svg",
            f"Vectorized against row at a time, {isa}",
            "times as fast as the row engine",
            [w.name for w in headline],
            {"best": [w.gain_over("row") for w in headline]},
            "x",
        ),
        bar_chart(
            folder / "backends.svg",
            f"One body on each backend, {isa}",
            "times as fast as the compiler's own loop",
            [w.name for w in lanes],
            {way: [(w.ns("loop") or 0) / (w.ns(way) or float("inf")) for w in lanes] for way in BACKENDS},
            "x",
        ),
    ]
    for group, workloads in groups.items():
        parts += [f"## {group[0].upper()}{group[1:]}", workload_table(workloads)]
    overheads = python["table_api_ns_per_row"].items()
    return [
        *parts,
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
    native, python, folder = map(Path, sys.argv[1:])
    folder.mkdir(exist_ok=True)
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lanefold", "font.size": 9})
    (folder / "README.md").write_text(
        "\n\n".join(page(json.loads(native.read_text()), json.loads(python.read_text()), folder)) + "\n"
    )
    for source, name in ((native, "native.json"), (python, "python.json")):
        shutil.copyfile(source, folder / name)


main()
