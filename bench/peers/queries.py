"""What the engines are asked, in terms that each turns into its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Call:
    """`range` is max of one column less min of another, and `r2` the square of their correlation.

    `mean` never truncates, and `count` of nothing counts rows.
    """

    function: str
    columns: tuple[str, ...]
    distinct: bool = False
    percent: int | None = None
    """Its FILTER: the rows whose column p, which is from 0 to 99, is below this."""

    def __str__(self) -> str:
        text = f"{self.function}({'DISTINCT ' * self.distinct}{', '.join(self.columns) or '*'})"
        return text + (f" of {self.percent}%" if self.percent else "")


def calls(*texts: str) -> list[Call]:
    """Each from a function and its columns, as "weighted_avg v w"."""
    return [Call(function, tuple(columns)) for function, *columns in map(str.split, texts)]


@dataclass(frozen=True)
class Grouped:
    keys: list[str]
    calls: list[Call]
    percent: int | None = None
    """Its WHERE: the rows whose column f, which is from 0 to 99, is below this."""


@dataclass(frozen=True)
class Top2:
    key: str
    value: str


@dataclass(frozen=True)
class Haversine:
    """Of the columns a, b, c and d."""


@dataclass(frozen=True)
class Formula:
    """One of `formulas.ALL`."""

    name: str


@dataclass(frozen=True)
class WordCount:
    """Of the column line, cut at spaces."""


@dataclass(frozen=True)
class Timed:
    """Functions of v, by k if there are keys, on the time t in milliseconds. No two rows have the same time."""

    functions: tuple[str, ...]
    has_keys: bool
    delay: int
    """How far behind a row may be. With 0, every engine is told that the rows are in order."""

    @property
    def keys(self) -> list[str]:
        return ["k"] * self.has_keys


@dataclass(frozen=True)
class Moving(Timed):
    """Gives t and the results, over so many earlier rows or milliseconds."""

    preceding: int
    is_range: bool = False


@dataclass(frozen=True)
class Sliding(Timed):
    """Gives the key, the window's start and the results. With one pane it tumbles."""

    slide: int
    panes: int = 1


@dataclass(frozen=True)
class Sessions(Timed):
    """Gives the key, the session's start and the results."""

    gap: int


@dataclass(frozen=True)
class Changelog:
    """Of v, and w if it takes a weight, by k. The answer is what the changes leave standing."""

    function: str
    step_rows: int | None = 8192
    """Changes are taken after this many rows, or else after each."""


@dataclass(frozen=True)
class PricingSummary:
    """TPC-H Q1."""


Query = Grouped | Top2 | Haversine | Formula | WordCount | Moving | Sliding | Sessions | Changelog | PricingSummary


@dataclass(frozen=True)
class Way:
    """One formulation. `run` is timed, and `answer` turns what it gave into keys and then values."""

    run: Callable[[], Any]
    answer: Callable[[Any], pl.DataFrame] | None = pl.DataFrame
    own_seconds: Callable[[Any], float] | None = None
    """For one that times itself, as in another process."""
    setting: str = ""
    """Keeps it apart in the results from the other ways of its engine."""
