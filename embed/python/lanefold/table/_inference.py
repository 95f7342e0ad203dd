"""The types that Python's values have where nobody declared one. Each holds its values whole."""

import decimal
from collections.abc import Iterable, Sequence
from typing import Any

from lanefold import _native
from lanefold.common import Row

_MOST_DIGITS = 38
_USUAL_SCALE = 18


def _digits(numbers: Iterable[decimal.Decimal]) -> tuple[int, int]:
    """The most digits that any of the numbers has before its point, and after it."""
    finite = [number for number in numbers if number.is_finite()]
    whole = max((number.adjusted() + 1 for number in finite if number), default=0)
    return max(whole, 0), max([0, *(-int(number.as_tuple().exponent) for number in finite)])


def _decimal_type(numbers: Sequence[decimal.Decimal], where: str) -> str:
    """PyFlink's DECIMAL(38,18), with the point moved if that would cut a number."""
    exact = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])
    usual = decimal.Decimal(1).scaleb(-_USUAL_SCALE)
    whole = max((number.adjusted() + 1 for number in numbers if number), default=0)
    fraction = _USUAL_SCALE
    if whole > _MOST_DIGITS - fraction or any(exact.quantize(number, usual) != number for number in numbers):
        whole, fraction = _digits(map(exact.normalize, numbers))
    if whole + fraction > _MOST_DIGITS:
        raise ValueError(f"{where} needs {whole + fraction} digits, but a DECIMAL has 38. Give a type to round to.")
    return f"DECIMAL({_MOST_DIGITS},{min(max(fraction, _USUAL_SCALE), _MOST_DIGITS - whole)})"


def _has_nanoseconds(time: Any) -> bool:
    if hasattr(time, "dtype"):
        return str(time.dtype) == "datetime64[ns]"
    return bool(getattr(time, "nanosecond", 0))


def _timestamp_type(times: Sequence[Any], classes: Iterable[type], where: str) -> str:
    zoned = {getattr(time, "tzinfo", None) is not None for time in times}
    if len(zoned) > 1:
        raise TypeError(f"{where} mixes times with and without a time zone. Give a schema.")
    fine = any(kind.__module__ != "datetime" for kind in classes) and any(map(_has_nanoseconds, times))
    return f"TIMESTAMP{'_LTZ' if zoned.pop() else ''}({9 if fine else 6})"


def infer_type(values: Iterable[Any], where: str, nan_is_null: bool = False) -> _native.Type:
    """The one type that all the values have. `where` names them in a message."""
    values = list(values)
    kinds = list(map(type, values))
    if nan_is_null and float in kinds:
        return infer_type([value for value in values if type(value) is not float or value == value], where)
    samples = {kind: values[kinds.index(kind)] for kind in set(kinds)}
    classes = {kind: name for kind, value in samples.items() if (name := _native.scalar_type_of(value)) != "NULL"}
    present = values if len(classes) == len(samples) else [value for value in values if type(value) in classes]
    names = set(classes.values())
    if not names:
        raise ValueError(f"the type of {where} cannot be told, as it has no values. Give a schema.")
    if names == {"ANY"}:
        if all(issubclass(kind, list) or kind.__name__ == "ndarray" for kind in classes):
            return _native.Type.array(infer_type((item for items in present for item in items), f"an item of {where}"))
        if all(issubclass(kind, Row | tuple | dict) for kind in classes):
            return _native.Type.row(infer_fields(present))
        if len(classes) == 1:
            raise TypeError(f"{where} holds a {type(present[0]).__name__}, which has no SQL type")
    if len(names) > 1 or "ANY" in names:
        raise TypeError(f"{where} mixes values of several types. Give a schema.")
    if names == {"DECIMAL"}:
        return _native.Type(_decimal_type(present, where))
    return _native.Type(_timestamp_type(present, classes, where) if names == {"TIMESTAMP"} else names.pop())


def literal_type(value: Any) -> _native.Type:
    """As in SQL, a decimal's type is no wider than it needs. The caller sees to NULL and to integers."""
    if _native.scalar_type_of(value) == "DECIMAL":
        whole, fraction = _digits([value])
        if whole + fraction <= _MOST_DIGITS:
            return _native.Type(f"DECIMAL({max(whole + fraction, 1)},{fraction})")
    return infer_type([value], f"the literal {value!r}")


def _names_of(row: Any) -> Sequence[str]:
    return row._names if isinstance(row, Row) else getattr(row, "_fields", ())


def _in_order(row: Any, names: Sequence[str]) -> Sequence[Any]:
    if isinstance(row, dict):
        return [row.get(name) for name in names]
    if len(row) != len(names):
        raise ValueError(f"every row must have {len(names)} values")
    values, own = list(row), list(_names_of(row))
    return [values[i] for i in _native.match_fields(own, names)] if own and own != names else values


def infer_fields(rows: Sequence[Any], names: Sequence[str] | None = None) -> list[tuple[str, _native.Type]]:
    if not rows:
        raise ValueError("the types of an empty table cannot be told. Give a schema.")
    first = rows[0]
    if isinstance(first, dict):
        names = list(names or sorted({key for row in rows if isinstance(row, dict) for key in row}))
    else:
        names = list(names or _names_of(first))
        names += [f"_{i + 1}" for i in range(len(names), len(first))]
    ordered = [row if type(row) is tuple and len(row) == len(names) else _in_order(row, names) for row in rows]
    return [(name, infer_type([row[i] for row in ordered], f"column {name!r}")) for i, name in enumerate(names)]
