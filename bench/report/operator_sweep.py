"""Every built-in through every operator, and why the dear ones are so."""

import re
import statistics
from typing import Any

from drawing import figure, table
from native import Workload, groups_of

DEAR_NS = 200

#: The first whose pattern is found in "input: call | operator" gives the reason.
_REASONS = {
    r"(array_agg|listagg).*(per|ROWS|RANGE|sliding)": "Each result holds every value of its group or frame.",
    r"(median|percentile).*sliding": "Each window copies all its values, and selects among them.",
    r"(median|percentile).*(per|ROWS|RANGE|unbounded)|retractions: (median|percentile)": (
        "Each change searches and shifts a sorted run."
    ),
    r"approx.*(sliding|ROWS|RANGE)": "Each result merges sketches, which takes a step for each value in them.",
    r"retractions: (array_agg|listagg|arg_m)|arg_m.*(ROWS|RANGE)": "Every value is copied and kept, in a box.",
    r"DISTINCT.*sliding rows": "Each row ends a window, so its pane joins and leaves the running set alone.",
    r"sliding rows": "Each row ends a window, which is merged from up to eight stretches of panes and emitted.",
    r"retractions.*DISTINCT.*sliding": "A pane that a retraction changes leaves the running set, and joins it again.",
    r"DISTINCT.*sliding": "Each value is looked up in its pane, and as that joins and leaves the running set.",
    r"partial": "The state holds every value, and is written out after each batch.",
    r"DISTINCT": "Each row is a lookup as it enters and another as it leaves, one row at a time.",
    r"retractions.*sliding": "A retraction spoils the stretches above its pane, which are merged again.",
    r"retractions.*\(s": "Every string is copied and kept, since any may come to lead.",
    r"\(s.*(ROWS|RANGE)": "Every string is copied and kept, and retracted as it leaves the frame.",
    r"retractions: (first|last)_value|(first|last)_value.*(ROWS|RANGE)": (
        "Values are kept in order of arrival, and each retraction is matched with its oldest copy."
    ),
    r"\(s.*per row": "Each row copies the string of its result, to be compared with the one before.",
}


def _ns(workload: Workload) -> float:
    return workload.ns("default") or 0


def _reason(label: str) -> str:
    return next((reason for pattern, reason in _REASONS.items() if re.search(pattern, label)), "Not known.")


def summary(run: dict[str, Any]) -> list[str]:
    cases = [(group, workload) for group, workloads in groups_of(run).items() for workload in workloads]
    dear: dict[tuple[str, str, str], list[str]] = {}
    for group, workload in cases:
        call, operator = workload.name.split(" | ")
        if _ns(workload) > DEAR_NS:
            costs = dear.setdefault((operator, group, _reason(f"{group}: {workload.name}")), [])
            costs.append(f"`{call}` {figure(_ns(workload))}")
    return [
        "## Every built-in through every operator",
        f"Made by `./run bench --operators --record` on {run['machine']['cpu']}. Aggregates take 100k rows of 100 "
        "keys, with 50 rows of a key in a frame or a slide. `x` is a DOUBLE, `v` a BIGINT and `s` a STRING. "
        f"Of {len(cases)} cases the median takes {figure(statistics.median(_ns(workload) for _, workload in cases))} "
        f"nanoseconds a row. These take over {DEAR_NS}:",
        table(
            ["Operator", "Input", "Calls", "Reason"],
            ([operator, group, ", ".join(costs), reason] for (operator, group, reason), costs in sorted(dear.items())),
        ),
    ]


def tables(run: dict[str, Any]) -> list[str]:
    parts = []
    for group, workloads in groups_of(run).items():
        by_call: dict[str, dict[str, float]] = {}
        for workload in workloads:
            call, operator = workload.name.split(" | ")
            by_call.setdefault(call, {})[operator] = _ns(workload)
        names = list(dict.fromkeys(name for costs in by_call.values() for name in costs))
        rows = ([f"`{call}`", *(figure(costs.get(name)) for name in names)] for call, costs in by_call.items())
        parts += [f"## By operator: {group}", table(["Call", *names], rows)]
    return parts
