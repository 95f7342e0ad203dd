"""Tables and charts, as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

COLOURS = ["#0060a0", "#e69f00", "#56b4e9", "#8a8a8a"]


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = [
        "---" if i == 0 or title in ("ISA", "Also", "Fastest peer", "Least gain", "Input", "Calls", "Reason") else "--:"
        for i, title in enumerate(header)
    ]
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, rule, *rows))


def bar_chart(
    path: Path,
    title: str,
    axis: str,
    labels: Sequence[str],
    series: Mapping[str, Sequence[float]],
    unit: str = "",
    logarithmic: bool = False,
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
            color=COLOURS[i],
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
    if unit == "x":
        axes.axvline(1, color="black", linewidth=0.7)
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    chart.suptitle(title, fontweight="bold")
    if len(series) > 1:
        axes.legend(frameon=False, loc="best")
    chart.savefig(path, metadata={"Date": None, "Creator": None})
    return f"![{title}]({path.name})"
