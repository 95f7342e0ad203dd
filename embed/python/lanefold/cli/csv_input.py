"""Reads CSV strictly: each line is a row of the header's width, or is named in an error or a note."""

import argparse
import csv
import itertools
import re
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lanefold import _native
from lanefold.cli.cells import Cells
from lanefold.cli.reading import Loaded, Request, open_text, positions, table_of
from lanefold.cli.text_types import Rules, rules_by_position, typed

type Records = Iterator[tuple[int, list[str]]]

_DELIMITERS = ",;\t|"
#: How far down the header may be.
_HEAD_LINES = 100
#: Rows go to Arrow in batches, since Python's strings take many times the room.
_BATCH_ROWS = 10_000
_TOTAL = re.compile(r"\W*(grand |sub)?(totals?|sum|summe|gesamt)\W*", re.IGNORECASE)
_THOUSANDS = r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*"


def _is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter), [])


def _filled(line: str, delimiter: str) -> int:
    return sum(bool(cell.strip()) for cell in _split(line, delimiter))


def _find_header(head: list[str], request: Request, options: argparse.Namespace) -> tuple[int, str]:
    """The first line that has the call's columns, and the delimiter that cuts it into the most."""
    lines = [i for i, line in enumerate(head) if line.strip(f"{_DELIMITERS} \r\n") and not _is_comment(line, options)]
    if not lines:
        raise _native.Error("it has no header")

    wanted = {name.lower() for name in request.columns}

    def fit(i: int, mark: str) -> tuple[bool, int, int]:
        names = _names(next(csv.reader(head[i:], delimiter=mark)))  # A quoted name may go on over several lines.
        # Under a header of one column, a line that some delimiter cuts must be noticed.
        may_cut = len(names) == 1 and not (options.decimal_comma and mark == ",")
        below = max(len(_split(line, mark)) for line in head[i:]) if may_cut else 0
        return wanted <= {name.lower().strip('"') for name in names}, len(names), below

    def best_delimiter(i: int) -> str:
        return max(options.delimiter or _DELIMITERS, key=lambda mark: fit(i, mark))

    candidates = lines if options.skip is None else lines[:1]
    start = next((i for i in candidates if fit(i, best_delimiter(i))[0]), lines[0])
    return start, best_delimiter(start)


def _is_comment(text: str, options: argparse.Namespace) -> bool:
    return options.comment is not None and text.startswith(options.comment)


