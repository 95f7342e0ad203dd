"""The options for reading the user's file, and the choice of its reader."""

import argparse
import codecs
from pathlib import Path

import pyarrow as pa

from lanefold import _native
from lanefold.cli import csv_input, json_input, parquet_input
from lanefold.cli.options import name_and_value
from lanefold.cli.reading import Loaded, Request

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
_READERS = {"parquet": parquet_input.read, "csv": csv_input.read, "json": json_input.read}
_TEXT_OPTIONS = ["type", "null", "date_format", "encoding"]
_CSV_OPTIONS = ["decimal_comma", "thousands", "delimiter", "skip", "comment", "keep_totals"]
_UNUSED_OPTIONS = {"parquet": _TEXT_OPTIONS + _CSV_OPTIONS, "json": _CSV_OPTIONS, "csv": []}


def _character(text: str) -> str:
    character = "\t" if text == r"\t" else text
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character other than a quote or a line end")
    return character


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of lines")
    return int(text)


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"there is no encoding {text!r}") from None
    return codecs.lookup(text).name


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--format", choices=list(_READERS), help="if the file's name does not tell")
    add("--type", action="append", default=[], type=name_and_value, metavar="COLUMN=TYPE", help="such as zip=STRING")
    add("--null", action="append", default=[], metavar="TEXT", help="a spelling of NULL, such as NA")
    add("--date-format", metavar="FORM", help="how dates are written, such as %%d/%%m/%%Y")
    add("--encoding", type=_encoding, help="such as cp1252 or utf-16 (default: utf-8)")
    add("--decimal-comma", action="store_true", default=None, help="in CSV, numbers are written as 1,5")
    add("--thousands", type=_character, metavar="MARK", help="in CSV, what groups digits, such as the comma of 1,000")
    add("--delimiter", type=_character, help="in CSV, what separates the columns (default: as in the header)")
    add("--skip", type=_count, metavar="LINES", help="in CSV, the lines above the header")
    add("--comment", type=_character, metavar="MARK", help="in CSV, what starts a line that is no row, such as #")
    add("--keep-totals", action="store_true", default=None, help="in CSV, a last row labelled Total is data")


def format_of(path: Path, advice: str) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    if suffix not in FORMATS:
        raise _native.Error(f"cannot tell the format of {str(path)!r}: {advice}")
    return FORMATS[suffix]


def read(path: Path, kind: str, request: Request, options: argparse.Namespace) -> Loaded:
    for name in _UNUSED_OPTIONS[kind]:
        if getattr(options, name) not in (None, []):
            raise _native.Error(f"--{name.replace('_', '-')} does not apply to a file of the format {kind}")
    if options.thousands == ("," if options.decimal_comma else "."):
        raise _native.Error("--thousands names the decimal mark, which is a comma only with --decimal-comma")
    if path.stat().st_size == 0:
        raise _native.Error(f"{str(path)!r} is empty")
    try:
        return _READERS[kind](path.absolute(), request, options)
    except RecursionError:
        raise _native.Error(f"cannot read {str(path)!r} as {kind}: its values are nested too deeply") from None
    except (_native.Error, pa.ArrowException, OSError, UnicodeError) as error:
        raise _native.Error(f"cannot read {str(path)!r} as {kind}: {' '.join(str(error).splitlines())}") from None
