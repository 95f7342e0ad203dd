"""The race of single functions: each as every engine spells it, on data that is drawn from the seed."""

import datetime
import math
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

ZONE = "America/New_York"
LIKE_OURS = "="

c = pl.col


@dataclass(frozen=True)
class Spellings:
    """A peer with no spelling lacks the function. An aggregate is grouped by k."""

    columns: str
    ours: str
    duckdb: str | None = LIKE_OURS
    clickhouse: str | None = LIKE_OURS
    polars: pl.Expr | None = None
    numba: Callable[..., float] | None = None
    is_aggregate: bool = False
    compared: Callable[[pl.Expr], pl.Expr] = lambda result: result
    """What must agree, where the engines order or estimate differently."""

    def in_sql(self, dialect: str) -> str | None:
        text: str | None = getattr(self, dialect)
        return self.ours if text == LIKE_OURS else text


def _black_scholes(spot: float, strike: float, years: float, rate: float, volatility: float) -> float:
    spread = volatility * math.sqrt(years)
    upper = (math.log(spot / strike) + rate * years) / spread + 0.5 * spread
    paid = strike * math.exp(-rate * years) * (0.5 + 0.5 * math.erf((upper - spread) / math.sqrt(2)))
    return spot * (0.5 + 0.5 * math.erf(upper / math.sqrt(2))) - paid


_UPPER = "(log(spot / strike) + rate * years) / (volatility * sqrt(years)) + 0.5 * volatility * sqrt(years)"
_CHURN = "1 / (1 + exp(0.04e0 * visits + 0.002e0 * spot + CASE WHEN is_member THEN 0.8e0 ELSE 0e0 END - 1.5e0))"
#: DuckDB makes a join of an IN so long, which loses the order of rows.
_ANY_OF = " OR ".join(f"visits = {number}" for number in (3, 5, 8, 13, 21))
_PATTERN = "([a-f]+)-([0-9]+)"

#: Each with its target, and on 6M rows.
NAMED = {
    "arithmetic": (
        1.5,
        Spellings(
            "x y z",
            "(x * y + z) * (x - z) / (y + 1) + sqrt(x)",
            polars=(c("x") * c("y") + c("z")) * (c("x") - c("z")) / (c("y") + 1) + c("x").sqrt(),
            numba=lambda x, y, z: (x * y + z) * (x - z) / (y + 1) + math.sqrt(x),
        ),
    ),
    "rounded power": (
        3,
        Spellings(
            "x y", "round(power(x, y), 2)", polars=c("x").pow(c("y")).round(2), numba=lambda x, y: round(x**y, 2)
        ),
    ),
    "Black-Scholes": (
        4,
        Spellings(
            "spot strike years rate volatility",
            "black_scholes(spot, strike, years, rate, volatility)",
            None,
            f"spot * (0.5 + 0.5 * erf(({_UPPER}) / sqrt(2))) - strike * exp(-rate * years)"
            f" * (0.5 + 0.5 * erf(({_UPPER} - volatility * sqrt(years)) / sqrt(2)))",
            numba=_black_scholes,
        ),
    ),
    "logistic score": (
        4,
        Spellings(
            "visits spot is_member",
            "churn(visits, spot, is_member)",
            _CHURN,
            _CHURN,
            1 / (1 + (0.04 * c("visits") + 0.002 * c("spot") + 0.8 * c("is_member") - 1.5).exp()),
            lambda visits, spent, is_member: 1 / (1 + math.exp(0.04 * visits + 0.002 * spent + 0.8 * is_member - 1.5)),
        ),
    ),
}


def _aggregate(
    columns: str,
    ours: str,
    duckdb: str,
    clickhouse: str,
    polars: pl.Expr | None = None,
    compared: Callable[[pl.Expr], pl.Expr] = lambda result: result,
) -> Spellings:
    return Spellings(f"k {columns}", ours, duckdb, clickhouse, polars, is_aggregate=True, compared=compared)


