"""What a call does with its columns, which decides how a file with no types is read."""

import argparse
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa

from lanefold._native import Catalog, Expression, Type
from lanefold.cli.reading import Request

MEANS = {"avg", "weighted_avg"}
#: Their first argument is meant to be text, however it looks.
_READ_TEXT = {"like", "regexp", "regexp_extract", "regexp_replace", "to_timestamp", "split_index", "json_value"} | {
    "trim",
    "ltrim",
    "rtrim",
    "replace",
    "starts_with",
    "ends_with",
    "listagg",
    "try_cast",
}


def _parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    for argument in (*expression.arguments, *expression.filter):
        yield from _parts(argument)


def _columns_under(call: Expression) -> list[str]:
    return [name for argument in call.arguments for name in argument.columns()]


def _bare_columns(expressions: list[Expression]) -> list[str]:
    return [name for one in expressions for name in one.columns() if str(one) == str(Expression.column(name))]


def _only_cast_to_text(call: Expression) -> set[str]:
    """These are wanted as they were written, and not as a number would be spelled."""
    casts = [
        part.arguments[0]
        for part in _parts(call)
        if part.arguments and (part.function in _READ_TEXT or (part.kind == "cast" and part.type == Type("STRING")))
    ]
    uses = Counter(call.columns())
    return {name for name, count in Counter(_bare_columns(casts)).items() if count == uses[name]}


def _divided(call: Expression) -> list[str]:
    """A file with no types declares no integers, so no mean or quotient of its numbers may be truncated."""
    return [name for part in _parts(call) if part.function in {*MEANS, "divide"} for name in _columns_under(part)]


def request_for(call: Expression, keys: list[str], options: argparse.Namespace) -> Request:
    types = dict.fromkeys(_only_cast_to_text(call), pa.string())
    return Request(
        keys=keys,
        values=[*call.columns(), *filter(None, [options.row_kind])],
        distinct=[name for part in _parts(call) if part.distinct for name in _columns_under(part)],
        divided=_divided(call),
        types=types | {name: pa.field(Type(text)).type for name, text in options.type},
    )


def given_as_numbers(call: Expression, catalog: Catalog) -> list[str]:
    """The columns that go straight to a parameter that takes numbers, though it may take text too."""
    names = []
    for part in _parts(call):
        # Text is meant where it is tested for equality, or stands beside a literal text.
        means_text = part.function in ("equals", "in") or any(
            str(argument).startswith("'") for argument in part.arguments
        )
        for overload in catalog.overloads(part.function) if part.function in catalog.names() and not means_text else []:
            parameters = overload.signature[1:].partition(") ->")[0].split(", ")
            pairs = zip(part.arguments, parameters, strict=False)
            names += _bare_columns([argument for argument, type_ in pairs if type_.startswith("DOUBLE")])
    return names
