"""lanefold's functions in PyFlink jobs. The table environment's `lanefold.*` options are the settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lanefold._hosts import built_for
from lanefold._native import Error

__all__ = ["aggregate", "jar", "register_functions"]


def jar() -> Path:
    return built_for("flink", "lanefold-flink.jar")


def _call_java(t_env: Any, method: str, *arguments: Any) -> Any:
    """Calls a method of lanefold.flink.Lanefold, as the table environment's own class loader has it."""
    from pyflink.common import Configuration  # noqa: PLC0415  (`jar` must work without PyFlink)
    from pyflink.java_gateway import get_gateway  # noqa: PLC0415
    from pyflink.util.java_utils import get_field_value  # noqa: PLC0415

    jars = Configuration.parse_list_value(t_env.get_config().get("pipeline.jars", ""))
    if jar().as_uri() not in jars:
        t_env.get_config().set("pipeline.jars", ";".join([*jars, jar().as_uri()]))
    t_env.execute_sql("ADD JAR '{}'".format(str(jar()).replace("'", "''")))
    jvm = get_gateway().jvm
    thread = jvm.Thread.currentThread()
    before = thread.getContextClassLoader()
    thread.setContextClassLoader(get_field_value(t_env._j_tenv, "resourceManager").getUserClassLoader())
    try:
        return getattr(jvm.lanefold.flink.Lanefold, method)(t_env._j_tenv, *arguments)
    finally:
        thread.setContextClassLoader(before)


def aggregate(table: Any, keys: Sequence[str] | str, calls: Sequence[str] | str) -> Any:
    """Groups a PyFlink table natively, and gives the keys and then the results as an updating table."""
    t_env = table._t_env
    if not hasattr(t_env, "to_changelog_stream"):
        raise Error("the table must belong to a StreamTableEnvironment")
    lists = ([texts] if isinstance(texts, str) else list(texts) for texts in (keys, calls))
    return type(table)(_call_java(t_env, "aggregate", table._j_table, *lists), t_env)


def register_functions(t_env: Any) -> None:
    """Makes every built-in, and every function of the plug-ins, callable from SQL as `lf_NAME`."""
    _call_java(t_env, "registerFunctions")
