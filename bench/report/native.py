"""lanefold against its own row engine."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drawing import bar_chart, figure, table

BACKENDS = ["loop", "xsimd", "highway"]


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


def groups_of(run: dict[str, Any]) -> dict[str, list[Workload]]:
    groups: dict[str, list[Workload]] = {}
    for entry in run["workloads"]:
        groups.setdefault(entry["group"], []).append(Workload(entry))
    return groups


def gains(groups: dict[str, list[Workload]], folder: Path) -> list[str]:
    shown = [
        *groups["scalar"],
        *groups["no keys"],
        *(w for w in groups["grouped"] if w.name.startswith("weighted_avg") and "Zipf" not in w.name),
        *(w for w in groups["retractable"] if w.name.startswith("top2") and "10k keys" in w.name),
        *groups["windows"],
    ]
    least = sorted(groups["built-ins"], key=lambda w: w.gain_over("row"))[:8]
    return [
        "## How much vectorizing gains, and where it does not",
        bar_chart(
            folder / "speedup.svg",
            "Vectorized against row at a time",
            "times as fast as the row engine",
            [w.name for w in shown],
            {"best": [w.gain_over("row") for w in shown]},
            "x",
        ),
        "The built-ins that gain least, since each row needs a library call or a branch of its own: "
        + ", ".join(f"`{w.name}` {w.gain_over('row'):.1f}x" for w in least)
        + ".",
    ]


def baselines(groups: dict[str, list[Workload]]) -> list[str]:
    ways = ["row", "plain loop"]
    rows = [
        [
            f"{group}: `{w.name}`",
            *map(figure, [*map(w.ns, ways), w.best()]),
            *(f"{w.gain_over(way):.2f}x" for way in ways),
        ]
        for group, workloads in groups.items()
        for w in workloads
        if w.ns("plain loop")
    ]
    parts = [
        "## Against a plain loop",
        "The row engine boxes every value. The plain loop is typed C++ for one query, whose sums may wrap or round.",
        table(["Workload", *ways, "lanefold", *(f"vs {way}" for way in ways)], rows),
    ]
    return parts if rows else []


def backends(groups: dict[str, list[Workload]], folder: Path) -> list[str]:
    lanes = groups["scalar"] + groups["no keys"]
    both = [w for w in groups["built-ins"] if w.ns("xsimd")]
    leads = [(w.ns("xsimd") or 0) / (w.ns("highway") or 1) for w in both]
    return [
        "## xsimd, Highway and the auto-vectorizer",
        bar_chart(
            folder / "backends.svg",
            "One body on each backend",
            "times as fast as the compiler's own loop",
            [w.name for w in lanes],
            {way: [(w.ns("loop") or 0) / (w.ns(way) or float("inf")) for w in lanes] for way in BACKENDS[:0:-1]},
            "x",
        ),
        f"Of {len(both)} built-in overloads with lanes, Highway is over 10% faster on {sum(r > 1.1 for r in leads)}, "
        f"and xsimd on {sum(r < 1 / 1.1 for r in leads)}.",
        "## The ISA",
        bar_chart(
            folder / "isas.svg",
            "The best backend on each ISA",
            "times as fast as the row engine",
            [w.name for w in lanes],
            {isa: [w.gain_over("row", isa) for w in lanes] for isa in lanes[0].isas},
            "x",
        ),
    ]


def costs(groups: dict[str, list[Workload]], folder: Path) -> list[str]:
    by_name = {w.name: w for w in groups["grouped"] + groups["retractable"]}
    ratios = {
        f"25% retractions against none: {name}": w.best() / by_name[name].best()
        for w in by_name.values()
        if (name := w.name.replace(", 25% retractions", "")) != w.name
        and name in by_name
        and "Zipf" not in name
        and name.startswith(("weighted_avg", "top2"))
    }
    ratios |= {
        f"exact against rounding: {w.name}": w.best() / plain for w in by_name.values() if (plain := w.ns("plain sum"))
    }
    return [
        "## What retraction and exactness cost",
        bar_chart(
            folder / "costs.svg",
            "The price of retraction and of exactness",
            "times as long",
            list(ratios),
            {"cost": list(ratios.values())},
            "x",
        ),
    ]
