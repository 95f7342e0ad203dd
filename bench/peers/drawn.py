"""Draws shapes from a seed, so that there is no fixed set to tune to."""

from random import Random

from formula_data import FormulaData
from queries import Call
from shapes import KEY_KINDS, Shape
from window_shapes import Kind, WindowShape

SHAPES = 40
FEWEST_ROWS, MOST_ROWS = 10_000, 20_000_000
MOST_GROUPS = 5_000_000
MOST_CALLS = 8
#: The columns that each function may take. A decimal's mean is left out, since the engines round it differently.
ARGUMENTS = {
    "sum": ["i", "v", "x", "c", "d"],
    "mean": ["i", "v", "x", "c"],
    "count": ["", "v", "x"],
    "min": ["i", "v", "x", "d"],
    "max": ["i", "v", "x", "d"],
    "stddev": ["v", "x", "c"],
    "weighted_avg": ["v w"],
}
WEIGHTS = {"sum": 4, "mean": 2, "count": 2}

WINDOW_KINDS: list[Kind] = ["ROWS", "RANGE", "ROWS", "tumbling", "ROWS", "RANGE", "sliding", "sessions"]
WINDOW_SHAPES = 2 * len(WINDOW_KINDS)
MOST_WINDOW_ROWS, MOST_WINDOW_KEYS, LONGEST_FRAME = 6_000_000, 1_000_000, 100_000
FORMULA_ROWS = 30_000, 3_000_000


def _on_log_scale(lowest: int, highest: int, fraction: float) -> int:
    """To two digits, which keeps names short."""
    return int(float(f"{lowest * (highest / lowest) ** fraction:.2g}"))


def _spread_out(random: Random, count: int = SHAPES) -> list[float]:
    """One fraction from each equal part of (0, 1), so that every seed covers the range and takes about as long."""
    return [(part + random.random()) / count for part in random.sample(range(count), count)]


def _key_kinds(random: Random, groups: int) -> tuple[str, ...]:
    [count] = random.choices([1, 2, 3], [6, 3, 1])
    return tuple(random.sample([kind for kind, most in KEY_KINDS.items() if most**count >= groups], count))


def _calls(random: Random) -> list[Call]:
    count, filters = _on_log_scale(1, MOST_CALLS + 1, random.random()), random.random() < 0.2
    calls: list[Call] = []
    if random.random() < 0.15:
        calls.append(Call(random.choice(["count", "count", "sum"]), (random.choice("iuvc"),), distinct=True))
    while len(calls) < min(count, MOST_CALLS):
        [function] = random.choices(list(ARGUMENTS), [WEIGHTS.get(name, 1) for name in ARGUMENTS])
        percent = random.randint(5, 95) if filters and (not calls or random.random() < 0.5) else None
        call = Call(function, tuple(random.choice(ARGUMENTS[function]).split()), percent=percent)
        calls += [call] * (call not in calls)
    return calls


def draw(seed: int) -> list[Shape]:
    random, shapes = Random(seed), []
    for size, variety in zip(_spread_out(random), _spread_out(random), strict=True):
        rows = _on_log_scale(FEWEST_ROWS, MOST_ROWS, size)
        groups = _on_log_scale(2, min(rows, MOST_GROUPS), variety)
        shapes.append(
            Shape(
                rows,
                groups,
                _key_kinds(random, groups),
                _calls(random),
                order=random.choices(["uniform", "skewed", "sorted"], [2, 2, 1])[0],
                null_keys=random.random() < 0.2,
                null_percent=_on_log_scale(1, 90, random.random()) if random.random() < 0.4 else 0,
                percent=_on_log_scale(1, 99, random.random()) if random.random() < 0.3 else None,
                seed=random.getrandbits(32),
            )
        )
    return shapes


def draw_windows(seed: int) -> list[WindowShape]:
    random, shapes = Random(seed), []
    for number, size in enumerate(_spread_out(random, WINDOW_SHAPES)):
        kind, rows = WINDOW_KINDS[number % len(WINDOW_KINDS)], _on_log_scale(FEWEST_ROWS, MOST_WINDOW_ROWS, size)
        # With no key there would be only one session.
        keys = _on_log_scale(2 if kind == "sessions" else 1, min(rows // 4, MOST_WINDOW_KEYS), random.random())
        value = random.choice("xccv")
        # An integer's mean is truncated, and a peer's panes have no spread.
        functions = ["sum", "min", "max", *["mean"] * (value != "v"), *["stddev"] * (kind != "sliding")]
        shapes.append(
            WindowShape(
                rows,
                keys,
                kind,
                _on_log_scale(2, min(rows // keys, LONGEST_FRAME), random.random()),
                tuple(random.sample(functions, random.choices([1, 2, 3], [3, 2, 1])[0])),
                panes=_on_log_scale(2, 60, random.random()) if kind == "sliding" else 1,
                key_kind=random.choice(["dense", "sparse", "short string"]),
                value=value,
                null_percent=_on_log_scale(1, 50, random.random()) if random.random() < 0.3 else 0,
                late_percent=random.randint(1, 10) if random.random() < 0.4 else 0,
                seed=random.getrandbits(32),
            )
        )
    return shapes


def draw_formula_data(seed: int, columns: list[str]) -> list[FormulaData]:
    """A group has at least 20 rows, since peers that subtract rounded sums lose their digits on fewer."""
    random = Random(seed)
    sizes = [_on_log_scale(*FORMULA_ROWS, size) for size in _spread_out(random, len(columns))]
    return [
        FormulaData(
            names,
            rows,
            _on_log_scale(2, rows // 20, random.random()),
            _on_log_scale(5, 60, random.random()),
            random.getrandbits(32),
        )
        for names, rows in zip(columns, sizes, strict=True)
    ]
