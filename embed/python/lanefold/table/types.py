"""Data types and schemas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lanefold import _native
from lanefold.table._unsupported import ExplainsWhatItLacks


class DataType:
    """A SQL type. Every column may hold NULL, so `not_null` and `nullable` change nothing."""

    def __init__(self, native: _native.Type | str) -> None:
        self._text = native

    @property
    def _type(self) -> _native.Type:
        # Parsed only when used, since an accumulator's declared type may be one that no column can have.
        return _native.Type(self._text) if isinstance(self._text, str) else self._text

    def not_null(self) -> Self:
        return self

    def nullable(self) -> Self:
        return self

    def field_names(self) -> list[str]:
        return [name for name, _ in self._type.children]

    def field_types(self) -> list["DataType"]:
        return [DataType(child) for _, child in self._type.children]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataType) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        if isinstance(self._text, str) and "MAP" in self._text:
            return self._text
        own = self._type
        if own.name == "ROW":
            return f"ROW<{', '.join(f'{_quoted(name)} {DataType(child)}' for name, child in own.children)}>"
        if own.name == "ARRAY":
            return f"ARRAY<{DataType(own.children[0][1])}>"
        if own.name == "TIMESTAMP" and own.zone:
            return f"TIMESTAMP_LTZ({own.precision})"
        return f"DECIMAL({own.precision}, {own.scale})" if own.name == "DECIMAL" else str(own)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def native_type(type_: DataType | str) -> _native.Type:
    """A bare DECIMAL or TIMESTAMP has SQL's default precision."""
    if isinstance(type_, str):
        return _native.Type({"DECIMAL": "DECIMAL(10,0)", "TIMESTAMP": "TIMESTAMP(6)"}.get(type_.strip().upper(), type_))
    return type_._type


@dataclass(frozen=True)
class RowField:
    name: str
    data_type: DataType


class _Plain:
    """`DataTypes.INT()` and its like. A length or a `nullable` flag is accepted, and changes nothing."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *_args: int, length: int = 0, nullable: bool = True) -> DataType:
        return DataType(self._name)


class _ExplainingClass(ExplainsWhatItLacks, type):
    pass


class DataTypes(metaclass=_ExplainingClass):
    BOOLEAN = _Plain("BOOLEAN")
    TINYINT = _Plain("TINYINT")
    SMALLINT = _Plain("SMALLINT")
    INT = _Plain("INT")
    BIGINT = _Plain("BIGINT")
    FLOAT = _Plain("FLOAT")
    DOUBLE = _Plain("DOUBLE")
    STRING = VARCHAR = CHAR = _Plain("STRING")
    BYTES = VARBINARY = BINARY = _Plain("BYTES")
    DATE = _Plain("DATE")

    @staticmethod
    def DECIMAL(precision: int, scale: int, nullable: bool = True) -> DataType:
        return DataType(f"DECIMAL({precision:d},{scale:d})")

    @staticmethod
    def TIMESTAMP(precision: int = 6, nullable: bool = True) -> DataType:
        return DataType(f"TIMESTAMP({precision:d})")

    @staticmethod
    def TIMESTAMP_LTZ(precision: int = 6, nullable: bool = True) -> DataType:
        return DataType(f"TIMESTAMP_LTZ({precision:d})")

    TIMESTAMP_WITH_LOCAL_TIME_ZONE = TIMESTAMP_LTZ

    @staticmethod
    def ARRAY(element_type: DataType, nullable: bool = True) -> DataType:
        return DataType(f"ARRAY<{element_type}>")

    @staticmethod
    def MAP(key_type: DataType, value_type: DataType, nullable: bool = True) -> DataType:
        """Only for describing an accumulator."""
        return DataType(f"MAP<{key_type}, {value_type}>")

    @staticmethod
    def FIELD(name: str, data_type: DataType, description: str | None = None) -> RowField:
        return RowField(name, data_type)

    @staticmethod
    def ROW(row_fields: Sequence[RowField] = (), nullable: bool = True) -> DataType:
        return DataType(f"ROW<{', '.join(f'{_quoted(field.name)} {field.data_type}' for field in row_fields)}>")

    LIST_VIEW = ARRAY
    MAP_VIEW = MAP


class TableSchema(ExplainsWhatItLacks):
    def __init__(self, field_names: Sequence[str], data_types: Sequence[DataType]) -> None:
        self._fields = dict(zip(field_names, data_types, strict=True))

    def get_field_names(self) -> list[str]:
        return list(self._fields)

    def get_field_data_types(self) -> list[DataType]:
        return list(self._fields.values())

    get_column_names = get_field_names
    get_column_data_types = get_field_data_types

    def get_field_count(self) -> int:
        return len(self._fields)

    def get_field_name(self, field_index: int) -> str:
        return self.get_field_names()[field_index]

    def get_field_data_type(self, field: int | str) -> DataType | None:
        return self._fields.get(field if isinstance(field, str) else self.get_field_name(field))

    def to_row_data_type(self) -> DataType:
        return DataTypes.ROW([RowField(*field) for field in self._fields.items()])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableSchema) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return "root\n" + "".join(f" |-- {name}: {type_}\n" for name, type_ in self._fields.items())
