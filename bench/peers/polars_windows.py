"""Polars' formulations of windows."""

import polars as pl
from queries import Moving, Sessions, Sliding

TIME, VALUE = pl.col("t"), pl.col("v")


def _method(function: str) -> str:
    return "std" if function == "stddev" else function


def _results(query: Sliding | Sessions) -> list[pl.Expr]:
    return [getattr(VALUE, _method(function))().alias(function) for function in query.functions]


def _moving(ordered: pl.LazyFrame, query: Moving) -> pl.LazyFrame:
    results = []
    for function in query.functions:
        if query.is_range:
            result = getattr(VALUE, f"rolling_{_method(function)}_by")("t", f"{query.preceding}ms", closed="both")
        else:
            result = getattr(VALUE, f"rolling_{_method(function)}")(query.preceding + 1, min_samples=1)
        results.append((result.over("k") if query.has_keys else result).alias(function))
    return ordered.select(TIME, *results)


def _sliding(frame: pl.LazyFrame, query: Sliding) -> pl.LazyFrame:
    """Each pane is aggregated once, and then goes to each of its windows."""
    start = (pl.col("pane") * query.slide).cast(pl.Datetime("ms"))
    panes = frame.group_by(*query.keys, pane=TIME.cast(pl.Int64) // query.slide)
    if query.panes == 1:
        return panes.agg(_results(query)).select(*query.keys, start, *query.functions)
    parts = {"sum" if function == "mean" else function for function in query.functions} | (
        {"count"} if "mean" in query.functions else set()
    )
    back = pl.LazyFrame({"back": range(query.panes)})
    spread = panes.agg(getattr(VALUE, part)().alias(part) for part in parts).join(back, how="cross")
    results = [
        pl.col("sum").sum() / pl.col("count").sum() if function == "mean" else getattr(pl.col(function), function)()
        for function in query.functions
    ]
    windows = spread.group_by(*query.keys, pane=pl.col("pane") - pl.col("back"))
    named = (result.alias(f"r{i}") for i, result in enumerate(results))
    return windows.agg(named).select(*query.keys, start, pl.col(r"^r\d$"))


def _sessions(ordered: pl.LazyFrame, query: Sessions) -> list[pl.LazyFrame]:
    pauses = TIME.cast(pl.Int64).diff().fill_null(0) > query.gap
    within_keys = ordered.group_by("k", session=pauses.cum_sum().over("k")).agg(TIME.first(), *_results(query))
    by_key = ordered.sort("k", maintain_order=True)
    starts = pauses | (pl.col("k") != pl.col("k").shift()).fill_null(True)
    in_runs = by_key.group_by(session=starts.cum_sum().set_sorted()).agg(pl.col("k", "t").first(), *_results(query))
    return [plan.drop("session") for plan in (within_keys, in_runs)]


def plans(frame: pl.LazyFrame, query: Moving | Sliding | Sessions) -> list[pl.LazyFrame]:
    if isinstance(query, Sliding):
        return [_sliding(frame, query)]
    ordered = frame.sort("t") if query.delay else frame.set_sorted("t")
    return [_moving(ordered, query)] if isinstance(query, Moving) else _sessions(ordered, query)
