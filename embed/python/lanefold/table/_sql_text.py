"""Turns expression text into the expressions that a program would write."""

from lanefold import _native
from lanefold.table.expression import Expression
from lanefold.table.types import DataType

#: A registered function hides the catalog's from a call by name, but not from an operator.
_OPERATORS = {"plus", "minus", "times", "divide", "mod", "negate", "equals", "less_than"}


def _bare(parsed: _native.Expression) -> Expression:
    operands = tuple(map(from_parsed, parsed.arguments))
    match parsed.kind:
        case "literal":
            return Expression("literal", (), (parsed, None))
        case "cast":
            return Expression("cast", operands, DataType(parsed.type))
        case "call" if parsed.function in _OPERATORS:
            return Expression("builtin", operands, parsed.function)
        case "call":
            return Expression("call", operands, (parsed.function, parsed.parameters))
    return Expression(parsed.kind, operands, parsed.name if parsed.kind in ("column", "field") else None)


def from_parsed(parsed: _native.Expression) -> Expression:
    expression = _bare(parsed).distinct if parsed.distinct else _bare(parsed)
    for condition in parsed.filter:
        expression = Expression("filter", (expression, from_parsed(condition)))
    return expression.alias(*parsed.aliases) if parsed.aliases else expression
