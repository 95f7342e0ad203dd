"""Turns the program's expressions into native ones, over one schema."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from lanefold import _native
from lanefold.table._functions import Functions, key_of
from lanefold.table._inference import literal_type
from lanefold.table.expression import Expression, as_expression
from lanefold.table.expressions import col
from lanefold.table.types import DataType, native_type
from lanefold.table.udf import Kind, UserDefinedFunctionWrapper

_PASSED_ON = {"and", "or", "not", "is_null", "case", "coalesce"}


def without_alias(expression: Expression) -> tuple[Expression, list[str]]:
    if expression._operation != "alias":
        return expression, []
    return without_alias(expression._operands[0])[0], expression._detail


def replace_parts(expression: Expression, replacement: Callable[[Expression], Expression | None]) -> Expression:
    """Replaces the outermost parts for which `replacement` gives something."""
    replaced = replacement(expression)
    if replaced is not None:
        return replaced
    return expression._with_operands(tuple(replace_parts(operand, replacement) for operand in expression._operands))


def default_name(expression: Expression) -> str | None:
    """The name that Flink gives an expression with no alias, where that does not depend on its position."""
    if expression._operation == "column":
        return str(expression._detail)
    inner = default_name(expression._operands[0]) if expression._operation in ("cast", "field") else None
    if inner is None:
        return None
    return (
        f"{inner}-{DataType(native_type(expression._detail))}"
        if expression._operation == "cast"
        else f"{inner}${expression._detail}"
    )


class Lowering:
    def __init__(
        self,
        functions: Functions,
        schema: _native.Schema,
        schema_after: Callable[[_native.Query, Iterable[UserDefinedFunctionWrapper]], _native.Schema],
    ) -> None:
        self._functions = functions
        self._names = [name for name, _ in schema.fields]
        self._schema_after = schema_after
        self.python_functions: set[UserDefinedFunctionWrapper] = set()
        """Those that the expressions lowered so far call."""

    def _type_of(self, expression: _native.Expression) -> _native.Type:
        return self._schema_after(_native.Query.select([expression], None), self.python_functions).fields[0][1]

    def function_of(self, expression: Expression) -> str | UserDefinedFunctionWrapper | None:
        if expression._operation == "distinct":
            return self.function_of(expression._operands[0])
        if expression._operation == "call":
            return self._functions.find(expression._detail[0])
        return expression._detail if expression._operation == "builtin" else None

    def kind_of(self, expression: Expression) -> Kind | None:
        function = self.function_of(expression)
        return None if function is None else self._functions.kind_of(function)

    def type_of(self, expression: Expression) -> _native.Type:
        return self._type_of(self.lower(expression))

    def expand(self, expressions: Iterable[Any]) -> Iterator[Expression]:
        """Spells out `col("*")` and `flatten`."""
        for expression in map(as_expression, expressions):
            if expression._operation == "column" and expression._detail == "*":
                yield from map(col, self._names)
            elif expression._operation == "flatten":
                row = expression._operands[0]
                yield from [row.get(name) for name, _ in self.type_of(row).children] or [row]
            else:
                yield expression

    def named(self, expression: Expression, names: Sequence[str]) -> _native.Expression:
        lowered = self.lower(expression)
        lowered.aliases = list(names)
        return lowered

    def lower(self, expression: Expression) -> _native.Expression:
        operation, detail = expression._operation, expression._detail
        if operation == "column":
            return _native.Expression.column(detail)
        if operation == "literal":
            return _native.Expression.literal(
                detail[0], literal_type(detail[0]) if detail[1] is None else native_type(detail[1])
            )
        if operation in ("call", "builtin"):
            return self._call(expression)
        operands = [self.lower(operand) for operand in expression._operands]
        if operation in _PASSED_ON:
            return _native.Expression.operation(operation, operands, "")
        if operation == "add":
            return self._add(operands)
        if operation == "cast":
            return _native.Expression.cast(operands[0], native_type(detail))
        if operation == "field":
            return _native.Expression.operation(
                "field", operands, detail if isinstance(detail, str) else self._type_of(operands[0]).children[detail][0]
            )
        if operation in ("distinct", "alias"):
            operands[0].distinct |= operation == "distinct"
            return operands[0]
        raise _native.Error(f"{expression!r} cannot be used here")

    def _call(self, expression: Expression) -> _native.Expression:
        function = self.function_of(expression)
        assert function is not None
        if not isinstance(function, str):
            self.python_functions.add(function)
        counts_rows = function == "count" and [operand._identity() for operand in expression._operands] == [
            col("*")._identity()
        ]
        arguments = [] if counts_rows else [self.lower(operand) for operand in self.expand(expression._operands)]
        call = _native.Expression.operation("call", arguments, key_of(function))
        for name, value in (expression._detail[1] if expression._operation == "call" else {}).items():
            call.set_parameter(name, value, literal_type(value))
        return call

    def _add(self, operands: list[_native.Expression]) -> _native.Expression:
        """As in Flink, + joins strings."""
        if all(self._type_of(operand).name != "STRING" for operand in operands):
            return _native.Expression.operation("call", operands, "plus")
        return _native.Expression.operation(
            "call", [_native.Expression.cast(operand, _native.Type("STRING")) for operand in operands], "concat"
        )
