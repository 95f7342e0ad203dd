"""Compares answers of any size, without sorting or keeping them."""

import formulas
import polars as pl
from polars.testing import assert_frame_equal
from queries import Changelog, Formula, Grouped, Haversine, PricingSummary, Query, Timed

#: So many that a small answer is compared row by row, and one wrong float in a large one still shows.
BUCKETS = 2**14
RELATIVE_ERROR = 1e-8


def _plain(column: pl.Series) -> pl.Series:
    """An aggregate of no values is NULL, NaN or 0, as each engine likes. Here all are 0."""
    if column.dtype.is_temporal():
        return column.dt.epoch("ms")
    if column.dtype.is_integer() or column.dtype == pl.Boolean or getattr(column.dtype, "scale", None) == 0:
        return column.cast(pl.Int64).fill_null(0)
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(0).fill_null(0)
    return column.cast(pl.String)


def digest(answer: pl.DataFrame, query: Query) -> pl.DataFrame:
    """Hashes each row's exact columns to a bucket. Gives each bucket's count, and its sums of hashes and floats."""
    if isinstance(query, Formula):
        answer = answer.with_columns(formulas.ALL[query.name].compared(pl.nth(-1)).alias(answer.columns[-1]))
    frame = pl.DataFrame({str(i): _plain(column) for i, column in enumerate(answer.get_columns())})
    if isinstance(query, Haversine) or (isinstance(query, Formula) and not formulas.ALL[query.name].is_aggregate):
        frame = frame.with_row_index()
    floats = pl.selectors.float()
    hashed = frame.select(floats, hash=pl.struct(~floats).hash())
    sums = hashed.group_by(bucket=pl.col("hash") % BUCKETS).agg((pl.col("hash") // 2**32).sum(), pl.len(), floats.sum())
    return sums.sort("bucket")


def difference(found: pl.DataFrame, expected: pl.DataFrame, query: Query) -> str | None:
    relative, absolute = (1e-13, 0.0051) if isinstance(query, PricingSummary) else (RELATIVE_ERROR, 1e-6)
    functions = [call.function for call in query.calls] if isinstance(query, Grouped) else []
    if "stddev" in (query.functions if isinstance(query, Timed) else functions):
        absolute = 1e-3  # A peer that subtracts sums of squares gets this much from equal values.
    try:
        assert_frame_equal(found, expected, rel_tol=relative, abs_tol=absolute)
    except AssertionError as error:
        return str(error)
    return None


def of_live_rows(changes: pl.DataFrame, query: Changelog) -> pl.DataFrame:
    """What a changelog must leave standing, by Polars. No value is inserted twice, so one seen once is live."""
    value, weight = pl.col("v"), pl.col("w")
    groups = changes.filter(value.is_unique()).group_by("k")
    if query.function == "top2_incremental":
        return groups.agg(value.top_k(2)).explode("v")
    results = {
        "weighted_avg": (value * weight).sum() // weight.sum(),
        "avg": value.sum() // pl.len(),
        "stddev_samp": value.std(),
        "first_value": value.first(),
        "last_value": value.last(),
    }
    return groups.agg(results[query.function])
