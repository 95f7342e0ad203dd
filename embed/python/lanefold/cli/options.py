"""The options that every command which runs functions takes."""

import argparse
from pathlib import Path

from lanefold import _native
from lanefold._text import printable

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]


def name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plugin", action="append", default=[], help="a plug-in to load: its file or its folder")


def add_job_options(parser: argparse.ArgumentParser) -> None:
    add_plugin_option(parser)
    parser.add_argument("--isa", help="portable, sse42, avx2, avx512 or neon (default: the widest that this CPU has)")
    parser.add_argument("--time-zone", default="UTC", help="in which times with a zone are read (default: UTC)")
    for flag, metavar, text in (
        ("--parameter", "NAME=VALUE", "a job parameter"),
        ("--file", "NAME=PATH", "a file that a function asks for by name"),
    ):
        parser.add_argument(flag, action="append", default=[], type=name_and_value, metavar=metavar, help=text)


def make_job(options: argparse.Namespace) -> _native.Job:
    return _native.Job(
        isa=options.isa, parameters=dict(options.parameter), files=dict(options.file), time_zone=options.time_zone
    )


def project_file(name: str, suffix: str) -> Path:
    """For a folder made by `lanefold new`, its file with this suffix. Any other name is a file's own."""
    path = Path(name)
    return path / (path.resolve().name + suffix) if path.is_dir() else path


def describe_overload(overload: _native.Overload) -> str:
    place = "on lanes" if overload.off_lanes is None else f"off lanes: {overload.off_lanes}"
    return printable(f"  {overload.name}{overload.signature}  [{place}]")


def load_catalog(options: argparse.Namespace) -> _native.Catalog:
    catalog = _native.Catalog()
    for plugin in options.plugin:
        catalog.load_plugin(str(project_file(plugin, ".so")))
    return catalog
