"""lanefold's functions in DuckDB's SQL."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from lanefold._hosts import built_for, job_settings
from lanefold._native import Error

__all__ = ["load"]


def load(
    connection: Any,
    plugins: Iterable[str | os.PathLike[str]] = (),
    parameters: Mapping[str, str] | None = None,
    files: Mapping[str, str] | None = None,
    nested_types: Iterable[str] = (),
) -> None:
    """Registers the built-ins and the plug-ins' functions in the connection's database.

    `nested_types`, such as "ROW<name STRING, age INT>", are those that functions such as `top_n` may give back.
    """
    extension = built_for("duckdb", "lanefold.duckdb_extension")
    settings = job_settings(plugins, parameters, files)
    nested = [nested_types] if isinstance(nested_types, str) else nested_types
    settings += [("nested_type", text) for text in nested]
    settings += connection.execute(
        "SELECT 'time_zone', value FROM duckdb_settings() WHERE name = 'TimeZone'"
    ).fetchall()
    # The extension reads the settings on a connection of its own, so they cannot wait in the caller's transaction.
    with connection.cursor() as cursor:
        if not cursor.execute("SELECT current_setting('allow_unsigned_extensions')").fetchall()[0][0]:
            raise Error("DuckDB loads lanefold only if connected with config={'allow_unsigned_extensions': True}")
        if cursor.execute("FROM duckdb_databases() WHERE database_name = 'lanefold_setup'").fetchall():
            if cursor.execute("FROM lanefold_setup.settings").fetchall() != settings:
                raise Error("DuckDB loads lanefold once for each database. Connect anew to change plug-ins or settings")
            return
        cursor.execute("ATTACH ':memory:' AS lanefold_setup (READ_WRITE)")
        try:
            cursor.execute("CREATE TABLE lanefold_setup.settings (name VARCHAR NOT NULL, value VARCHAR NOT NULL)")
            for setting in settings:
                cursor.execute("INSERT INTO lanefold_setup.settings VALUES (?, ?)", setting)
            cursor.execute("LOAD '{}'".format(str(extension).replace("'", "''")))
        except BaseException:
            cursor.execute("DETACH lanefold_setup")
            raise
        version = cursor.execute("SELECT version()").fetchall()[0][0]
    if version.startswith("v1."):
        warnings.warn(
            f"lanefold's aggregates need DuckDB 2.0 or later: in {version}, an extension's aggregate crashes DuckDB "
            "under OVER () and ORDER BY. Scalar and table functions are registered.",
            stacklevel=2,
        )
