"""Gets a table to the peers once, however many questions and thread counts follow."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

BUILD = Path(__file__).parents[2] / "build"


def once_for_each_table[Loaded](load: Callable[[pa.Table], Loaded]) -> Callable[[pa.Table], Loaded]:
    """Keeps what was made of the last table. Tables cannot be hashed, so `lru_cache` will not do."""
    last: list[tuple[pa.Table, Loaded]] = []

    def loaded(data: pa.Table) -> Loaded:
        if not last or last[0][0] is not data:
            last.clear()
            last.append((data, load(data)))
        return last[0][1]

    return loaded


@once_for_each_table
def _temporary_file(data: pa.Table) -> Any:
    file = tempfile.NamedTemporaryFile(suffix=".arrow", dir=BUILD)  # noqa: SIM115  (it lives until the next table)
    with pa.ipc.new_file(file.name, data.schema) as writer:
        writer.write_table(data)
    return file


def as_file(data: pa.Table) -> Path:
    return Path(_temporary_file(data).name)
