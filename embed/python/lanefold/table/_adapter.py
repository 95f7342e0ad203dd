"""Gives each Python function the one shape that the native kernels call."""

import copy
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold.common import Row
from lanefold.table._columns import to_column
from lanefold.table._pandas import to_argument
from lanefold.table.types import DataType, native_type
from lanefold.table.udf import FunctionContext, MetricGroup, Types, UserDefinedFunction, UserDefinedFunctionWrapper

AnyCallable = Callable[..., Any]

_ROWS = (tuple, Row, dict)
_NOT_MANY_ROWS = (*_ROWS, str, bytes, bytearray)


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
        if isinstance(result, _NOT_MANY_ROWS) or not isinstance(result, Iterable):
            result = (result,)
        return result if width > 1 else (row if isinstance(row, _ROWS) else (row,) for row in result)

    return rows


def _own_copy(function: Any, name: str) -> Any:
    """PyFlink pickles a function, so each use starts from what the program made, and leaves that unchanged."""
    if isinstance(function, FunctionType):
        return function
    modules = {id(module): module for module in list(sys.modules.values())}
    try:
        return copy.deepcopy(function, modules)  # The modules that it refers to count as copied already.
    except Exception as error:
        raise TypeError(f"{name} cannot be copied ({error}). Make locks, files and connections in open().") from error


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
        function = _own_copy(self._wrapper.function, self.name)
        methods = SimpleNamespace(close=lambda: None)
        if isinstance(function, UserDefinedFunction):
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
        names, is_pandas = self._wrapper.row_fields, self._wrapper.func_type == "pandas"
        origin = _native.Origin(is_result=True, is_pandas=is_pandas)

        def evaluate(*columns: _native.Column) -> Any:
            arrays: Sequence[Any] = [pa.array(column) for column in columns]
            if names is not None:
                arrays = [pa.StructArray.from_arrays(arrays, names)]
            if is_pandas:
                arrays = [to_argument(array) for array in arrays]
            if self.kind == "scalar":
                return to_column(getattr(function, "eval", function)(*arrays), self.result_type, origin)
            if isinstance(function, UserDefinedFunction):
                aggregate: Any = function
                accumulator = aggregate.create_accumulator()
                aggregate.accumulate(accumulator, *arrays)
                value = aggregate.get_value(accumulator)
            else:
                value = function(*arrays)
            is_missing = is_pandas and _native.scalar_type_of(value) in ("FLOAT", "DOUBLE") and value != value
            return _native.Column([None if is_missing else value], self.result_type, origin)

        return evaluate
