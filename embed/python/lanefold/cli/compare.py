"""`lanefold compare`: calls on the user's file, both ways."""

import argparse
import re
import sys
from pathlib import Path

import pyarrow as pa

from lanefold import _native
from lanefold._comparison import Comparison, compare_calls
from lanefold._native import Expression
from lanefold._text import aligned
from lanefold.cli import doubts, files, output, uses
from lanefold.cli.options import Commands, add_job_options, load_catalog, make_job
from lanefold.cli.reading import Loaded, Request, positions

SHOWN_ROWS = 10


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("compare", help="run a call on a file row at a time and vectorized, and compare")
    parser.add_argument("path", type=Path, help="Parquet, CSV or JSON")
    parser.add_argument(
        "--call", action="append", required=True, help="such as 'weighted_avg(arr_delay, distance)'; may be repeated"
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="KEYS",
        help="columns or expressions to group by, separated by commas",
    )
    parser.add_argument(
        "--row-kind", metavar="COLUMN", help="a column of +I, -U, +U and -D, which makes the file a changelog"
    )
    parser.add_argument("--output", type=Path, help="a Parquet, CSV or JSON-lines file for the whole result")
    add_job_options(parser)
    files.add_options(parser)
    parser.set_defaults(run=run)


def _output_format(target: Path, source: Path) -> str:
    kind = files.format_of(target, "end its name with .parquet, .csv or .jsonl")
    if not target.parent.is_dir():
        raise _native.Error(f"there is no folder {str(target.parent)!r} for the output")
    if target.exists() and source.exists() and target.samefile(source):
        raise _native.Error("--output would overwrite the input")
    return kind


def _first_rows(comparison: Comparison, time_zone: str) -> str:
    table = comparison.result
    batch = comparison.native_result.stream().sliced(SHOWN_ROWS).next()
    rows = [
        ["NULL" if cell is None else cell for cell in cells] for _, cells in (batch.texts(time_zone) if batch else [])
    ]
    text = aligned([table.column_names, *rows], left=table.num_columns - 1)
    return text + (f"\n... {table.num_rows:,} rows in all" if table.num_rows > SHOWN_ROWS else "")


def _doubt_about_text(loaded: Loaded, names: list[str], request: Request, kind: str) -> str:
    declared = {name.lower() for name in request.types}
    chosen = [name for name in loaded.table.column_names if name.lower() in {*map(str.lower, names)} - declared]
    return doubts.read_as_text(loaded.table.select(chosen), loaded.place, kind == "json")


def _read(
    calls: list[Expression], keys: list[Expression], kind: str, options: argparse.Namespace
) -> tuple[list[Expression], Expression, Request, Loaded]:
    """Gives the keys, all that is computed as one expression, what that needs of the file, and what the file has."""
    computed = Expression.call("", [*calls, *(key for key in keys if key.kind != "column")])
    request = uses.request_for(computed, [key.name for key in keys if key.kind == "column"], options)
    return keys, computed, request, files.read(options.path, kind, request, options)


def _keys_as_expressions(options: argparse.Namespace) -> list[Expression]:
    try:
        return [key for text in options.by for key in Expression.parse_list(text)]
    except _native.Error:
        return []


def run(options: argparse.Namespace) -> int:
    job, catalog = make_job(options), load_catalog(options)
    calls = list(map(Expression.parse, options.call))
    output_format = _output_format(options.output, options.path) if options.output else None
    if not options.path.is_file():
        raise _native.Error(f"there is no file {str(options.path)!r}")
    kind = options.format or files.format_of(options.path, "name it with --format")
    # A column's own name, such as `weight (kg)`, needs no quotes.
    names = [name.strip() for text in options.by for name in text.split(",")]
    try:
        keys, call, request, loaded = _read(calls, list(map(Expression.column, names)), kind, options)
    except _native.Error as error:
        keys = _keys_as_expressions(options)
        if "there is no column" not in str(error) or not keys or [key.name for key in keys] == names:
            raise
        keys, call, request, loaded = _read(calls, keys, kind, options)
    data = loaded.table
    # `max` takes text as readily as numbers, and would put '9' above '10' without a word.
    if doubt := _doubt_about_text(loaded, uses.given_as_numbers(call, catalog), request, kind):
        raise _native.Error(f"{doubt} To use it as text, CAST it AS STRING.")
    doubt = _doubt_about_text(loaded, call.columns(), request, kind)
    try:
        comparison = compare_calls(catalog, job, data, {"native": calls}, keys, options.row_kind)
    except _native.Error as error:
        cause = str(error)
        if kind != "parquet" and (row := re.search(r"\brow (\d+)", cause)) and 0 < int(row[1]) <= data.num_rows:
            cause += f" ({loaded.place(int(row[1]) - 1)})"
        raise _native.Error(f"{cause} Note that {doubt}" if doubt and "STRING" in cause else cause) from None

    notes = list(loaded.notes)
    if kind != "parquet":
        notes += [doubt, doubts.twin_keys(data.select(positions(data.column_names, request.keys)))]
    results = zip(calls[::-1], comparison.result.schema.types[::-1], strict=False)
    if any(one.function in uses.MEANS and pa.types.is_integer(type_) for one, type_ in results):
        notes.append("a mean of integers is truncated. For its fraction, CAST the value AS DOUBLE.")
    if comparison.dropped_retractions:
        notes.append(f"retractions were dropped because their group had no rows: {comparison.dropped_retractions:,}")
    for note in filter(None, notes):
        print(f"lanefold: note: {note}", file=sys.stderr)
    if output_format and comparison.agree:
        output.write(comparison.result, options.output, output_format)
    print(_first_rows(comparison, options.time_zone), comparison, sep="\n\n")
    return 0 if comparison.agree else 1
