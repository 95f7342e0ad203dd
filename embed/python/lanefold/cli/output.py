"""Writes a result to a file, with every digit of every value."""

import itertools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from lanefold import _native


def _json_objects(names: Sequence[str], columns: Sequence[pa.Array]) -> list[str]:
    keys = [json.dumps(name, ensure_ascii=False) for name in names]
    rows = zip(*map(_json_texts, columns), strict=True)
    return ["{" + ",".join(f"{key}:{text}" for key, text in zip(keys, row, strict=True)) + "}" for row in rows]


def _json_texts(values: pa.Array) -> list[str]:
    """Python's own objects would lose nanoseconds, and its encoder knows no DECIMAL."""
    type_ = values.type
    if pa.types.is_struct(type_):
        texts = _json_objects([field.name for field in type_], values.flatten())
    elif pa.types.is_list(type_) or pa.types.is_large_list(type_):
        items, ends = _json_texts(values.values), values.offsets.to_pylist()
        texts = [f"[{','.join(items[ends[i] : ends[i + 1]])}]" for i in range(len(values))]
    elif pa.types.is_decimal(type_):
        texts = values.cast(pa.string()).to_pylist()
    else:
        is_plain = pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_boolean(type_)
        plain = values if is_plain else values.cast(pa.string())
        texts = [json.dumps(value, ensure_ascii=False) for value in plain.to_pylist()]
    return [text if valid else "null" for text, valid in zip(texts, values.is_valid().to_pylist(), strict=True)]


def _csv_cells(column: pa.ChunkedArray) -> pa.Array:
    """An ARRAY or a ROW is written as JSON."""
    values = column.combine_chunks()
    if not pa.types.is_nested(values.type):
        return values
    return pa.array(_json_texts(values), pa.string(), mask=values.is_null())


def _distinct(names: Sequence[str]) -> list[str]:
    """Of two columns with one name, a reader would keep only one."""
    taken: list[str] = []
    for name in names:
        spellings = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        taken.append(next(one for one in spellings if one not in taken))
    return taken


def _write(table: pa.Table, path: Path, kind: str) -> None:
    if kind == "parquet":
        pq.write_table(table, path)
        return
    with pa.output_stream(path) as file:
        if kind == "csv":
            cells = pa.table([_csv_cells(column) for column in table.columns], table.column_names)
            delimiter = "\t" if ".tsv" in map(str.lower, path.suffixes) else ","
            pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(delimiter=delimiter))
        else:
            for batch in table.to_batches():
                file.write("".join(f"{row}\n" for row in _json_objects(table.column_names, batch.columns)).encode())


def write(table: pa.Table, path: Path, kind: str) -> None:
    """Replaces the file only once the new one is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".lanefold-") as folder:
        draft = Path(folder, path.name).absolute()
        try:
            _write(table.rename_columns(_distinct(table.column_names)), draft, kind)
        except pa.ArrowException as error:
            advice = "" if kind == "parquet" else ". Parquet holds every type."
            raise _native.Error(f"cannot write {str(path)!r}: {error}{advice}") from None
        draft.replace(path)
