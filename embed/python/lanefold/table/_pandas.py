"""Arrow columns as pandas data. They take PyFlink's dtypes, unless those would lose a value."""

import functools
import importlib
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold.table._columns import Column, is_list

_NAT = -(2**63)
_PLAIN = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_boolean, pa.types.is_duration)


@functools.cache
def _optional(module: str) -> Any:
    """Only programs that use pandas need to have it, or NumPy."""
    return importlib.import_module(module)


def _is_whole_in_numpy(nested: pa.Array) -> bool:
    """Within a list or a row, pyarrow would turn a NULL number into NaN, and a timestamp into a bare count."""
    if is_list(nested.type):
        return _is_whole_in_numpy(nested.flatten())
    if pa.types.is_struct(nested.type):
        return all(map(_is_whole_in_numpy, nested.flatten()))
    is_number = pa.types.is_integer(nested.type) or pa.types.is_floating(nested.type)
    return not pa.types.is_timestamp(nested.type) and not (is_number and nested.null_count)


def _nested_series(column: Column) -> Any:
    chunks = getattr(column, "chunks", [column])
    if all(map(_is_whole_in_numpy, chunks)):
        # The items of one chunk would be read-only views. Those of two are copied.
        return pa.chunked_array([*chunks, pa.array([], column.type)]).to_pandas()
    numpy = _optional("numpy")

    def with_arrays(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: with_arrays(field) for name, field in value.items()}
        return numpy.fromiter(map(with_arrays, value), object, len(value)) if isinstance(value, list) else value

    return _optional("pandas").Series(with_arrays(column.to_pylist()), dtype=object)


def _writable(column: Column) -> Any:
    values = column.to_numpy(zero_copy_only=False)
    if values.flags.writeable:
        return values
    # Arrow's pool keeps its pages, so this is twice as fast as NumPy's own copy.
    copy = _optional("numpy").frombuffer(pa.allocate_buffer(values.nbytes), values.dtype)
    copy[:] = values
    return copy


def _plain_values(column: Column) -> Any:
    """An array of numbers, booleans or times without a zone, which may be written to."""
    arrays, numpy = _optional("pandas").arrays, _optional("numpy")
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        masked = arrays.BooleanArray if pa.types.is_boolean(column.type) else arrays.IntegerArray
        return masked(_writable(column.fill_null(pa.scalar(0).cast(column.type))), _writable(column.is_null()))
    values = _writable(column)
    if values.dtype.kind == "f" and numpy.count_nonzero(numpy.isnan(values)) > column.null_count:
        # NaN cannot stand for NULL here, as it is a value.
        return arrays.FloatingArray(
            values.astype(numpy.promote_types(values.dtype, "float32"), copy=False), _writable(column.is_null())
        )
    if values.dtype.kind in "mM" and numpy.count_nonzero(values.view("int64") == _NAT) > column.null_count:
        raise _native.Error(f"the lowest {column.type} is NaT to pandas. Use Arrow for this column.")
    return values


def to_series(column: Column) -> Any:
    """The Series may be changed in place."""
    type_ = column.type
    if type_.num_fields:
        return _nested_series(column)
    if not any(is_plain(type_) for is_plain in _PLAIN):
        return column.to_pandas()
    series = _optional("pandas").Series(_plain_values(column), copy=False)
    if getattr(type_, "tz", None):
        return series.dt.tz_localize("UTC").dt.tz_convert(type_.tz)
    return series


def to_frame(names: list[str], columns: list[Column], rows: int) -> Any:
    pandas = _optional("pandas")
    series = dict(enumerate(map(to_series, columns)))
    frame = pandas.DataFrame(series, index=pandas.RangeIndex(rows), copy=False)
    frame.columns = names
    return frame


def to_argument(column: pa.Array) -> Any:
    """A pandas function gets a ROW as a DataFrame."""
    if pa.types.is_struct(column.type):
        if column.null_count:
            raise _native.Error(
                "a pandas function gets a ROW as a DataFrame, which cannot hold a NULL row. Pass the ROW's fields, "
                "guard the call with if_then_else(row.is_null, None, ...), or use func_type='arrow'."
            )
        return to_frame([field.name for field in column.type], column.flatten(), len(column))
    return to_series(column)
