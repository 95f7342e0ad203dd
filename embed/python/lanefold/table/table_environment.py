"""Where tables start, and what they share: settings, views and functions."""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, Self

import pyarrow as pa

from lanefold import _native
from lanefold._arrow import open_stream
from lanefold.common import Configuration, Row
from lanefold.table._functions import Functions
from lanefold.table._plan import Plan
from lanefold.table._unsupported import unsupported
from lanefold.table.table import Table
from lanefold.table.types import DataType, infer_fields, native_type
from lanefold.table.udf import as_wrapper


@dataclass(frozen=True)
class EnvironmentSettings:
    streaming: bool = True
    configuration: Configuration = field(default_factory=Configuration)

    class Builder:
        def __init__(self) -> None:
            self._settings = EnvironmentSettings()

        def in_streaming_mode(self) -> Self:
            self._settings = replace(self._settings, streaming=True)
            return self

        def in_batch_mode(self) -> Self:
            self._settings = replace(self._settings, streaming=False)
            return self

        def with_configuration(self, config: Configuration) -> Self:
            self._settings.configuration.add_all(config)
            return self

        def build(self) -> "EnvironmentSettings":
            return self._settings

    @staticmethod
    def new_instance() -> "EnvironmentSettings.Builder":
        return EnvironmentSettings.Builder()

    @staticmethod
    def in_streaming_mode() -> "EnvironmentSettings":
        return EnvironmentSettings(streaming=True)

    @staticmethod
    def in_batch_mode() -> "EnvironmentSettings":
        return EnvironmentSettings(streaming=False)

    def is_streaming_mode(self) -> bool:
        return self.streaming


class TableConfig:
    def __init__(self) -> None:
        self._configuration = Configuration()

    def set(self, key: str, value: str) -> Self:
        self._configuration.set_string(key, value)
        return self

    def get(self, key: str, default_value: str) -> str:
        return self._configuration.to_dict().get(key, default_value)

    def get_configuration(self) -> Configuration:
        return self._configuration

    def add_configuration(self, configuration: Configuration) -> None:
        self._configuration.add_all(configuration)

    def _count(self, key: str, default: int) -> int:
        text = self.get(key, str(default))
        if not text.strip().isdecimal() or not 0 < int(text) < 2**63:
            raise _native.Error(f"{key} must be a whole number above 0, but is {text!r}")
        return int(text)

    def _job_parameters(self) -> dict[str, str]:
        """Every setting, and the pairs of pipeline.global-job-parameters, written as `a:1,b:2`."""
        settings = self._configuration.to_dict()
        prefix = "pipeline.global-job-parameters"
        pairs = [pair.partition(":") for pair in next(csv.reader([settings.get(prefix, "")], quotechar="'"))]
        prefixed = {key.removeprefix(prefix + "."): value for key, value in settings.items()}
        return prefixed | {key.strip(): value.strip() for key, _, value in pairs}


def _rereadable(data: Any, row_kind: str | None) -> tuple[_native.Schema, Callable[[], _native.Stream]]:
    """A table can be read again and again. A reader or a query result can be read once, and says so if asked again."""
    unread = [open_stream(data, row_kind)]
    # Arrow cannot tell which it is, but only data that is all at hand has a length.
    once = not hasattr(data, "__len__")

    def source() -> _native.Stream:
        if unread and once:
            return unread.pop()
        if once:
            raise _native.Error(
                f"a {type(data).__name__} can be read only once. Read it into a table first, to use it again."
            )
        return open_stream(data, row_kind)

    return (unread[0] if once else unread.pop()).schema, source


