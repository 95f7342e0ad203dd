"""What the engines are asked, in terms that each turns into its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Grouped:
    keys: list[str]
    calls: list[tuple[str, ...]]
    """A function, then its columns. `range` is max of one less min of another, and `mean` never truncates."""


@dataclass(frozen=True)
class Top2:
    key: str
    value: str


@dataclass(frozen=True)
class Haversine:
    """Of the columns a, b, c and d."""


@dataclass(frozen=True)
class Moving:
    """Of v, in the order of t, in which the rows already are."""

    function: str
    rows: int = 1000


@dataclass(frozen=True)
class Tumbling:
    """The sum of v by k and by the minute of t."""


@dataclass(frozen=True)
class Changelog:
    """Of v and w by k, with the changes taken after each step. The answer is what they leave standing."""

    function: str
    step_rows: int = 8192


@dataclass(frozen=True)
class PricingSummary:
    """TPC-H Q1."""


Query = Grouped | Top2 | Haversine | Moving | Tumbling | Changelog | PricingSummary


@dataclass(frozen=True)
class Way:
    """One formulation. `run` is timed, and `answer` turns what it gave into keys and then values."""

    run: Callable[[], Any]
    answer: Callable[[Any], pl.DataFrame] = pl.DataFrame
    own_seconds: Callable[[Any], float] | None = None
    """For a peer in another process, which times itself."""
