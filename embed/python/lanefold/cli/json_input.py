"""Reads JSON objects, one after another or in an array. Numbers keep their digits until their column has a type."""

import argparse
import itertools
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from lanefold import _native
from lanefold.cli.cells import Cells
from lanefold.cli.reading import Loaded, Place, Request, open_text, table_of
from lanefold.cli.text_types import Rules, rules_by_position, typed


class _Number(str):
    """As it was written."""

    __slots__ = ()


_KINDS = {_Number: "a number", str: "text", bool: "true or false", list: "an array", dict: "an object"}
_SPACE = re.compile(r"[\s\ufeff]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"an object has {max(names, key=names.count)!r} twice")
    return members


def _records(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its place."""
    decoder = json.JSONDecoder(
        parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=_object
    )
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _native.Error(f"line {error.lineno} is not JSON, at column {error.colno}: {error.msg}") from None
        except ValueError as error:
            raise _native.Error(f"{error}, in the value that starts on line {line}") from None
        in_array = isinstance(value, list)
        for number, record in enumerate(value if in_array else [value], 1):
            place = f"item {number} of the array at line {line}" if in_array else f"line {line}"
            if not isinstance(record, dict):
                raise _native.Error(f"{place} is not an object")
            yield place, record


def _column(name: str, values: list[Any], place: Place, rules: Rules, nulls: Collection[str]) -> pa.Array:
    values = [None if type(value) is str and value in nulls else value for value in values]
    first_rows = {type(value): row for row, value in reversed(list(enumerate(values))) if value is not None}
    if len(first_rows) > 1 and (rules.declared is None or first_rows.keys() & {list, dict}):
        found = " and ".join(f"{_KINDS[kind]} on {place(row)}" for kind, row in first_rows.items())
        raise _native.Error(f"column {name!r} holds {found}. Name a text that means NULL with --null, or give --type.")
    missing = pa.array([value is None for value in values], pa.bool_())
    if list in first_rows:
        rows = [row for row, value in enumerate(values) for _ in value or []]
        items = [item for value in values for item in value or []]
        ends = pa.array(itertools.accumulate((len(value or []) for value in values), initial=0), pa.int32())
        return pa.ListArray.from_arrays(
            ends, _column(name, items, lambda i: place(rows[i]), rules, nulls), mask=missing
        )
    if dict in first_rows:
        fields = list(dict.fromkeys(field for value in values for field in value or {}))
        children = [
            _column(f"{name}.{field}", [(value or {}).get(field) for value in values], place, rules, nulls)
            for field in fields
        ]
        return pa.StructArray.from_arrays(children, fields, mask=missing) if fields else pa.nulls(len(values))
    texts = [str(value).lower() if isinstance(value, bool) else value for value in values]
    if str not in first_rows and first_rows:
        rules = replace(rules, date_format=None)
    return typed(Cells(name, pa.array(texts, pa.large_string()), place), rules, quoted=str in first_rows)


def read(path: Path, request: Request, options: argparse.Namespace) -> Loaded:
    with open_text(path, options.encoding) as file:
        text = file.read()
    wanted = {name.lower() for name in request.columns}
    places, records, names = [], [], {}
    for place, record in _records(text):
        places.append(place)
        names.update(record)
        records.append({name: value for name, value in record.items() if name.lower() in wanted})
    header = list(names)
    columns, notes = {}, []
    for position, rules in rules_by_position(header, request, Rules(options.date_format)).items():
        name = header[position]
        for row, record in enumerate(records if sum(one.lower() == name.lower() for one in header) > 1 else []):
            if name not in record and (twin := next((one for one in record if one.lower() == name.lower()), None)):
                notes.append(f"{places[row]} has {twin!r} but not {name!r}, which is NULL there")
                break
        values = [record.get(name) for record in records]
        columns[name] = _column(name, values, places.__getitem__, rules, options.null)
    return Loaded(table_of(columns, len(records)), places.__getitem__, notes)
