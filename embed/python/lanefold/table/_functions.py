"""An environment's functions: the native catalog, and the Python functions entered into it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from lanefold import _native
from lanefold.table._adapter import Adapter
from lanefold.table.udf import Kind, UserDefinedFunctionWrapper


class Functions:
    def __init__(self) -> None:
        self.catalog = _native.Catalog()
        self.registered: dict[str, UserDefinedFunctionWrapper] = {}
        """By lower-case name. They hide the catalog's functions from `call`, but not from operators such as +."""
        self._defined: dict[UserDefinedFunctionWrapper, tuple[str, _native.PythonFunction]] = {}

    def load_plugin(self, path: str | os.PathLike[str]) -> list[str]:
        return self.catalog.load_plugin(os.fspath(path))

    def find(self, function: str | UserDefinedFunctionWrapper) -> str | UserDefinedFunctionWrapper:
        return self.registered.get(function.lower(), function) if isinstance(function, str) else function

    def kind_of(self, function: str | UserDefinedFunctionWrapper) -> Kind:
        return self.catalog.overloads(function)[0].kind if isinstance(function, str) else function.kind

    def key_of(self, function: str | UserDefinedFunctionWrapper) -> str:
        """Its name in the catalog."""
        if isinstance(function, str):
            return function
        if function not in self._defined:
            key = f"{function.name}#{len(self._defined) + 1}"
            self._defined[function] = key, self.catalog.define(key, Adapter(function))
        return self._defined[function][0]

    def _take_failure(self) -> BaseException | None:
        failures = [native.take_failure() for _, native in self._defined.values()]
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