def _records(lines: Iterable[str], first_line: int, delimiter: str, padded: bool) -> Records:
    """Each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise _native.Error(f"line {line} has a quote that does not close at the end of its cell") from None


def _rows(records: Records, header: list[str], options: argparse.Namespace, empty_rows: list[int]) -> Records:
    width, last = None, None
    for line, cells in records:
        if _is_blank(cells) and (len(header) > 1 or cells != [""]):
            if len(cells) > 1 or len(header) == 1:
                empty_rows.append(line)
            continue
        if _is_comment(cells[0], options):
            continue
        if width is None:
            # Some programs end each row, or the header alone, with one more delimiter.
            width = len(cells) if _is_blank([*cells[len(header) :], *header[len(cells) :]]) else len(header)
        if len(cells) != width:
            raise _native.Error(
                f"line {line} has {len(cells)} {'cell' if len(cells) == 1 else 'cells'}, not {width}. Mend it, or give "
                "--comment if it is a comment, or --skip or --delimiter if the header was mistaken."
            )
        if header[0] in cells[0] and len(header) > 1 and _names(cells[: len(header)]) == header[: len(cells)]:
            raise _native.Error(f"line {line} repeats the header. Remove it.")
        last = line, cells
        yield last
    if last and not options.keep_totals and (label := next(filter(_TOTAL.fullmatch, last[1]), None)):
        raise _native.Error(
            f"line {last[0]} is labelled {label!r}. Remove it if it holds totals, or give --keep-totals."
        )


def _note_on_titles(head: list[str], start: int, delimiter: str, options: argparse.Namespace) -> list[str]:
    above = [i for i in range(start) if _filled(head[i], delimiter) > 0 and not _is_comment(head[i], options)]
    for i in above:
        if _filled(head[i], delimiter) >= _filled(head[start], delimiter):
            raise _native.Error(
                f"line {i + 1} could be a row, but is above the header. To pass it over, give --skip {start}."
            )
    return [f"the header is on line {start + 1}, and the lines above it were skipped"] if above else []


def _refuse_title_as_header(head: list[str], start: int, delimiter: str) -> None:
    """For a call that names no column, and so does not tell which line is the header."""
    cells, names = _split(head[start], delimiter), _filled(head[start], delimiter)
    below = max((_filled(line, delimiter) for line in head[start + 1 :]), default=0)
    # A table's index is often saved under no name.
    if names + (not cells[0].strip()) < min(below, len(cells)):
        raise _native.Error(
            f"line {start + 1} could be a title. Give the number of lines above the header with --skip."
        )


def _refuse_thousands(cells: Cells) -> None:
    """Where semicolons separate cells, a comma is often the decimal mark, and 1.500 is fifteen hundred."""
    if cells.all_match(rf"{_THOUSANDS}|\s*[-+]?\d{{1,3}}\s*") and pc.any(found := cells.matches(_THOUSANDS)).as_py():
        raise cells.refusal(
            cells.texts.filter(found)[0].as_py(),
            "whose point could separate thousands. "
            f"If it does, give --decimal-comma --thousands '.', and if not, --type '{cells.name}=DOUBLE'.",
        )


def read(path: Path, request: Request, options: argparse.Namespace) -> Loaded:
    csv.field_size_limit(sys.maxsize)
    skipped = options.skip or 0
    empty_rows: list[int] = []
    lines = array("q")
    with open_text(path, options.encoding) as text:
        head = list(itertools.islice(text, skipped, skipped + _HEAD_LINES))
        start, delimiter = _find_header(head, request, options)
        notes = _note_on_titles(head, start, delimiter, options)
        if not request.columns and options.skip is None:
            _refuse_title_as_header(head, start, delimiter)
        padded = all(cell.startswith(" ") for cell in _split(head[start], delimiter)[1:] or [""])
        records = _records(itertools.chain(head[start:], text), skipped + start + 1, delimiter, padded)
        header = _names(next(records)[1])
        try:
            positions(header, request.columns)
        except _native.Error as error:
            raise _native.Error(f"{error}. If that is not the header, give --skip or --delimiter.") from None
        rules = rules_by_position(header, request, Rules(options.date_format, options.decimal_comma, options.thousands))
        chunks: dict[int, list[pa.Array]] = {position: [] for position in rules}
        rows = _rows(records, header, options, empty_rows)
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            lines.extend(line for line, _ in batch)
            for position, chunk in chunks.items():
                chunk.append(pa.array([cells[position] for _, cells in batch], pa.large_string()))

    def place(row: int) -> str:
        return f"line {lines[row]}"

    columns = {}
    for position, chunk in chunks.items():
        texts = pa.chunked_array(chunk, pa.large_string()).combine_chunks()
        is_null = pc.or_(
            pc.equal(texts, ""), pc.is_in(pc.utf8_trim_whitespace(texts), pa.array(options.null, texts.type))
        )
        cells, rule = Cells(header[position], pc.if_else(is_null, None, texts), place), rules[position]
        if (
            delimiter == ";"
            and rule.is_value
            and rule.declared is None
            and not (options.decimal_comma or options.thousands)
        ):
            _refuse_thousands(cells)
        columns[cells.name] = typed(cells, rule)
    if empty_rows:
        notes.append(f"rows with no values were skipped: {len(empty_rows):,}, from line {empty_rows[0]} on")
    return Loaded(table_of(columns, len(lines)), place, notes)
