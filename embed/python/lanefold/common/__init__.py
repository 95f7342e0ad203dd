"""The names of `pyflink.common` that table programs use."""

from lanefold.common.configuration import Configuration
from lanefold.common.types import Row, RowKind

__all__ = ["Configuration", "Row", "RowKind"]
