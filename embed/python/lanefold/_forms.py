"""`lanefold.compare`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from lanefold import _native
from lanefold._comparison import Comparison, compare_calls
from lanefold.table._execution import warn_of_dropped_rows
from lanefold.table._functions import Functions, QueryCatalog, key_of
from lanefold.table.udf import UserDefinedFunctionWrapper


def compare(
    data: Any,
    call: str | Sequence[str],
    by: str | Sequence[str] = (),
    *,
    python: UserDefinedFunctionWrapper | None = None,
    pandas: UserDefinedFunctionWrapper | None = None,
    row_kind: str | None = None,
    plugins: Sequence[str | PathLike[str]] = (),
    parameters: Mapping[str, str] | None = None,
    isa: str | None = None,
    time_zone: str = "UTC",
) -> Comparison:
    """Runs `call` on `data` row at a time and vectorized, checks that the results agree, and times both.

    `data` is anything with the Arrow PyCapsule interface. `python` and `pandas` are the same function as a row UDF
    and as a vectorized one. They get the call's arguments, and are checked and timed beside it.
    """
    functions = Functions()
    for plugin in plugins:
        functions.load_plugin(plugin)
    native = list(map(_native.Expression.parse, [call] if isinstance(call, str) else call))
    calls = {"native": native}
    forms = {way: function for way, function in (("Python row", python), ("pandas", pandas)) if function is not None}
    for way, function in forms.items():
        calls[way] = [_native.Expression.call(key_of(function), one.arguments) for one in native]
    catalog = QueryCatalog(functions, set(forms.values()))
    job = _native.Job(isa=isa, parameters=dict(parameters or {}), time_zone=time_zone)
    keys = [by] if isinstance(by, str) else by
    comparison = catalog.run(compare_calls, catalog.native, job, data, calls, keys, row_kind)
    warn_of_dropped_rows({"dropped_retractions": comparison.dropped_retractions})
    return comparison
