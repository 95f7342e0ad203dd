"""A workload of windows as a few numbers, from which its name, its table and its query follow."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from queries import Moving, Sessions, Sliding
from shapes import key_values, short, value_column

Kind = Literal["ROWS", "RANGE", "tumbling", "sliding", "sessions"]
#: How many rows late one that is out of order may come.
MOST_DELAY = 1000


@dataclass(frozen=True)
class WindowShape:
    rows: int
    keys: int
    kind: Kind
    length: int
    """About how many rows of its key a frame, a slide or a session holds."""
    functions: tuple[str, ...]
    panes: int = 1
    key_kind: str = "sparse"
    value: str = "x"
    null_percent: int = 0
    late_percent: int = 0
    seed: int = 0

    def __str__(self) -> str:
        keys = f"{short(self.keys)} keys ({self.key_kind})" if self.keys > 1 else "no key"
        window = f"{self.kind} of {f'{self.panes} x ' * (self.panes > 1)}{short(self.length)} rows"
        nulls = f", {self.null_percent}% NULL" * bool(self.null_percent)
        late = f", {self.late_percent}% out of order" * bool(self.late_percent)
        calls = ", ".join(f"{function}({self.value})" for function in self.functions)
        return f"{short(self.rows)} rows, {keys}, {window}{nulls}{late}; {calls}"

    def query(self) -> Moving | Sliding | Sessions:
        common = self.functions, self.keys > 1, MOST_DELAY * bool(self.late_percent)
        match self.kind:
            case "ROWS":
                return Moving(*common, self.length - 1)
            case "RANGE":
                return Moving(*common, self.length * self.keys, is_range=True)
            case "sessions":  # A key's rows come at random, so one pause in `length` is this long.
                return Sessions(*common, max(int(np.log(self.length) * self.keys), 1))
        return Sliding(*common, self.length * self.keys, self.panes)

    def table(self) -> pa.Table:
        """One row each millisecond."""
        random = np.random.default_rng(self.seed)
        ticks = np.arange(self.rows)
        if self.late_percent:
            is_late = random.random(self.rows, np.float32) < self.late_percent / 100
            ticks = np.argsort(ticks + is_late * random.integers(1, MOST_DELAY, self.rows), kind="stable")
        nulls = random.random(self.rows, np.float32) < self.null_percent / 100 if self.null_percent else None
        columns = {
            "t": pa.array(np.datetime64("2024-01-01", "ms") + ticks),
            "v": pa.array(value_column(self.value, self.rows, random), mask=nulls),
        }
        if self.keys > 1:
            columns["k"] = key_values(self.key_kind, self.keys, random).take(random.integers(0, self.keys, self.rows))
        return pa.table(columns)