_SLOPE = pl.cov("y", "x") / c("x").var()

BUILT_INS = {
    "median": _aggregate("x", "median(x)", LIKE_OURS, "quantileExactInclusive(0.5)(x)", c("x").median()),
    "percentile": _aggregate(
        "n",
        "percentile(n, 0.9)",
        "quantile_cont(n, 0.9)",
        "quantileExactInclusive(0.9)(n)",
        c("n").quantile(0.9, "linear"),
    ),
    "corr": _aggregate("x y", "corr(y, x)", LIKE_OURS, LIKE_OURS, pl.corr("y", "x")),
    "covar_pop": _aggregate("x y", "covar_pop(y, x)", LIKE_OURS, "covarPop(y, x)", pl.cov("y", "x", ddof=0)),
    "covar_samp": _aggregate("n x", "covar_samp(n, x)", LIKE_OURS, "covarSamp(n, x)", pl.cov("n", "x")),
    "regr_slope": _aggregate("x y", "regr_slope(y, x)", LIKE_OURS, "simpleLinearRegression(x, y).1", _SLOPE),
    "regr_intercept": _aggregate(
        "x y",
        "regr_intercept(y, x)",
        LIKE_OURS,
        "simpleLinearRegression(x, y).2",
        c("y").mean() - _SLOPE * c("x").mean(),
    ),
    "arg_min": _aggregate("n x", "arg_min(n, x)", LIKE_OURS, "argMin(n, x)", c("n").min_by("x")),
    "arg_max": _aggregate("s x", "arg_max(s, x)", LIKE_OURS, "argMax(s, x)", c("s").max_by("x")),
    "array_agg": _aggregate("n", "array_agg(n)", LIKE_OURS, "groupArray(n)", c("n"), lambda all_: all_.list.sum()),
    "listagg": _aggregate(
        "s",
        "listagg(s, ',')",
        LIKE_OURS,
        "groupConcat(',')(s)",
        c("s").str.join(","),
        lambda text: text.str.len_bytes(),
    ),
    "approx_count_distinct": _aggregate(
        "n", "approx_count_distinct(n)", LIKE_OURS, "uniq(n)", c("n").approx_n_unique(), lambda count: count > 0
    ),
    "extract": Spellings("t", "EXTRACT(MONTH FROM t)", polars=c("t").dt.month()),
    "extract in a zone": Spellings(
        "zoned",
        "EXTRACT(HOUR FROM zoned)",
        LIKE_OURS,
        f"toHour(zoned, '{ZONE}')",
        c("zoned").dt.convert_time_zone(ZONE).dt.hour(),
    ),
    "floor to a unit": Spellings(
        "t", "FLOOR(t TO MONTH)", "date_trunc('month', t)", "toStartOfMonth(t)", c("t").dt.truncate("1mo")
    ),
    "ceil to a unit": Spellings(
        "t",
        "CEIL(t TO HOUR)",
        "date_trunc('hour', t + INTERVAL 3599999999 MICROSECOND)",
        "toDateTime64(toStartOfHour(t + INTERVAL 3599999999 MICROSECOND), 0)",
        (c("t") + datetime.timedelta(hours=1, microseconds=-1)).dt.truncate("1h"),
    ),
    "adding an interval": Spellings("t", "t + INTERVAL 5 MONTH", polars=c("t").dt.offset_by("5mo")),
    "timestamp_diff": Spellings(
        "t u",
        "timestamp_diff('hour', t, u)",
        "date_sub('hour', t, u)",
        "age('hour', t, u)",
        (c("u") - c("t")).dt.total_hours(),
    ),
    "date_format": Spellings(
        "t",
        "date_format(t, 'dd/MM/yyyy HH:mm')",
        "strftime(t, '%d/%m/%Y %H:%M')",
        "formatDateTime(t, '%d/%m/%Y %H:%i')",
        c("t").dt.strftime("%d/%m/%Y %H:%M"),
    ),
    "to_timestamp": Spellings(
        "written",
        "to_timestamp(written)",
        "TRY_CAST(written AS TIMESTAMP)",
        "toDateTime64OrNull(written, 3)",
        c("written").str.to_datetime("%F %T", cache=False),
    ),
    "like": Spellings("s", "s LIKE '%ab%'", polars=c("s").str.contains("ab", literal=True)),
    "regexp": Spellings(
        "s",
        f"regexp(s, '{_PATTERN}')",
        f"regexp_matches(s, '{_PATTERN}')",
        f"match(s, '{_PATTERN}')",
        c("s").str.contains(_PATTERN),
    ),
    "regexp_extract": Spellings(
        "s",
        f"regexp_extract(s, '{_PATTERN}', 2)",
        LIKE_OURS,
        f"regexpExtract(s, '{_PATTERN}', 2)",
        c("s").str.extract(_PATTERN, 2),
        compared=lambda text: text.fill_null(""),
    ),
    "regexp_replace": Spellings(
        "s",
        "regexp_replace(s, '[0-9]+', '#')",
        "regexp_replace(s, '[0-9]+', '#', 'g')",
        "replaceRegexpAll(s, '[0-9]+', '#')",
        c("s").str.replace_all("[0-9]+", "#"),
    ),
    "trim": Spellings("s", "trim(s)", polars=c("s").str.strip_chars(" ")),
    "replace": Spellings("s", "replace(s, 'a', 'AA')", polars=c("s").str.replace_all("a", "AA", literal=True)),
    "position": Spellings("s", "POSITION('-' IN s)", polars=(c("s").str.find("-", literal=True) + 1).fill_null(0)),
    "starts_with": Spellings(
        "s", "starts_with(s, 'ab')", LIKE_OURS, "startsWith(s, 'ab')", c("s").str.starts_with("ab")
    ),
    "ends_with": Spellings("s", "ends_with(s, '7')", LIKE_OURS, "endsWith(s, '7')", c("s").str.ends_with("7")),
    "split_index": Spellings(
        "s",
        "split_index(s, '-', 1)",
        "split_part(s, '-', 2)",
        "splitByChar('-', s)[2]",
        c("s").str.split_exact("-", 1).struct[1],
        compared=lambda text: text.fill_null(""),
    ),
    "json_value": Spellings(
        "document",
        "json_value(document, '$.user.name')",
        "json_extract_string(document, '$.user.name')",
        "JSONExtractString(document, 'user', 'name')",
        c("document").str.json_path_match("$.user.name"),
    ),
    "row": Spellings(
        "n x", "row(n, x)", "{'a': n, 'b': x}", "tuple(n, x)", pl.struct("n", "x"), compared=lambda row: row.struct[1]
    ),
    "array": Spellings(
        "x y", "ARRAY[x, y]", LIKE_OURS, "[x, y]", pl.concat_list("x", "y"), compared=lambda items: items.list.sum()
    ),
    "at": Spellings("items", "items[2]", polars=c("items").list.get(1, null_on_oob=True)),
    "cardinality": Spellings("items", "cardinality(items)", "len(items)", "length(items)", c("items").list.len()),
    "try_cast": Spellings(
        "digits",
        "TRY_CAST(digits AS BIGINT)",
        LIKE_OURS,
        "toInt64OrNull(digits)",
        c("digits").cast(pl.Int64, strict=False),
    ),
    "least": Spellings("x y", "least(x, y)", polars=pl.min_horizontal("x", "y")),
    "greatest": Spellings("x y z", "greatest(x, y, z)", polars=pl.max_horizontal("x", "y", "z")),
    "in": Spellings(
        "visits", "visits IN (3, 5, 8, 13, 21)", duckdb=_ANY_OF, polars=c("visits").is_in([3, 5, 8, 13, 21])
    ),
}

ALL = {name: spellings for name, (_, spellings) in NAMED.items()} | BUILT_INS
