"""lanefold against other engines, and inside them."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from drawing import bar_chart, figure, table

Run = dict[str, Any]
FLINK_TARGETS = {"weighted_avg": 2, "top2_incremental": 4}
THREADS = ["one thread", "two threads"]
#: Two threads aim to be this much faster than one, from so many groups up.
SPEEDUP_TARGET, SPEEDUP_GROUPS = 1.7, 10_000
#: The sections that stand outside the headline, each with its title and its note.
APART = {
    "named": ("Named shapes", "Fixed shapes that each stress one thing."),
    "other": ("Other workloads", "Fixed workloads of our own choice."),
    "windows": ("Windows", "Fixed frames and windows. Bottleneck's and Polars' moving sums are not exact."),
    "drawn windows": ("Drawn windows", "Frames and windows drawn from the seed."),
    "inside DuckDB": (
        "Inside DuckDB",
        "The extension against DuckDB's own expression, `sum(v * w) // sum(w)`, `max(v, 2)` and `sum`.",
    ),
    "named functions": (
        "Named functions",
        "Scalar formulas on 6M rows, word count by the line, and two of H2O's queries.",
    ),
    "built-ins": ("Single built-ins", "Each alone, on data drawn from the seed."),
    "dbsp": (
        "Against dbsp",
        "A changelog of 2M rows over 10k keys, a quarter of them retractions. lanefold gives its changes after every "
        "8,192 rows. dbsp is warm, and takes the step that suits it best.",
    ),
}


def _verdict(lead: float, target: float) -> str:
    digits = 2 if 0.5 <= lead < 3 else 1  # Near a target, one place would hide which side a lead is on.
    return f"{lead:.{digits}f}x" + ("" if lead >= target else ", a loss" if lead < 1 else ", short")


def _section(run: Run, *names: str) -> list[Run]:
    return [workload for workload in run["workloads"] if workload["section"] in names]


def _leads(workloads: Sequence[Run]) -> dict[str, list[float]]:
    return {name: [workload["heats"][i]["lead"] for workload in workloads] for i, name in enumerate(THREADS)}


def _means(workloads: Sequence[Run]) -> str:
    return ", and ".join(
        f"{geometric_mean(leads):.2f}x on {name}, where it loses on {sum(lead < 1 for lead in leads)}"
        for name, leads in _leads(workloads).items()
    )


def _table(workloads: Sequence[Run]) -> str:
    rows = []
    for workload in workloads:
        row = [workload["name"].replace("*", r"\*"), f"{workload['target']}x"]
        for heat in workload["heats"]:
            rival = f"{heat['rival']} {figure(heat['theirs'])}"
            row += [figure(heat["ours"]), rival, _verdict(heat["lead"], workload["target"])]
        rows.append([*row, f"{workload['speedup']:.2f}x", f"{workload['serial_share']:.0%}"])
    heats = (title for name in THREADS for title in (name.capitalize(), "Fastest peer", "Lead"))
    return table(["Workload", "Target", *heats, "Two against one", "Serial share"], rows)


def _scaling(workloads: Sequence[Run]) -> str:
    large = [workload for workload in workloads if workload["result_rows"] >= SPEEDUP_GROUPS]
    speedups = [workload["speedup"] for workload in large]
    return (
        "The serial share is Amdahl's estimate from the two times, so it also counts what the threads contend for. "
        f"On the {len(large)} drawn, public and named shapes of {SPEEDUP_GROUPS:,} groups or more, two threads are "
        f"{geometric_mean(speedups):.2f}x as fast as one in geometric mean, and reach the target of {SPEEDUP_TARGET}x "
        f"on {sum(speedup >= SPEEDUP_TARGET for speedup in speedups)}. Their median serial share is "
        f"{median(workload['serial_share'] for workload in large):.0%}."
    )


def headline(run: Run, folder: Path) -> list[str]:
    workloads = _section(run, "drawn", "public")
    turns = [times for workload in workloads for heat in workload["heats"] for times in heat["turns"].values()]
    spread = median((max(times) - min(times)) / median(times) for times in turns if len(times) > 1)
    versions = ", ".join(" ".join(pair) for pair in run["versions"].items())
    return [
        "## Against the peers",
        f"On {len(_section(run, 'drawn'))} drawn shapes and {len(_section(run, 'public'))} public ones, lanefold's "
        f"lead over the fastest peer is, in geometric mean, {_means(workloads)}. "
        f"CPU: {run['cpu']}. Seed: {run['seed']}.",
        bar_chart(
            folder / "peers.svg",
            "lanefold against the fastest peer",
            "times as fast",
            [workload["name"].split(";")[0] for workload in workloads],
            _leads(workloads),
            "x",
            logarithmic=True,
        ),
        _table(workloads),
        _scaling(workloads + _section(run, "named")),
        f"Made by `./run bench --peers --record`, with {versions}. Times are nanoseconds a row: "
        f"the median of several turns, whose range is typically {spread:.0%} of it. "
        "[How each is run](../docs/benchmarks.md#the-race).",
    ]


def apart(run: Run) -> list[str]:
    parts = []
    for name, (title, note) in APART.items():
        if workloads := _section(run, name):
            parts += [f"## {title}", f"{note} The mean lead is {_means(workloads)}.", _table(workloads)]
    return parts


def functions(run: Run) -> list[str]:
    versions = ", ".join(" ".join(pair) for pair in run["versions"].items())
    method = f"Both are made by `./run bench --peers --functions --record`, with {versions}."
    return [*apart(run), f"{method} CPU: {run['cpu']}. Seed: {run['seed']}."]


def changelogs(run: Run) -> list[str]:
    rows = []
    for workload in _section(run, "changelog"):
        [heat] = workload["heats"]
        multiple = f"{1 / heat['lead']:.1f}" + ("" if heat["lead"] >= workload["target"] else ", over")
        rows.append(
            [workload["name"], figure(heat["ours"]), figure(heat["theirs"]), multiple, f"{1 / workload['target']:g}"]
        )
    parts = [
        "## Changelogs against a plain loop",
        "From Python on one thread, with 2M rows over 10k keys, a quarter of them retractions, and batches of 8,192 "
        "rows. The plain loop is C++ that gives every change of a weighted average.",
        table(["Call", "lanefold", "Plain loop", "Multiple", "At most"], rows),
    ]
    return parts if rows else []


def every_peer(run: Run) -> list[str]:
    parts = []
    workloads = _section(run, "drawn", "public", "named", "other", "windows", "drawn windows")
    for i, title in enumerate(THREADS):
        times = [{name: median(turns) for name, turns in w["heats"][i]["turns"].items()} for w in workloads]
        engines = sorted(set().union(*times))
        rows = (
            [workload["name"].split(";")[0], *(figure(own.get(name)) for name in engines)]
            for workload, own in zip(workloads, times, strict=True)
        )
        parts += [f"## The peers on {title}", table(["Workload", *engines], rows)]
    return parts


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
