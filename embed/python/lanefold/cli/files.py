"""Reads and writes the user's files, through DuckDB."""

import argparse
import glob
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from lanefold import _native

if TYPE_CHECKING:
    import duckdb

FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--format", choices=["parquet", "csv", "json"], help="if the file's name does not tell")
    group.add_argument(
        "--null", action="append", default=[], metavar="TEXT", help="in CSV, a spelling of NULL, such as NA"
    )
    group.add_argument("--decimal-comma", action="store_true", help="in CSV, numbers are written as 1,5")
    group.add_argument("--delimiter", help="in CSV, what separates the columns (default: detected)")
    group.add_argument(
        "--skip", type=int, metavar="LINES", help="in CSV, the lines above the header (default: detected)"
    )
    group.add_argument("--encoding", choices=["utf-8", "utf-16", "latin-1"], help="of CSV (default: utf-8)")


def format_of(path: Path, advice: str) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    if suffix not in FORMATS:
        raise _native.Error(f"cannot tell the format of {str(path)!r}: {advice}")
    return FORMATS[suffix]


@contextmanager
def _duckdb(failure: str) -> Iterator["duckdb.DuckDBPyConnection"]:
    try:
        import duckdb  # noqa: PLC0415
    except ImportError:
        raise _native.Error("reading files needs DuckDB: install lanefold with its extra, [cli]") from None
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            yield connection
    except (duckdb.Error, pa.ArrowException) as error:
        cause = str(error).partition("Possible ")[0].partition("\n\n")[0]
        raise _native.Error(f"{failure}: {' '.join(cause.split())[:400]}") from None


def read(path: Path, columns: Sequence[str], options: argparse.Namespace) -> pa.Table:
    """Only the columns that the call needs, so that the types of the others do not matter."""
    if not path.is_file():
        raise _native.Error(f"there is no file {str(path)!r}")
    kind = options.format or format_of(path, "name it with --format")
    name = glob.escape(str(path.absolute()))  # DuckDB would read a name with * or [ as a pattern.
    with _duckdb(f"cannot read {str(path)!r} as {kind}") as connection:
        # Types are judged on the whole file: a late fraction in a column of integers must not be rounded.
        if kind == "csv":
            given = {"delimiter": options.delimiter, "skiprows": options.skip, "encoding": options.encoding}
            relation = connection.read_csv(
                name,
                header=True,
                sample_size=-1,
                hive_partitioning=False,
                na_values=["", *options.null],
                decimal="," if options.decimal_comma else ".",
                **{key: value for key, value in given.items() if value is not None},
            )
        elif kind == "json":
            relation = connection.read_json(name, sample_size=2**62, hive_partitioning=False)
        else:
            relation = connection.read_parquet(name, hive_partitioning=False)
        names = _native.Schema([(column, _native.Type("NULL")) for column in relation.columns], False)
        try:
            wanted = sorted({names.index_of(column) for column in columns}) or [0]
        except _native.Error as error:
            advice = ". If that is not the header, give --skip or --delimiter." if kind == "csv" else ""
            raise _native.Error(f"{error}{advice}") from None
        table = pa.table(relation.project(", ".join(f"#{position + 1}" for position in wanted)))
        return table.cast(pa.schema(field.with_type(_signed(field.type)) for field in table.schema))


def _signed(type_: pa.DataType) -> pa.DataType:
    """SQL has no unsigned integers."""
    return pa.int64() if pa.types.is_unsigned_integer(type_) else type_


def write(table: pa.Table, path: Path) -> None:
    """Replaces the file only once the new one is whole."""
    kind = format_of(path, "end its name with .parquet, .csv or .jsonl")
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".lanefold-") as folder,
        _duckdb(f"cannot write {str(path)!r}") as connection,
    ):
        draft = Path(folder, path.name).absolute()
        connection.register("result", table)
        separator = ", DELIMITER '\t'" if ".tsv" in path.suffixes else ""
        connection.execute(f"COPY result TO ? (FORMAT {kind}{separator})", [str(draft)])
        draft.replace(path)


def text_that_looks_numeric(table: pa.Table) -> str:
    """Explains a column of numbers that came out as text, or is empty if there is none."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not pa.types.is_string(column.type):
            continue
        numeric = pc.match_substring_regex(column, r"^\s*[-+]?(0|[1-9]\d*|\d*\.\d+)([eE][-+]?\d+)?\s*$")
        odd = column.filter(pc.invert(numeric))
        digits = pc.match_substring_regex(column, r"^\W*\d[\d\W]*$")
        if len(odd) == 0 or (pc.mean(digits).as_py() or 0) < 0.5:
            continue
        example = odd[0].as_py()
        if not any(c.isdigit() for c in example):
            advice = "If that means NULL, name it with --null."
        elif "," in example:
            advice = "If that is a decimal comma, add --decimal-comma. Thousands separators must be removed."
        else:
            advice = "Make it a plain number, or CAST the column."
        return f" Column {name!r} was read as text because it holds {example[:40]!r}. {advice}"
    return ""
