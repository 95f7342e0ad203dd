from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any


class RowKind(Enum):
    INSERT = 0
    UPDATE_BEFORE = 1
    UPDATE_AFTER = 2
    DELETE = 3

    def __str__(self) -> str:
        return ("+I", "-U", "+U", "-D")[self.value]


class Row:
    """Values by position or by name, with a kind: `Row(1, "a")` or `Row(id=1, name="a")`."""

    __slots__ = ("_kind", "_names", "_shows_names", "_values")
    _values: list[Any]
    _names: Sequence[str]
    _shows_names: bool
    _kind: RowKind

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args and kwargs:
            raise ValueError("a Row takes its values by position or by name, not both")
        self._values = [*args, *kwargs.values()]
        self._names = list(kwargs)
        self._shows_names = bool(kwargs)
        self._kind = RowKind.INSERT

    @staticmethod
    def _of(names: Sequence[str], values: list[Any], kind: RowKind = RowKind.INSERT, shows_names: bool = True) -> "Row":
        """As in PyFlink, a collected row prints and compares by position. Here its names can be looked up even so."""
        row = object.__new__(Row)
        assign = object.__setattr__
        assign(row, "_values", values)
        assign(row, "_names", names)
        assign(row, "_shows_names", shows_names)
        assign(row, "_kind", kind)
        return row

    @staticmethod
    def of_kind(row_kind: RowKind, *args: Any, **kwargs: Any) -> "Row":
        row = Row(*args, **kwargs)
        row.set_row_kind(row_kind)
        return row

    def get_row_kind(self) -> RowKind:
        return self._kind

    def set_row_kind(self, row_kind: RowKind) -> None:
        self._kind = row_kind

    def set_field_names(self, field_names: Sequence[str]) -> None:
        self._names = list(field_names)
        self._shows_names = True

    def as_dict(self, recursive: bool = False) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, Row):
                return value.as_dict(recursive=True)
            return [plain(item) for item in value] if isinstance(value, list) else value

        if len(self._names) != len(self._values):
            raise TypeError("this Row has no field names")
        return dict(zip(self._names, map(plain, self._values) if recursive else self._values, strict=True))

    def _position(self, key: Any) -> Any:
        if not isinstance(key, str):
            return key
        if key not in self._names:
            raise KeyError(key)
        return self._names.index(key)

    def __call__(self, *values: Any) -> "Row":
        """`Row("name", "age")` makes rows with those fields."""
        return Row._of(self._values, list(values))

    def __getitem__(self, key: int | slice | str) -> Any:
        return self._values[self._position(key)]

    def __setitem__(self, key: int | str, value: Any) -> None:
        self._values[self._position(key)] = value

    def __getattr__(self, name: str) -> Any:
        if name in Row.__slots__ or name not in self._names:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in Row.__slots__ and name in self._names:
            self[name] = value
        else:
            object.__setattr__(self, name, value)

    def __contains__(self, value: Any) -> bool:
        """As in PyFlink, this looks among the names if the row shows any."""
        return value in (self._names if self._shows_names else self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Row) or (self._kind, self._shows_names) != (other._kind, other._shows_names):
            return False
        return self.as_dict() == other.as_dict() if self._shows_names else self._values == other._values

    def __hash__(self) -> int:
        return hash(frozenset(self.as_dict().items()) if self._shows_names else tuple(self._values))

    def __repr__(self) -> str:
        if self._shows_names:
            return f"Row({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"
        return f"<Row({', '.join(map(repr, self._values))})>"
