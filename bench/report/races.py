"""lanefold against other engines, and inside them."""

from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from drawing import bar_chart, figure, table

Run = dict[str, Any]
#: Against DuckDB's own SQL for the same answer, by how a workload's name starts.
DUCKDB_TARGETS = {"haversine": 5, "weighted average": 1, "top 2": 1.5, "H2O q8": 1.5}
FLINK_TARGETS = {"weighted_avg": 2, "top2_incremental": 4}


def _medians(workload: Run) -> dict[str, float]:
    return {name: median(times) for name, times in workload["ns_per_row"].items()}


def _lead(workload: Run) -> tuple[str, float]:
    times = _medians(workload)
    peer = min((name for name in times if not name.startswith("lanefold")), key=times.__getitem__)
    return peer, times[peer] / times["lanefold"]


def _verdict(lead: float, target: float) -> str:
    digits = 2 if 0.5 <= lead < 3 else 1  # Near a target, one place would hide which side a lead is on.
    return f"{lead:.{digits}f}x" + ("" if lead >= target else ", a loss" if lead < 1 else ", short")


def peers(runs: list[Run], folder: Path) -> list[str]:
    headline = [[workload for workload in run["workloads"] if "dbsp" not in workload["ns_per_row"]] for run in runs]
    leads = [[_lead(workload)[1] for workload in workloads] for workloads in headline]
    names = [workload["name"] for workload in headline[0]]
    spreads = [
        (max(t) - min(t)) / median(t)
        for run in runs
        for w in run["workloads"]
        for t in w["ns_per_row"].values()
        if len(t) > 1
    ]
    rows = []
    for pair in zip(*(run["workloads"] for run in runs), strict=True):
        rows.append([pair[0]["name"], f"{pair[0]['target']}x"])
        for workload in pair:
            times, (peer, lead) = _medians(workload), _lead(workload)
            rows[-1] += [figure(times["lanefold"]), f"{peer} {figure(times[peer])}", _verdict(lead, workload["target"])]
    versions = ", ".join(" ".join(pair) for pair in runs[0]["versions"].items())
    met = sum(lead >= workload["target"] for lead, workload in zip(leads[0], headline[0], strict=True))
    return [
        "## Against the peers",
        f"In geometric mean over {len(names)} workloads, lanefold is {geometric_mean(leads[0]):.2f}x as fast as the "
        f"fastest peer on one thread, with {sum(lead < 1 for lead in leads[0])} losses, and "
        f"{geometric_mean(leads[1]):.2f}x on two, with {sum(lead < 1 for lead in leads[1])}. On one thread it meets "
        f"its target on {met}. The table's two dbsp rows are left out of these figures, as each was timed once, cold.",
        bar_chart(
            folder / "peers.svg",
            "lanefold against the fastest peer",
            "times as fast",
            names,
            {"one thread": leads[0], "two threads": leads[1]},
            "x",
            logarithmic=True,
        ),
        table(
            ["Workload", "Target", "One thread", "Fastest peer", "Lead", "Two threads", "Fastest peer", "Lead"], rows
        ),
        f"Made by `./run bench --peers --record`, with {versions}. Times are nanoseconds a row: the median of five "
        f"turns after a checked run, whose range is typically {median(spreads):.0%} of it. A peer is timed once if a "
        "run takes over 3 s, or twice as long as the fastest peer's. "
        "[How each is run](../docs/benchmarks.md#the-peers).",
    ]


def every_peer(runs: list[Run]) -> list[str]:
    engines = sorted({name for workload in runs[0]["workloads"] for name in workload["ns_per_row"]})
    parts = []
    for title, run in zip(("one thread", "two threads"), runs, strict=True):
        rows = ([w["name"], *(figure(_medians(w).get(name)) for name in engines)] for w in run["workloads"])
        parts += [f"## The peers on {title}", table(["Workload", *engines], rows)]
    return parts


def duckdb(run: Run) -> list[str]:
    rows = [
        [
            w["name"],
            figure(times["lanefold in DuckDB"]),
            figure(times["DuckDB"]),
            f"{target}x",
            _verdict(times["DuckDB"] / times["lanefold in DuckDB"], target),
        ]
        for w in run["workloads"]
        for start, target in DUCKDB_TARGETS.items()
        if w["name"].startswith(start) and (times := _medians(w))
    ]
    return [
        "## Inside DuckDB",
        "The extension against DuckDB's own expression, `sum(v * w) // sum(w)` and `max(v, 2)`, on one thread.",
        table(["Workload", "lanefold", "DuckDB", "Target", "Lead"], rows),
    ]


def flink(lines: str) -> list[str]:
    runs: dict[str, dict[str, list[float]]] = {}
    for workload, way, nanos in (line.split("\t") for line in lines.splitlines()):
        runs.setdefault(workload, {}).setdefault(way, []).append(float(nanos))
    rows = []
    for workload, ways in runs.items():
        rates = {way: 1000 / median(times) for way, times in ways.items()}
        ours = rates.pop("lanefold", None)
        best = max(rates, key=rates.__getitem__)
        target = FLINK_TARGETS.get(workload.split(",")[0], 0)
        race = [f"{target}x" if target else "", _verdict(ours / rates[best], target) if ours else ""]
        rows.append([workload, figure(ours), f"{best} {figure(rates[best])}", *race])
    return [
        "## Inside Flink",
        "Million rows a second, from the source through a changelog sink, with 25% retractions, object reuse, the heap "
        "backend and no checkpoints. Parallelism is 1, so the two sides of the exchange have a core each. Flink's best "
        "setting for each emission is shown. Made by `./run bench --flink --record`: 4M rows, the median of "
        "three runs.",
        table(["Workload", "lanefold", "Fastest peer", "Target", "Lead"], rows),
    ]
