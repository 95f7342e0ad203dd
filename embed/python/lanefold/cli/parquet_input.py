"""Reads Parquet, whose types are kept."""

import argparse
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lanefold import _native
from lanefold.cli.cells import cast_or_none, first_misfit
from lanefold.cli.numbers import MOST_DIGITS
from lanefold.cli.reading import Loaded, Request, positions, table_of


def _place(row: int) -> str:
    return f"row {row + 1}"


def _narrowed(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A DECIMAL may be declared wider than lanefold's, and still hold only values that fit."""
    if not pa.types.is_decimal256(column.type):
        return column
    scales = range(min(column.type.scale, MOST_DIGITS), -1, -1)
    for scale in scales:
        if (narrow := cast_or_none(column, pa.decimal128(MOST_DIGITS, scale))) is not None:
            return narrow
    row = first_misfit(column, pa.decimal128(MOST_DIGITS, scales[0]))
    raise _native.Error(
        f"column {name!r} holds {column[row]} on {_place(row)}, and a DECIMAL has only {MOST_DIGITS} digits"
    )


def _column(path: Path, name: str, old_time_unit: str) -> pa.ChunkedArray:
    with pq.ParquetFile(path, coerce_int96_timestamp_unit=old_time_unit, page_checksum_verification=True) as file:
        return file.read([name])[name]


def _whole_column(path: Path, name: str, has_old_times: bool) -> pa.ChunkedArray:
    """Parquet's old INT96 times have nanoseconds, which wrap around outside the years 1678 to 2261."""
    coarse = _column(path, name, "us")
    if not has_old_times or not pa.types.is_timestamp(coarse.type):
        return coarse
    fine = _column(path, name, "ns")
    return fine if pc.floor_temporal(fine, unit="microsecond").cast(coarse.type).equals(coarse) else coarse


def read(path: Path, request: Request, _options: argparse.Namespace) -> Loaded:
    with pq.ParquetFile(path) as file:
        header, rows = file.schema_arrow.names, file.metadata.num_rows
        old_times = {column.path for column in file.schema if column.physical_type == "INT96"}
    names = [header[position] for position in positions(header, request.columns)]
    columns = {name: _narrowed(name, _whole_column(path, name, name in old_times)) for name in names}
    return Loaded(table_of(columns, rows), _place)
