"""Between native streams and pyarrow."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from lanefold import _native


def open_stream(data: Any, row_kind: str | None = None) -> _native.Stream:
    if not hasattr(data, "__arrow_c_stream__"):
        if not hasattr(data, "__arrow_c_array__"):
            raise TypeError(f"a {type(data).__name__} does not have the Arrow PyCapsule interface")
        data = pa.record_batch(data)
    return _native.Stream(data.__arrow_c_stream__(), row_kind)


def batches_of(stream: _native.Stream) -> Iterator[_native.Batch]:
    return iter(stream.next, None)


def to_arrow_table(stream: _native.Stream) -> pa.Table:
    return pa.Table.from_batches([pa.record_batch(batch) for batch in batches_of(stream)], pa.schema(stream.schema))
