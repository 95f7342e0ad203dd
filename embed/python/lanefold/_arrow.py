"""Between native streams and pyarrow."""

from typing import Any

import pyarrow as pa

from lanefold import _native


def open_stream(data: Any, row_kind: str | None = None) -> _native.Stream:
    if not hasattr(data, "__arrow_c_stream__"):
        if not hasattr(data, "__arrow_c_array__"):
            raise TypeError(f"a {type(data).__name__} does not have the Arrow PyCapsule interface")
        data = pa.record_batch(data)
    return _native.Stream(data.__arrow_c_stream__(), row_kind)


def to_arrow_table(table: _native.Table) -> pa.Table:
    batches = list(map(pa.record_batch, table.batches()))
    return pa.Table.from_batches(batches, None if batches else pa.schema(table.schema))
