"""The built-ins as one thing about their input changes."""

import statistics
from pathlib import Path

from drawing import bar_chart, figure, table
from native import Workload

EMISSION = "sweep: N, emitting each change"


def _by_setting(workloads: list[Workload]) -> dict[str, dict[str, Workload]]:
    settings: dict[str, dict[str, Workload]] = {}
    for workload in workloads:
        function, setting = workload.name.split(" | ")
        settings.setdefault(setting, {})[function] = workload
    return settings


def _gain(workload: Workload) -> float:
    return (workload.ns("row") or 0) / (workload.ns("default") or 1)


def summary(dimensions: dict[str, list[Workload]], folder: Path) -> list[str]:
    rows, medians = [], {}
    for dimension, workloads in dimensions.items():
        for setting, functions in _by_setting(workloads).items() if dimension != EMISSION else ():
            label = f"{dimension.removeprefix('sweep: ')}: {setting}"
            least = min(functions, key=lambda name: _gain(functions[name]))
            through_c = [c / (w.ns("default") or 1) for w in functions.values() if (c := w.ns("through C"))]
            medians[label] = statistics.median(map(_gain, functions.values()))
            extra = f"{statistics.median(through_c):.2f}" if through_c else ""
            rows.append(
                [
                    label,
                    str(len(functions)),
                    f"{medians[label]:.1f}x",
                    f"`{least}` {_gain(functions[least]):.1f}x",
                    extra,
                ]
            )
    sizes = {label: gain for label, gain in medians.items() if label.startswith("batch size")}
    return [
        "## Batch size, NULLs, keys and input size",
        bar_chart(
            folder / "batches.svg",
            "The median built-in by batch size",
            "times as fast as the row engine",
            list(sizes),
            {"gain": list(sizes.values())},
            "x",
        ),
        "The default backend against the row engine. Keyed sweeps have 500k rows.",
        table(["Setting", "Functions", "Median gain", "Least gain", "C / C++"], rows),
    ]


def emission(dimensions: dict[str, list[Workload]], folder: Path) -> list[str]:
    settings = _by_setting(dimensions[EMISSION])
    series = {
        label: [functions[name].ns("default") or 0 for functions in settings.values()]
        for label, name in (("incremental", "top_n"), ("whole", "whole_top_n"))
    }
    return [
        "## Whole against incremental emission",
        "The top N of four keys over 10k rows, a quarter of them retractions, emitting after each row.",
        bar_chart(
            folder / "emission.svg",
            "Top N, as N grows",
            "nanoseconds a row",
            [f"N = {n}" for n in settings],
            series,
            logarithmic=True,
        ),
    ]


def tables(dimensions: dict[str, list[Workload]]) -> list[str]:
    parts = []
    for dimension, workloads in dimensions.items():
        settings = _by_setting(workloads)
        rows = (
            [
                f"`{name}`",
                *(f"{figure(s[name].ns('default'))} ({figure(s[name].ns('row'))})" for s in settings.values()),
            ]
            for name in next(iter(settings.values()))
        )
        parts += [f"## By {dimension.removeprefix('sweep: ')}", table(["Vectorized (row)", *settings], rows)]
    return parts