class TableEnvironment:
    def __init__(self, settings: EnvironmentSettings) -> None:
        self._config = TableConfig()
        self._config.add_configuration(settings.configuration)
        self._streaming = settings.streaming and self._config.get("execution.runtime-mode", "").lower() != "batch"
        self._functions = Functions()
        self._views: dict[str, Table] = {}

    @staticmethod
    def create(environment_settings: EnvironmentSettings | Configuration) -> "TableEnvironment":
        if isinstance(environment_settings, Configuration):
            environment_settings = EnvironmentSettings(configuration=environment_settings)
        return TableEnvironment(environment_settings)

    def get_config(self) -> TableConfig:
        return self._config

    def _mini_batch_size(self) -> int | None:
        if not self._streaming or self._config.get("table.exec.mini-batch.enabled", "").lower() != "true":
            return None
        return self._config._count("table.exec.mini-batch.size", 8192)

    def _emission(self) -> _native.Emission:
        if not self._streaming:
            return _native.Emission.AT_END
        return _native.Emission.PER_BATCH if self._mini_batch_size() else _native.Emission.PER_ROW

    def _job(self, threads: int | None) -> _native.Job:
        settings = self._config._configuration.to_dict()
        return _native.Job(
            backend=self._config.get("lanefold.backend", "auto"),
            isa=settings.get("lanefold.isa"),
            threads=threads or self._config._count("parallelism.default", 1),
            parameters=self._config._job_parameters(),
            files={
                key.removeprefix("lanefold.file."): path
                for key, path in settings.items()
                if key.startswith("lanefold.file.")
            },
        )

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
        schema, source = _rereadable(data, row_kind)
        if watermark_delay is not None and rowtime is None:
            raise _native.Error("watermark_delay needs a rowtime column")
        times = [] if rowtime is None else [schema.fields[schema.index_of(rowtime)][0]]
        watermarks = {} if watermark_delay is None else dict.fromkeys(times, watermark_delay)

        def source_of(columns: set[str]) -> _native.Stream:
            wanted = {name.lower() for name in (*columns, *filter(None, [row_kind]))}
            return open_stream(
                data.select([i for i, n in enumerate(data.schema.names) if n.lower() in wanted]), row_kind
            )

        return Table(
            Plan(self, source, schema, schema, watermarks, source_of=source_of if isinstance(data, pa.Table) else None)
        )

    def from_elements(
        self, elements: Iterable[Any], schema: DataType | Sequence[str] | None = None, verify_schema: bool = True
    ) -> Table:
        rows = [row if isinstance(row, Row | tuple | list | dict) else (row,) for row in elements]
        if isinstance(schema, DataType):
            type_ = native_type(schema)
            fields = type_.children if type_.name == "ROW" else [("value", type_)]
        else:
            fields = infer_fields(rows, schema)
        names = {name for name, _ in fields}
        # A Row with the schema's own names is read by name.
        table = _native.Table(
            _native.Schema(fields, False),
            (row.as_dict() if isinstance(row, Row) and set(row._names) == names else row for row in rows),
        )
        return Table(Plan(self, table.stream, table.schema, table.schema))

    def from_pandas(
        self, pdf: Any, schema: DataType | Sequence[str] | Sequence[DataType] | None = None, splits_num: int = 1
    ) -> Table:
        data = pa.Table.from_pandas(pdf, preserve_index=False)
        names: Sequence[Any] = data.column_names
        types: Sequence[Any] = data.schema.types
        if isinstance(schema, DataType):
            names, types = schema.field_names(), schema.field_types()
        elif schema and isinstance(schema[0], str):
            names = schema
        elif schema:
            types = schema
        arrow_types = [pa.field(native_type(type_)).type if isinstance(type_, DataType) else type_ for type_ in types]
        return self.from_arrow(data.rename_columns(list(names)).cast(pa.schema(zip(names, arrow_types, strict=True))))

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
        if path.lower() in self._functions.registered:
            raise _native.Error(f"the function {path!r} already exists")
        self._functions.registered[path.lower()] = replace(as_wrapper(function), name=path)

    def drop_temporary_function(self, path: str) -> bool:
        return self._functions.registered.pop(path.lower(), None) is not None

    create_temporary_system_function = create_temporary_function
    drop_temporary_system_function = drop_temporary_function

    def list_user_defined_functions(self) -> list[str]:
        return sorted(self._functions.registered)

    def list_functions(self) -> list[str]:
        return sorted(
            {name for name in self._functions.catalog.names() if "#" not in name} | self._functions.registered.keys()
        )

    def load_plugin(self, path: str | os.PathLike[str]) -> list[str]:
        """Adds the functions of a plug-in that `lanefold build` made, and returns their names."""
        return self._functions.load_plugin(path)

    sql_query = execute_sql = explain_sql = unsupported("SQL parser")
    create_table = create_temporary_table = from_descriptor = create_statement_set = unsupported("connectors")
