"""The functions that a query can call: the native catalog's, and Python's."""

import os
from collections.abc import Callable, Collection
from typing import Any

from lanefold import _native
from lanefold.table._adapter import Adapter
from lanefold.table.udf import UserDefinedFunctionWrapper


def key_of(function: UserDefinedFunctionWrapper) -> str:
    """Its name in a native expression. Whoever keeps the expression keeps the function, so the id stays its own."""
    return f"{function.name}#{id(function):x}"


class Functions:
    """An environment's functions by name. Its catalog holds no Python object, which the collector could not see."""

    def __init__(self) -> None:
        self.catalog = _native.Catalog()
        self.has_plugins = False
        self.registered: dict[str, UserDefinedFunctionWrapper] = {}
        """By lower-case name. They hide the catalog's functions from `call`, but not from operators such as +."""

    def load_plugin(self, path: str | os.PathLike[str]) -> list[str]:
        self.has_plugins = True
        return self.catalog.load_plugin(os.fspath(path))


class QueryCatalog:
    """A catalog with the Python functions of one execution, so that no two executions share anything that changes."""

    def __init__(self, functions: Functions, called: Collection[UserDefinedFunctionWrapper]) -> None:
        self.native = functions.catalog.copy() if called else functions.catalog
        self._defined = [self.native.define(key_of(function), Adapter(function)) for function in called]

    def _take_failure(self) -> BaseException | None:
        failures = [function.take_failure() for function in self._defined]
        return next((failure for failure in failures if failure is not None), None)

    def run[Result](self, action: Callable[..., Result], *arguments: Any) -> Result:
        """Gives an Error that began in a Python function that function's exception, and traceback, as its cause."""
        if not self._defined:
            return action(*arguments)
        try:
            result = action(*arguments)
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
        return result
