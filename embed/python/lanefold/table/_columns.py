"""Whole columns from Python: Arrow arrays, pandas and NumPy data, and lists.

The native module has the rules for each value. pyarrow converts only what it cannot change.
"""

import math
from contextlib import suppress
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold.table._inference import infer_type

type Column = pa.Array | pa.ChunkedArray

_TEXTS = {pa.string(), pa.large_string(), pa.string_view()}
_BYTES = {pa.binary(), pa.large_binary(), pa.binary_view()}


def is_list(type_: pa.DataType) -> bool:
    return isinstance(type_, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _casts_exactly(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether pyarrow's cast keeps each value or fails."""
    if pa.types.is_dictionary(source):
        return _casts_exactly(source.value_type, target)
    if is_list(source) and is_list(target):
        return _casts_exactly(source.value_type, target.value_type)
    if pa.types.is_struct(source) and pa.types.is_struct(target):
        return [field.name for field in source] == [field.name for field in target] and all(
            _casts_exactly(a.type, b.type) for a, b in zip(source, target, strict=True)
        )
    if pa.types.is_integer(source):
        return bool(pa.types.is_integer(target) or pa.types.is_floating(target) or pa.types.is_decimal(target))
    if pa.types.is_floating(source):
        return bool(pa.types.is_integer(target) or target in (source, pa.float64()))
    if pa.types.is_decimal(source):
        return bool(pa.types.is_decimal(target))
    if pa.types.is_timestamp(source):
        return bool(pa.types.is_timestamp(target))
    return source in (target, pa.null()) or {source, target} <= _TEXTS or {source, target} <= _BYTES


def _joined(column: Column) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _from_arrow(column: Column, type_: _native.Type, origin: _native.Origin) -> pa.Array:
    array, target = _joined(column), pa.field(type_).type
    if _casts_exactly(array.type, target):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return array if array.type == target else array.cast(target)
    if (array.type, target) == (pa.float64(), pa.float32()):
        # pyarrow rounds as CAST does, but takes what is too large for infinity.
        rounded = array.cast(target)
        if all(rounded.index(infinity).as_py() < 0 for infinity in (-math.inf, math.inf)):
            return rounded
    return pa.array(_native.Column(array, type_, origin))


def _from_fields(names: list[Any], columns: list[Any], type_: _native.Type, origin: _native.Origin) -> pa.Array:
    if type_.name != "ROW":
        raise _native.Error(f"a table of {len(names)} columns cannot become {type_}")
    positions = _native.match_fields(list(map(str, names)), [name for name, _ in type_.children])
    fields = [to_column(columns[i], field, origin) for i, (_, field) in zip(positions, type_.children, strict=True)]
    return pa.StructArray.from_arrays(fields, fields=list(pa.field(type_).type))


def _from_typed(values: Any) -> Column:
    """pyarrow is slow to look into a Series, and to find that floats have no NaN."""
    if hasattr(values, "iloc") and hasattr(values.dtype, "char"):
        values = values.to_numpy()
    may_miss = getattr(values.dtype, "char", "") not in ("f", "d") or (values != values).any()
    return pa.array(values, from_pandas=bool(may_miss))


def columns_of(frame: Any) -> list[Any]:
    """Of a DataFrame, whose names may repeat."""
    return [series for _, series in frame.items()]


def to_column(values: Any, type_: _native.Type, origin: _native.Origin) -> pa.Array:
    """The values as the declared type."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _from_arrow(values, type_, origin)
    if isinstance(values, pa.Table | pa.RecordBatch):
        return _from_fields(values.schema.names, values.columns, type_, origin)
    if hasattr(values, "iloc") and values.ndim == 2:
        return _from_fields(list(values.columns), columns_of(values), type_, origin)
    if getattr(values, "ndim", 0) == 1:
        origin = _native.Origin(is_result=origin.is_result, is_pandas=True)
        if values.dtype != object:
            return _from_arrow(_from_typed(values), type_, origin)
        values = values.tolist()
    elif hasattr(values, "__arrow_c_stream__"):
        return to_column(pa.chunked_array(values), type_, origin)
    elif isinstance(values, dict | set) or _native.scalar_type_of(values) != "ANY":
        raise _native.Error(f"a column of values is needed, not a {type(values).__name__}")
    column = pa.array(_native.Column(values, type_, origin))
    if origin.is_pandas and pa.types.is_floating(column.type):
        return _nan_as_null(column)
    return column


def _nan_as_null(floats: pa.Array) -> pa.Array:
    return pa.array(floats.to_numpy(zero_copy_only=False), from_pandas=True)


def _is_guessed_whole(type_: pa.DataType) -> bool:
    """pyarrow types times by the first that it sees, and takes text among bytes for bytes."""
    if pa.types.is_date(type_) or pa.types.is_timestamp(type_) or pa.types.is_binary(type_):
        return False
    return all(_is_guessed_whole(type_.field(i).type) for i in range(type_.num_fields))


def series_to_column(series: Any, type_: _native.Type | None) -> Column:
    """A column of a DataFrame, as the declared type if there is one. Later changes to the Series do not reach it."""
    origin = _native.Origin(is_result=False, is_pandas=True)
    if series.dtype != object:
        column = _from_typed(series)
        if isinstance(column.type, pa.ExtensionType):
            raise _native.Error(f"there is no SQL type for {series.dtype}")
        # Arrow shares NumPy's memory where it can. What pandas already keeps in Arrow never changes.
        if getattr(series.dtype, "storage", None) != "pyarrow":
            column = pa.concat_arrays([_joined(column)])
        return column if type_ is None else _from_arrow(column, type_, origin)
    if type_ is not None:
        return to_column(series, type_, origin)
    # pyarrow does not know a Row, nor NA within a list.
    with suppress(pa.ArrowException, OverflowError):
        guess = pa.infer_type(series.to_numpy(), from_pandas=True)
        if pa.types.is_duration(guess):
            return pa.array(series.infer_objects())
        if _is_guessed_whole(guess):
            if guess.num_fields == 0 and not pa.types.is_floating(guess):
                return pa.array(series, guess, from_pandas=True)
            # Within a list or a dict, NaN is a number.
            return pa.array(series, mask=series.isna().to_numpy(), from_pandas=False)
    return to_column(series, infer_type(series.tolist(), f"column {series.name!r}", nan_is_null=True), origin)
