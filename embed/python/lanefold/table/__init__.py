"""PyFlink's Table API, run in this process on lanefold's operators."""

from lanefold.common import Row, RowKind
from lanefold.table._unsupported import refusing_imports
from lanefold.table.data_view import ListView, MapView
from lanefold.table.expression import Expression
from lanefold.table.table import (
    AggregatedTable,
    FlatAggregateTable,
    GroupedTable,
    GroupWindowedTable,
    OverWindowedTable,
    Table,
)
from lanefold.table.table_config import EnvironmentSettings, TableConfig
from lanefold.table.table_environment import TableEnvironment
from lanefold.table.table_result import TableResult
from lanefold.table.types import DataType, DataTypes, TableSchema
from lanefold.table.udf import AggregateFunction, FunctionContext, ScalarFunction, TableAggregateFunction, TableFunction

__all__ = [
    "AggregateFunction",
    "AggregatedTable",
    "DataType",
    "DataTypes",
    "EnvironmentSettings",
    "Expression",
    "FlatAggregateTable",
    "FunctionContext",
    "GroupWindowedTable",
    "GroupedTable",
    "ListView",
    "MapView",
    "OverWindowedTable",
    "Row",
    "RowKind",
    "ScalarFunction",
    "Table",
    "TableAggregateFunction",
    "TableConfig",
    "TableEnvironment",
    "TableFunction",
    "TableResult",
    "TableSchema",
]

__getattr__ = refusing_imports(
    __name__,
    """AsyncScalarFunction ChangelogMode CompiledPlan DataView ExplainDetail FormatDescriptor Model ModelDescriptor
    Module ModuleEntry PartitionedTable PlanReference ResultKind Schema SqlDialect StatementSet StreamTableEnvironment
    TableDescriptor TablePipeline UserDefinedType WindowGroupedTable""",
)
