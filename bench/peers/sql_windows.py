"""Windows in SQL."""

from collections.abc import Iterator
from dataclasses import dataclass

from queries import Moving, Sessions, Sliding

FUNCTIONS = {"mean": "avg", "stddev": "stddev_samp"}


@dataclass(frozen=True)
class Dialect:
    pane: str
    """The number of the stretch of so many milliseconds that t is in."""
    time: str
    """From milliseconds."""
    counting: str
    """A row for each number below so many."""


DUCKDB = Dialect("epoch_ms(t) // {}", "epoch_ms({})", "unnest(range({}))")
CLICKHOUSE = Dialect("intDiv(toUnixTimestamp64Milli(t), {})", "fromUnixTimestamp64Milli({})", "arrayJoin(range({}))")


def _results(query: Moving | Sliding | Sessions, prefix: str = "", suffix: str = "") -> str:
    calls = (f"{prefix}{FUNCTIONS.get(function, function)}(v){suffix}" for function in query.functions)
    return ", ".join(f"{call} AS r{i}" for i, call in enumerate(calls))


def moving(query: Moving, prefix: str = "") -> str:
    reach = f"RANGE INTERVAL {query.preceding} MILLISECONDS" if query.is_range else f"ROWS {query.preceding}"
    frame = f"{'PARTITION BY k ' * query.has_keys}ORDER BY t {reach} PRECEDING"
    return f"SELECT t, {_results(query, prefix, ' OVER w')} FROM data WINDOW w AS ({frame})"


def sliding(query: Sliding, dialect: Dialect) -> str:
    """Each pane is aggregated once, and then goes to each of its windows."""
    key, pane = "k, " * query.has_keys, dialect.pane.format(query.slide)
    start = dialect.time.format(f"first * {query.slide}")
    if query.panes == 1:
        panes = f"SELECT {key}{pane} AS first, {_results(query)} FROM data GROUP BY {key}first"
        return f"SELECT {key}{start}, {', '.join(f'r{i}' for i in range(len(query.functions)))} FROM ({panes})"
    parts = {part for function in query.functions for part in (("sum", "count") if function == "mean" else [function])}
    partial = ", ".join(f"{part}(v) AS {part}_" for part in sorted(parts))
    panes = f"SELECT {key}{pane} AS pane, {partial} FROM data GROUP BY {key}pane"
    spread = f"SELECT *, pane - {dialect.counting.format(query.panes)} AS first FROM ({panes})"
    results = ("sum(sum_) / sum(count_)" if name == "mean" else f"{name}({name}_)" for name in query.functions)
    return f"SELECT {key}{start}, {', '.join(results)} FROM ({spread}) GROUP BY {key}first"


def in_duckdb(query: Moving | Sliding | Sessions) -> Iterator[str]:
    match query:
        case Moving():
            yield moving(query)
        case Sliding():
            yield sliding(query, DUCKDB)
        case Sessions():
            by_key = "PARTITION BY k ORDER BY t"
            pauses = f"SELECT *, epoch_ms(t) - epoch_ms(lag(t) OVER ({by_key})) > {query.gap} AS pause FROM data"
            sessions = (
                f"SELECT *, count_if(pause IS TRUE) OVER ({by_key} ROWS UNBOUNDED PRECEDING) AS s FROM ({pauses})"
            )
            yield f"SELECT k, min(t), {_results(query)} FROM ({sessions}) GROUP BY k, s"
