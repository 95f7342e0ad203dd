from collections.abc import Callable
from typing import Any, NoReturn


def unsupported(what: str) -> Callable[..., NoReturn]:
    """A stand-in for a part of PyFlink that belongs to a whole engine."""

    def refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"lanefold has no {what}. Use DuckDB or Flink for that: DuckDB's results come in through from_arrow and go "
            "back through to_arrow, and lanefold.duckdb and lanefold.flink run lanefold's functions in each."
        )

    return refuse
