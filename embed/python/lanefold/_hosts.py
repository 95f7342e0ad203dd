"""What the DuckDB and Flink adapters share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from lanefold._native import Error
from lanefold.cli.options import project_file


def built_for(feature: str, name: str) -> Path:
    path = Path(__file__).parent / "hosts" / name
    if not path.is_file():
        raise Error(
            f"lanefold was built without {name}. Install it with: pip install . -Csetup-args=-D{feature}=enabled"
        )
    return path


def job_settings(
    plugins: Iterable[str | os.PathLike[str]], parameters: Mapping[str, str] | None, files: Mapping[str, str] | None
) -> list[tuple[str, str]]:
    """A plug-in is its file, or the folder that `lanefold build` built."""
    if isinstance(plugins, str | os.PathLike):
        plugins = [plugins]
    return [
        *(("plugin", str(project_file(os.fspath(plugin), ".so").absolute())) for plugin in plugins),
        *((f"parameter.{name}", str(value)) for name, value in (parameters or {}).items()),
        *((f"file.{name}", os.fspath(path)) for name, path in (files or {}).items()),
    ]
