"""Turns the program's expressions into native ones, over one schema."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Protocol

from lanefold import _native
from lanefold.table._functions import Functions, key_of
from lanefold.table.expression import Expression, as_expression
from lanefold.table.expressions import col
from lanefold.table.types import DataType, native_type
from lanefold.table.udf import UserDefinedFunctionWrapper

#: An expression, and the names of the columns that it gives, if it has any.
Named = tuple[Expression, list[str]]


def without_alias(expression: Expression) -> Named:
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


class Input(Protocol):
    """What the expressions are computed on."""

    @property
    def schema(self) -> _native.Schema: ...

    def schema_after(self, step: _native.Query, called: Collection[UserDefinedFunctionWrapper]) -> _native.Schema: ...


class Lowering:
    """native/lowering.cpp walks the expressions, and asks this for what it needs to know."""

    __slots__ = ("_input", "catalog", "python_functions", "registered")

    def __init__(self, functions: Functions, input_: Input) -> None:
        self._input = input_
        self.catalog = functions.catalog
        self.registered = functions.registered
        self.python_functions: set[UserDefinedFunctionWrapper] = set()
        """Those that the expressions lowered so far call."""

    @property
    def schema(self) -> _native.Schema:
        return self._input.schema

    def use(self, function: UserDefinedFunctionWrapper) -> str:
        self.python_functions.add(function)
        return key_of(function)

    def type_of(self, expression: _native.Expression) -> _native.Type:
        query = _native.Query.select(_native.ExpressionList([expression]), None)
        return self._input.schema_after(query, self.python_functions).fields[0][1]

    def expand(self, expressions: Iterable[Any]) -> list[Expression]:
        """Spells out `col("*")` and `flatten`."""
        expanded: list[Expression] = []
        for given in expressions:
            expression = given if type(given) is Expression else as_expression(given)
            if expression._operation == "column" and expression._detail == "*":
                expanded += [col(name) for name, _ in self.schema.fields]
            elif expression._operation == "flatten":
                row = expression._operands[0]
                expanded += [row.get(name) for name, _ in self.type_of(self.lower(row)).children] or [row]
            else:
                expanded.append(expression)
        return expanded

    def lower(self, expression: Expression) -> _native.Expression:
        return _native.lower(self, expression)

    def lower_named(self, expressions: list[Named]) -> _native.ExpressionList:
        return _native.lower_named(self, expressions)

    def aggregates_in(self, expressions: Iterable[Expression]) -> list[Expression]:
        """The outermost calls of aggregates, each only where it first stands."""
        return _native.aggregates_in(self, expressions)
