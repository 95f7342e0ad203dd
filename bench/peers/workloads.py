"""Every workload of the race, by section, with its target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import formulas
import pyarrow as pa
from drawn import draw, draw_formula_data, draw_windows
from formula_data import FormulaData
from queries import Call, Changelog, Formula, Grouped, Haversine, PricingSummary, Query, Top2, WordCount, calls
from shapes import Shape
from tables import changelog, flights, h2o, lineitem, sales, trips
from window_shapes import WindowShape


@dataclass(frozen=True)
class Workload:
    name: str
    target: float
    """How many times as fast as its fastest rival lanefold aims to be."""
    data: Callable[[], pa.Table]
    query: Query
    section: str = ""

    @property
    def title(self) -> str:
        return f"{self.section}: {self.name}"


def _of_shape(label: str, target: float, shape: Shape | WindowShape) -> Workload:
    return Workload(f"{label}: {shape}", target, shape.table, shape.query())


H2O: dict[str, Query] = {
    "q1": Grouped(["id1"], calls("sum v1")),
    "q2": Grouped(["id1", "id2"], calls("sum v1")),
    "q3": Grouped(["id3"], calls("sum v1", "mean v3")),
    "q4": Grouped(["id4"], calls("mean v1", "mean v2", "mean v3")),
    "q5": Grouped(["id6"], calls("sum v1", "sum v2", "sum v3")),
    "q7": Grouped(["id3"], calls("range v1 v2")),
    "q8": Top2("id6", "v3"),
    "q10": Grouped([f"id{i + 1}" for i in range(6)], calls("sum v3", "count v3")),
}
FLIGHTS = {
    "mean delay by carrier": Grouped(["carrier"], calls("mean arr_delay", "count arr_delay")),
    "miles by route": Grouped(["origin", "dest"], calls("sum distance", "mean air_time")),
    "extremes by plane": Grouped(["tailnum"], calls("min dep_delay", "max dep_delay")),
    "spread by day": Grouped(["month", "day"], calls("stddev dep_delay")),
}
PUBLIC = [
    Workload("TPC-H Q1, scale 1", 2, lineitem, PricingSummary()),
    *(Workload(f"H2O {name}", 2, h2o, query) for name, query in H2O.items()),
    *(Workload(f"nycflights13, {name}", 2, flights, query) for name, query in FLIGHTS.items()),
]

MEAN = Grouped(["k"], calls("weighted_avg v w"))
_shape = partial(Shape, 6_000_000)
_FIVE_CALLS = calls("sum c", "mean c", "min c", "max c", "count c")
NAMED = [
    _of_shape("five calls with NULLs", 2, _shape(3000, ("sparse",), _FIVE_CALLS, null_percent=10)),
    _of_shape("count distinct", 2, _shape(1000, ("dense",), [Call("count", ("u",), distinct=True)])),
    _of_shape("sorted keys", 2, _shape(200_000, ("sparse",), calls("sum c"), order="sorted")),
    _of_shape("many keys", 2, _shape(2_000_000, ("sparse",), MEAN.calls)),
    _of_shape("long keys", 2, _shape(50_000, ("long string",), calls("sum c"))),
    _of_shape("narrow filter", 2, _shape(5000, ("sparse",), calls("sum c"), percent=5)),
    _of_shape("stddev", 1.5, _shape(50_000, ("sparse",), calls("stddev c"))),
    *(_of_shape("two threads against one", 2, _shape(keys, ("sparse",), MEAN.calls)) for keys in (10_000, 200_000)),
]

OTHER = [
    Workload("weighted average, 100 dense keys", 4, partial(sales, 100, "dense"), MEAN),
    Workload("top 2, 100 keys", 3, partial(sales, 100, "dense"), Top2("k", "v")),
    Workload("weighted average, 10k keys", 3, partial(sales, 10_000), MEAN),
    Workload("double sum, 10k keys", 2, partial(sales, 10_000), Grouped(["k"], calls("sum x"))),
    Workload("weighted average, 1M keys", 3, partial(sales, 1_000_000), MEAN),
    Workload("weighted average, Zipf over 1M keys", 2, partial(sales, 1_000_000, "Zipf"), MEAN),
    Workload("weighted average, 10k string keys", 2, partial(sales, 10_000, "string"), MEAN),
    Workload("top 2, 100k keys", 4, partial(sales, 100_000), Top2("k", "v")),
    Workload("haversine", 8, trips, Haversine()),
]

_window = partial(WindowShape, 6_000_000)
WINDOWS = [
    _of_shape("moving mean", 3, _window(1000, "ROWS", 50, ("mean",))),
    _of_shape("moving max", 3, _window(1000, "ROWS", 50, ("max",))),
    _of_shape("moving stddev", 2, _window(1000, "ROWS", 50, ("stddev",))),
    _of_shape("range sum", 3, _window(1000, "RANGE", 60, ("sum",))),
    _of_shape("one moving max", 1.5, _window(1, "ROWS", 1000, ("max",))),
    _of_shape("one moving sum", 1, _window(1, "ROWS", 1000, ("sum",))),
    _of_shape("one moving mean", 1, _window(1, "ROWS", 1000, ("mean",))),
    _of_shape("tumbling", 3, _window(1000, "tumbling", 60, ("sum",))),
    _of_shape("sliding", 3, _window(1000, "sliding", 60, ("sum",), panes=10)),
    _of_shape("sessions", 3, _window(1000, "sessions", 20, ("sum",))),
]

#: By how a workload's name starts.
_DUCKDB_TARGETS = {"haversine": 5, "weighted average": 1.2, "top 2": 1.5, "H2O q8": 1.5}
INSIDE_DUCKDB = [
    replace(workload, target=target)
    for workload in OTHER + PUBLIC
    for start, target in _DUCKDB_TARGETS.items()
    if workload.name.startswith(start)
] + [_of_shape("moving sum", 1, WindowShape(500_000, 1000, "ROWS", 50, ("sum",)))]

#: The most that each may take, in multiples of the plain loop's weighted average.
_CHANGELOG_LIMITS = {
    "weighted_avg": 2.5,
    "avg": 2.5,
    "top2_incremental": 5,
    "stddev_samp": 10,
    "first_value": 15,
    "last_value": 15,
}
CHANGELOGS = [
    Workload(f"{function}, {emission}", 1 / limit, changelog, Changelog(function, step_rows))
    for function, limit in _CHANGELOG_LIMITS.items()
    for emission, step_rows in (("per row", None), ("per batch", 8192))
]
AGAINST_DBSP = [Workload(name, 2, changelog, Changelog(name)) for name in ("weighted_avg", "top2_incremental")]


def _by_section(sections: dict[str, list[Workload]]) -> list[Workload]:
    return [replace(workload, section=section) for section, members in sections.items() for workload in members]


def functions(seed: int) -> list[Workload]:
    drawn = draw_formula_data(seed, [spellings.columns for spellings in formulas.BUILT_INS.values()])
    named = [
        Workload(name, target, FormulaData(spellings.columns, 6_000_000, seed=seed).table, Formula(name))
        for name, (target, spellings) in formulas.NAMED.items()
    ]
    named += [
        Workload("word count", 2, FormulaData("line", 500_000, text_bytes=6, seed=seed).table, WordCount()),
        Workload("H2O q6", 2, h2o, Grouped(["id4", "id5"], calls("median v3", "stddev v3"))),
        Workload("H2O q9", 2, h2o, Grouped(["id2", "id4"], calls("r2 v1 v2"))),
    ]
    built_ins = [
        Workload(f"{name}: {data}", 2, data.table, Formula(name))
        for name, data in zip(formulas.BUILT_INS, drawn, strict=True)
    ]
    return _by_section({"named functions": named, "built-ins": built_ins})


def workloads(seed: int) -> list[Workload]:
    sections = {
        "drawn": [_of_shape(f"{seed}.{number:02}", 2, shape) for number, shape in enumerate(draw(seed), 1)],
        "public": PUBLIC,
        "named": NAMED,
        "other": OTHER,
        "windows": WINDOWS,
        "drawn windows": [
            _of_shape(f"{seed}.w{number:02}", 2, shape) for number, shape in enumerate(draw_windows(seed), 1)
        ],
        "inside DuckDB": INSIDE_DUCKDB,
        "changelog": CHANGELOGS,
        "dbsp": AGAINST_DBSP,
    }
    return _by_section(sections)
