"""The functions that a query can call: the native catalog's, and Python's."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lanefold import _native
from lanefold.table._adapter import Adapter
from lanefold.table.udf import Kind, UserDefinedFunctionWrapper


def key_of(function: str | UserDefinedFunctionWrapper) -> str:
    """Its name in a native expression. Whoever keeps the expression keeps the function, so the id stays its own."""
    return function if isinstance(function, str) else f"{function.name}#{id(function):x}"


class Functions:
    """An environment's functions by name. Its catalog holds no Python object, which the collector could not see."""

    def __init__(self) -> None:
        self.catalog = _native.Catalog()
        self.registered: dict[str, UserDefinedFunctionWrapper] = {}
        """By lower-case name. They hide the catalog's functions from `call`, but not from operators such as +."""

    def load_plugin(self, path: str | os.PathLike[str]) -> list[str]:
        return self.catalog.load_plugin(os.fspath(path))

    def find(self, function: str | UserDefinedFunctionWrapper) -> str | UserDefinedFunctionWrapper:
        return self.registered.get(function.lower(), function) if isinstance(function, str) else function

    def kind_of(self, function: str | UserDefinedFunctionWrapper) -> Kind:
        return self.catalog.overloads(function)[0].kind if isinstance(function, str) else function.kind


class QueryCatalog:
    """A catalog with the Python functions of one execution, so that no two executions share anything that changes."""

    def __init__(self, functions: Functions, called: Iterable[UserDefinedFunctionWrapper]) -> None:
        self.native = functions.catalog.copy()
        self._defined = [self.native.define(key_of(function), Adapter(function)) for function in called]

    def _take_failure(self) -> BaseException | None:
        failures = [function.take_failure() for function in self._defined]
        return next((failure for failure in failures if failure is not None), None)

    @contextmanager
    def raising_python_failures(self) -> Iterator[None]:
        """Gives an Error that began in a Python function that function's exception, and traceback, as its cause."""
        try:
            yield
        except _native.Error as error:
            failure = self._take_failure()
            if failure is None:
                raise
            if not isinstance(failure, Exception):
                raise failure from None
            raise error from failure
        # A call on constants that fails is left for a row to meet, but Ctrl-C must not be lost that way.
        if (failure := self._take_failure()) is not None and not isinstance(failure, Exception):
            raise failure
