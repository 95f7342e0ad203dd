"""`lanefold compare`: one call on the user's file, both ways."""

import argparse
import sys
from pathlib import Path

import pyarrow as pa

from lanefold import _native
from lanefold._comparison import Comparison, compare_calls
from lanefold._text import aligned
from lanefold.cli import doubts, files
from lanefold.cli.options import Commands, add_job_options, load_catalog, make_job

SHOWN_ROWS = 10


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("compare", help="run a call on a file row at a time and vectorized, and compare")
    parser.add_argument("path", type=Path, help="Parquet, CSV or JSON lines")
    parser.add_argument("--call", required=True, help="such as 'weighted_avg(arr_delay, distance)'")
    parser.add_argument(
        "--by", action="append", default=[], metavar="COLUMNS", help="the columns to group by, separated by commas"
    )
    parser.add_argument(
        "--row-kind", metavar="COLUMN", help="a column of +I, -U, +U and -D, which makes the file a changelog"
    )
    parser.add_argument("--output", type=Path, help="a Parquet, CSV or JSON-lines file for the whole result")
    add_job_options(parser)
    files.add_options(parser)
    parser.set_defaults(run=run)


def _check_output(output: Path, source: Path) -> None:
    files.format_of(output, "end its name with .parquet, .csv or .jsonl")
    if not output.parent.is_dir():
        raise _native.Error(f"there is no folder {str(output.parent)!r} for the output")
    if output.exists() and source.exists() and output.samefile(source):
        raise _native.Error("--output would overwrite the input")


def _first_rows(comparison: Comparison) -> str:
    table = comparison.result
    batch = comparison.native_result.stream().sliced(SHOWN_ROWS).next()
    rows = [["NULL" if cell is None else cell for cell in cells] for _, cells in (batch.texts() if batch else [])]
    text = aligned([table.column_names, *rows], left=table.num_columns - 1)
    return text + (f"\n... {table.num_rows:,} rows in all" if table.num_rows > SHOWN_ROWS else "")


def _refuse_text_order(data: pa.Table, call: _native.Expression, catalog: _native.Catalog, is_json: bool) -> None:
    """`max` takes text as readily as numbers, and would put '9' above '10' without a word."""
    if call.function not in catalog.names() or not any(
        o.signature.startswith("(DOUBLE") for o in catalog.overloads(call.function)
    ):
        return
    direct = [
        name for name in data.column_names if name.lower() in {str(argument).lower() for argument in call.arguments}
    ]
    if cause := doubts.read_as_text(data.select(direct), is_json):
        raise _native.Error(f"{call.function} would be given text.{cause} To use it as text, CAST it AS STRING.")


def run(options: argparse.Namespace) -> int:
    job, catalog = make_job(options), load_catalog(options)
    call = _native.Expression.parse(options.call)
    keys = [name.strip() for names in options.by for name in names.split(",")]
    if options.output:
        _check_output(options.output, options.path)
    if not options.path.is_file():
        raise _native.Error(f"there is no file {str(options.path)!r}")
    kind = options.format or files.format_of(options.path, "name it with --format")
    data = files.read(options.path, kind, [*keys, *call.columns(), *filter(None, [options.row_kind])], options)
    _refuse_text_order(data, call, catalog, kind == "json")
    try:
        comparison = compare_calls(catalog, job, data, {"native": call}, keys, options.row_kind)
    except _native.Error as error:
        cause = (
            doubts.read_as_text(data, kind == "json") if data.num_rows else " The file has no rows to take types from."
        )
        raise _native.Error(f"{error}{cause if 'STRING' in str(error) else ''}") from None

    shown_keys = [name for name in data.column_names if name.lower() in map(str.lower, keys)]
    if kind != "parquet" and (twins := doubts.twin_keys(data.select(shown_keys))):
        print(f"lanefold: note: {twins}", file=sys.stderr)
    print(_first_rows(comparison), comparison, sep="\n\n")
    if options.output and comparison.agree:
        files.write(comparison.result, options.output)
    return 0 if comparison.agree else 1
