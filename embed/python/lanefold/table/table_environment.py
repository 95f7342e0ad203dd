"""Where tables start, and what they share: settings, views and functions."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, Self

import pyarrow as pa

from lanefold import _native
from lanefold._arrow import open_stream
from lanefold.common import Configuration, Row, RowKind
from lanefold.table._columns import columns_of, series_to_column
from lanefold.table._inference import infer_fields
from lanefold.table._plan import Environment, Plan, Source
from lanefold.table._unsupported import ExplainsWhatItLacks, unsupported
from lanefold.table.table import Table
from lanefold.table.table_config import EnvironmentSettings, TableConfig
from lanefold.table.types import DataType, native_type
from lanefold.table.udf import as_wrapper


def _source_of(data: Any, row_kind: str | None) -> Source:
    """A table can be read again and again. A reader or a query result can be read once, and says so if asked again."""
    first = open_stream(data, row_kind)
    # Arrow cannot tell which it is, but only data that is all at hand has a length.
    once = not hasattr(data, "__len__")
    # Other data may be changed before it is read.
    unread = [first] if once or isinstance(data, pa.Table) else []

    def open_() -> _native.Stream:
        try:
            stream = unread.pop()
        except IndexError:
            if once:
                raise _native.Error(
                    f"a {type(data).__name__} can be read only once. Read it into a table first, to use it again."
                ) from None
            return open_stream(data, row_kind)
        return stream if once or not stream.is_inherited else open_stream(data, row_kind)

    return Source(open_, first.schema)


class TableEnvironment(ExplainsWhatItLacks):
    def __init__(self, settings: EnvironmentSettings) -> None:
        self._config = TableConfig()
        self._config.add_configuration(settings.configuration)
        streaming = settings.streaming and self._config.get("execution.runtime-mode", "").lower() != "batch"
        self._shared = Environment(streaming, self._config.get_configuration())
        self._functions = self._shared.functions
        self._views: dict[str, Table] = {}

    def __deepcopy__(self, _memo: object) -> Self:
        """The copy of a function that refers to an environment refers to the same one."""
        return self

    @staticmethod
    def create(environment_settings: EnvironmentSettings | Configuration) -> "TableEnvironment":
        if isinstance(environment_settings, Configuration):
            environment_settings = EnvironmentSettings(configuration=environment_settings)
        return TableEnvironment(environment_settings)

    def get_config(self) -> TableConfig:
        return self._config

    def from_arrow(
        self,
        data: Any,
        row_kind: str | None = None,
        rowtime: str | None = None,
        watermark_delay: timedelta | None = None,
    ) -> Table:
        """A table over anything with the Arrow PyCapsule interface, read lazily and without copying.

        `row_kind` names a column of "+I", "-U", "+U" and "-D", or of the codes 0 to 3, which the call consumes. With a
        `watermark_delay`, a watermark follows the column `rowtime`. Without one no row is late.
        """
        source = _source_of(data, row_kind)
        if watermark_delay is not None and rowtime is None:
            raise _native.Error("watermark_delay needs a rowtime column")
        time = None if rowtime is None else source.schema.fields[source.schema.index_of(rowtime)][0]
        watermarks = {} if time is None or watermark_delay is None else {time: watermark_delay}
        return Table(Plan(self._shared, source, watermarks))

    def from_elements(
        self, elements: Iterable[Any], schema: DataType | Sequence[str] | None = None, verify_schema: bool = True
    ) -> Table:
        rows = [row if isinstance(row, Row | tuple | list | dict) else (row,) for row in elements]
        if isinstance(schema, DataType):
            type_ = native_type(schema)
            fields = type_.children if type_.name == "ROW" else [("value", type_)]
        else:
            fields = infer_fields(rows, schema)
        if any(isinstance(row, Row) and row.get_row_kind() != RowKind.INSERT for row in rows):
            raise _native.Error("from_elements takes only inserts. Give a changelog to from_arrow, with its row_kind.")
        table = _native.Table(_native.Schema(fields, False), rows)
        return Table(Plan(self._shared, Source(table.stream, table.schema), {}))

    def from_pandas(
        self, pdf: Any, schema: DataType | Sequence[str] | Sequence[DataType] | None = None, splits_num: int = 1
    ) -> Table:
        """A table of the values that the DataFrame has now."""
        names, columns = list(map(str, pdf.columns)), columns_of(pdf)
        types: Sequence[_native.Type | None] = [None] * len(columns)
        if isinstance(schema, DataType):
            if native_type(schema).name != "ROW":
                raise _native.Error(f"the schema of a DataFrame must be a ROW or a list, not {schema}")
            columns = [columns[i] for i in _native.match_fields(names, schema.field_names())]
            names, types = schema.field_names(), list(map(native_type, schema.field_types()))
        elif schema and len(schema) != len(columns):
            raise _native.Error(f"the schema has {len(schema)} columns, but the DataFrame has {len(columns)}")
        elif schema and isinstance(schema[0], str):
            names = list(map(str, schema))
        elif schema:
            types = list(map(native_type, schema))
        if len(set(names)) < len(names):
            raise _native.Error(f"the names of the columns must differ, but are {names}")
        converted = []
        for name, column, type_ in zip(names, columns, types, strict=True):
            try:
                converted.append(series_to_column(column, type_))
            except (_native.Error, pa.ArrowException) as error:
                raise _native.Error(f"column {name!r}: {error}") from None
        return self.from_arrow(pa.table(converted, names))

    def create_temporary_view(self, view_path: str, table: Table) -> None:
        if view_path in self._views:
            raise _native.Error(f"the view {view_path!r} already exists")
        self._views[view_path] = table

    def drop_temporary_view(self, view_path: str) -> bool:
        return self._views.pop(view_path, None) is not None

    def list_temporary_views(self) -> list[str]:
        return sorted(self._views)

    list_views = list_tables = list_temporary_tables = list_temporary_views

    def from_path(self, path: str) -> Table:
        if path not in self._views:
            raise _native.Error(f"there is no view {path!r}")
        return self._views[path]

    def create_temporary_function(self, path: str, function: Any) -> None:
        named = replace(as_wrapper(function), name=path)
        if self._functions.registered.setdefault(path.lower(), named) is not named:
            raise _native.Error(f"the function {path!r} already exists")

    def drop_temporary_function(self, path: str) -> bool:
        return self._functions.registered.pop(path.lower(), None) is not None

    create_temporary_system_function = create_temporary_function
    drop_temporary_system_function = drop_temporary_function

    def list_user_defined_functions(self) -> list[str]:
        return sorted(self._functions.registered)

    def list_functions(self) -> list[str]:
        return sorted({*self._functions.catalog.names(), *self._functions.registered})

    def load_plugin(self, path: str | os.PathLike[str]) -> list[str]:
        """Adds the functions of a plug-in that `lanefold build` made, and returns their names."""
        return self._functions.load_plugin(path)

    sql_query = execute_sql = explain_sql = unsupported("SQL statements, only expressions in call_sql")
    create_table = create_temporary_table = from_descriptor = create_statement_set = unsupported("connectors")
