"""Reads and writes the user's files, through DuckDB."""

import argparse
import glob
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lanefold import _native
from lanefold.cli import doubts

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
LAYOUT_ADVICE = " All lines must end alike and have the same columns, so a line of only spaces must go."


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
    group.add_argument("--date-format", metavar="FORM", help="how dates are written, such as %%d/%%m/%%Y")
    group.add_argument("--keep-totals", action="store_true", help="in CSV, a last row labelled Total is data")
    group.add_argument("--encoding", choices=["utf-8", "utf-16", "latin-1"], help="of CSV (default: utf-8)")


def format_of(path: Path, advice: str) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    if suffix not in FORMATS:
        raise _native.Error(f"cannot tell the format of {str(path)!r}: {advice}")
    return FORMATS[suffix]


@contextmanager
def _duckdb(failure: str, advice: str = "") -> Iterator["duckdb.DuckDBPyConnection"]:
    try:
        import duckdb  # noqa: PLC0415
    except ImportError:
        raise _native.Error("reading files needs DuckDB: install lanefold with its extra, [cli]") from None
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            yield connection
    except (duckdb.Error, pa.ArrowException) as error:
        cause = str(error).partition("Possible ")[0].partition("\n\n")[0].partition(" If this error")[0]
        if "field format" in cause:
            advice = ". Give its form with --date-format, such as '%d-%m-%Y'."
        raise _native.Error(f"{failure}: {' '.join(cause.split())[:400]}{advice}") from None


def _relation(connection: Any, path: Path, kind: str, options: argparse.Namespace, **more: Any) -> Any:
    """Types are judged on the whole file: a late fraction in a column of integers must not be rounded."""
    name = glob.escape(str(path.absolute()))  # DuckDB would read a name with * or [ as a pattern.
    if kind == "parquet":
        return connection.read_parquet(name, hive_partitioning=False)
    given = {"date_format": options.date_format}
    if kind == "csv":
        given |= {"delimiter": options.delimiter, "skiprows": options.skip, "encoding": options.encoding}
        given |= {"header": True, "na_values": ["", *options.null], "decimal": "," if options.decimal_comma else "."}
    read = connection.read_csv if kind == "csv" else connection.read_json
    chosen = {key: value for key, value in given.items() if value is not None}
    return read(name, sample_size=-1 if kind == "csv" else 2**62, hive_partitioning=False, **chosen, **more)


def _without_blank_rows(relation: Any) -> Any:
    """A spreadsheet saves an empty row as bare separators."""
    cells = [f"#{position + 1} IS NOT NULL" for position in range(len(relation.columns))]
    return relation.filter(" OR ".join(cells)) if len(cells) > 1 else relation


def _refuse_totals(relation: Any, rows: int) -> None:
    label = doubts.totals_label(relation.limit(1, rows - 1).fetchall()[0])
    if label is not None:
        raise _native.Error(f"the last row is labelled {label!r}. Remove it if it holds totals, or give --keep-totals.")


def read(path: Path, kind: str, columns: Sequence[str], options: argparse.Namespace) -> pa.Table:
    """Only the columns that the call needs, so that the types of the others do not matter."""
    if path.stat().st_size == 0:
        raise _native.Error(f"{str(path)!r} is empty")
    with _duckdb(f"cannot read {str(path)!r} as {kind}", LAYOUT_ADVICE * (kind == "csv")) as connection:
        relation = _relation(connection, path, kind, options)
        names = _native.Schema([(column, _native.Type("NULL")) for column in relation.columns], False)
        try:
            wanted = sorted({names.index_of(column) for column in columns}) or [0]
        except _native.Error as error:
            advice = f". If that is not the header, give --skip or --delimiter.{LAYOUT_ADVICE}" * (kind == "csv")
            raise _native.Error(f"{error}{advice}") from None
        if kind == "csv":
            relation = _without_blank_rows(relation)
        table = pa.table(relation.project(", ".join(f"#{position + 1}" for position in wanted)))
        if kind == "csv" and table.num_rows > 0 and not options.keep_totals:
            _refuse_totals(relation, table.num_rows)
        dates = [field.name for field in table.schema if pa.types.is_temporal(field.type)]
        if dates and kind != "parquet" and not options.date_format:
            as_text: dict[str, Any] = (
                {"all_varchar": True} if kind == "csv" else {"columns": dict.fromkeys(dates, "VARCHAR")}
            )
            if cause := doubts.ambiguous_dates(
                pa.table(_relation(connection, path, kind, options, **as_text)).select(dates)
            ):
                raise _native.Error(cause)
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
