"""What a program is told when it asks for a part of PyFlink that lanefold lacks."""

from collections.abc import Callable
from typing import Any, NoReturn

_OTHER_ENGINES = (
    "Use DuckDB or Flink for that: DuckDB's results come in through from_arrow and go back through to_arrow, and "
    "lanefold.duckdb and lanefold.flink run lanefold's functions in each."
)
OWN_FUNCTION = "Write it as a udf, or call one of the functions that `lanefold list` prints."

#: What comes nearest, by PyFlink's name.
_INSTEAD = {
    name: advice
    for names, advice in {
        "similar regexp_count regexp_instr": "regexp",
        "regexp_substr regexp_extract_all": "regexp_extract",
        "left right overlay": "substring",
        "locate": "position",
        "truncate": "round, floor or cast",
        "collect json_array_agg": "array_agg",
        "element": "at(1)",
        "split": "split_index, or flat_map with call('split', ...)",
        "concat_ws": "concat",
        "to_time to_timestamp_ltz from_unixtime": "to_timestamp or cast",
        "unix_timestamp": "call('extract', 'epoch', ...)",
        "convert_tz": "a cast to or from TIMESTAMP_LTZ, with table.local-time-zone",
        "json_exists json_query is_json": "json_value",
        "current_date current_time current_timestamp local_time local_timestamp": "lit(datetime.now())",
        "proctime": "a time column, named as the rowtime of from_arrow",
        "lead": "lag, in the opposite order",
        "range_ with_columns without_columns": "col, with_all_columns or drop_columns",
        "to_changelog to_changelog_stream to_retract_stream": "to_arrow_changelog",
        "from_changelog from_changelog_stream": "from_arrow with its row_kind",
        "print_explain": "explain",
        "StreamTableEnvironment": "TableEnvironment",
        "MULTISET": "an ARRAY of ROWs",
        "TIME INTERVAL": "a BIGINT or a TIMESTAMP",
    }.items()
    for name in names.split()
}


class MissingAttributeError(NotImplementedError, AttributeError):
    """It is both, so that `hasattr` still answers."""


class MissingImportError(NotImplementedError, ImportError):
    """An import would swallow the message of an AttributeError."""


def lacking(owner: str, name: str, otherwise: str = _OTHER_ENGINES) -> str:
    advice = f"Use {_INSTEAD[name]}." if name in _INSTEAD else otherwise
    return f"lanefold has no {owner}.{name}. {advice}"


def refuse_attribute(owner: str, name: str, otherwise: str = _OTHER_ENGINES) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(f"{owner!r} has no attribute {name!r}")
    raise MissingAttributeError(lacking(owner, name, otherwise))


class ExplainsWhatItLacks:
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        refuse_attribute(self.__name__ if isinstance(self, type) else type(self).__name__, name)


def refusing_imports(module: str, known: str, otherwise: str = _OTHER_ENGINES) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`, for the names that PyFlink's module has."""

    def refuse(name: str) -> NoReturn:
        if name not in known.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        raise MissingImportError(lacking(module, name, otherwise))

    return refuse


def unsupported(what: str) -> Callable[..., NoReturn]:
    """A stand-in for a part of PyFlink that belongs to a whole engine."""

    def refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"lanefold has no {what}. {_OTHER_ENGINES}")

    return refuse
