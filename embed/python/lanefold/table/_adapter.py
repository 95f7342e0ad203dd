"""Gives each Python function the one shape that the native kernels call."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold.common import Row
from lanefold.table.types import DataType, native_type
from lanefold.table.udf import FunctionContext, MetricGroup, Types, UserDefinedFunction, UserDefinedFunctionWrapper

AnyCallable = Callable[..., Any]


def _listed(types: Types) -> list[_native.Type]:
    return [native_type(each) for each in ([types] if isinstance(types, DataType | str) else types)]


def _result_type(wrapper: UserDefinedFunctionWrapper) -> _native.Type:
    types = _listed(wrapper.result_types)
    if len(types) == 1 and (types[0].name == "ROW" or not wrapper.kind.startswith("table")):
        return types[0]
    return _native.Type.row([(f"f{i}", each) for i, each in enumerate(types)])


def _as_rows(produce: AnyCallable, width: int) -> AnyCallable:
    """A function may give None, one row or an iterable of rows, and a row of one column may be a bare value."""

    def rows(*arguments: Any) -> Iterable[Any]:
        result = produce(*arguments)
        if result is None:
            return ()
        if isinstance(result, Row | tuple | str | bytes) or not isinstance(result, Iterable):
            result = (result,)
        return result if width > 1 else (row if isinstance(row, Row | tuple) else (row,) for row in result)

    return rows


def _column_of(result: Any, type_: pa.DataType) -> pa.Array:
    if isinstance(result, pa.ChunkedArray):
        result = result.combine_chunks()
    if isinstance(result, pa.Array):
        return result.cast(type_)
    if hasattr(result, "iloc") and result.ndim == 2:
        if result.shape[1] != type_.num_fields:
            raise ValueError(
                f"the DataFrame has {result.shape[1]} columns, but the result type has {type_.num_fields} fields"
            )
        return pa.StructArray.from_arrays(
            [_column_of(result.iloc[:, i], field.type) for i, field in enumerate(type_)], fields=list(type_)
        )
    return _column_of(pa.array(result, type_, from_pandas=True), type_)


def _to_pandas(column: pa.Array) -> Any:
    return (
        pa.RecordBatch.from_struct_array(column).to_pandas() if pa.types.is_struct(column.type) else column.to_pandas()
    )


class Adapter:
    def __init__(self, wrapper: UserDefinedFunctionWrapper) -> None:
        self._wrapper = wrapper
        self.name = wrapper.name
        self.kind = wrapper.kind
        self.deterministic = wrapper.deterministic
        self.vectorized = wrapper.func_type != "general"
        self.retracts = hasattr(wrapper.function, "retract")
        self.merges = hasattr(wrapper.function, "merge")
        self.result_type = _result_type(wrapper)
        self.input_types = None if wrapper.input_types is None or wrapper.row_fields else _listed(wrapper.input_types)

    def open(self, parameters: Mapping[str, str], add_to_counter: Callable[[str, int], int]) -> SimpleNamespace:
        function = self._wrapper.function
        methods = SimpleNamespace(close=lambda: None)
        if isinstance(function, UserDefinedFunction):
            function = copy.copy(function)  # As in PyFlink, each use has an instance of its own.
            function.open(FunctionContext(parameters, MetricGroup(add_to_counter, self.name)))
            methods.close = function.close
        if self.vectorized:
            methods.eval = self._on_columns(function)
        elif self.kind in ("scalar", "table"):
            call = self._taking_rows(getattr(function, "eval", function), 0)
            methods.eval = call if self.kind == "scalar" else _as_rows(call, len(self.result_type.children))
        else:
            methods.create_accumulator = function.create_accumulator
            methods.accumulate = self._taking_rows(function.accumulate, 1)
            methods.retract = self._taking_rows(function.retract, 1) if self.retracts else None
            methods.merge = lambda accumulator, other: function.merge(accumulator, [other])
            methods.result = (
                function.get_value
                if self.kind == "aggregate"
                else _as_rows(function.emit_value, len(self.result_type.children))
            )
        return methods

    def _taking_rows(self, call: AnyCallable, leading: int) -> AnyCallable:
        names = self._wrapper.row_fields
        if names is None:
            return call
        return lambda *arguments: call(*arguments[:leading], Row._of(names, list(arguments[leading:])))

    def _on_columns(self, function: Any) -> AnyCallable:
        names, to_pandas = self._wrapper.row_fields, self._wrapper.func_type == "pandas"
        result_type = pa.field(self.result_type).type

        def evaluate(*columns: _native.Column) -> Any:
            arrays: Sequence[Any] = [pa.array(column) for column in columns]
            if names is not None:
                arrays = [pa.StructArray.from_arrays(arrays, names)]
            if to_pandas:
                arrays = [_to_pandas(array) for array in arrays]
            if self.kind == "scalar":
                return _column_of(getattr(function, "eval", function)(*arrays), result_type)
            if isinstance(function, UserDefinedFunction):
                aggregate: Any = function
                accumulator = aggregate.create_accumulator()
                aggregate.accumulate(accumulator, *arrays)
                value = aggregate.get_value(accumulator)
            else:
                value = function(*arrays)
            if isinstance(value, pa.Scalar):
                return value.as_py()
            # pandas marks a missing value as NaN, and turns integers into floats to do so.
            if to_pandas and isinstance(value, float):
                return (
                    None
                    if value != value
                    else int(value)
                    if pa.types.is_integer(result_type) and value.is_integer()
                    else value
                )
            return value

        return evaluate
