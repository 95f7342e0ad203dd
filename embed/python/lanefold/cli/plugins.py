"""`lanefold new` and `lanefold build`."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from lanefold import _native
from lanefold.cli.options import Commands, describe_overload, project_file

PACKAGE = Path(__file__).parent.parent
BUILD_PLUGIN = PACKAGE / "sdk/libexec/lanefold/lanefold-build-plugin"
PACKAGES_BY_HEADER = {"xsimd/": "libxsimd-dev", "hwy/": "libhwy-dev"}


def add_commands(commands: Commands) -> None:
    new = commands.add_parser("new", help="start a folder of your own functions")
    new.add_argument("name", type=Path)
    new.set_defaults(run=scaffold)

    build = commands.add_parser("build", help="compile your functions into a plug-in, for every ISA")
    build.add_argument("name", help="the folder, or a manifest")
    build.add_argument("--output", type=Path, help="the plug-in's file (default: beside the manifest)")
    build.add_argument("--verbose", action="store_true", help="show all that the compiler says")
    build.set_defaults(run=build_and_describe)


def build_and_describe(options: argparse.Namespace) -> int:
    plugin, catalog = build_plugin(options.name, options.output, options.verbose), _native.Catalog()
    print(f"Built {plugin}")
    for name in catalog.load_plugin(str(plugin)):
        print(*map(describe_overload, catalog.overloads(name)), sep="\n")
    return 0


def scaffold(options: argparse.Namespace) -> int:
    folder: Path = options.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", folder.name):
        raise _native.Error(f"{folder.name!r} is not a name: use letters, digits, _ and -, starting with a letter")
    if folder.exists():
        raise _native.Error(f"{str(folder)!r} already exists")
    folder.mkdir(parents=True)
    for template in (PACKAGE / "templates").glob("functions.*"):
        text = Template(template.read_text()).substitute(name=folder.name, module=folder.name.replace("-", "_"))
        (folder / (folder.name + template.suffix)).write_text(text)
    print(f"Wrote {folder.name}.hpp and {folder.name}.toml in {folder}.")
    print(f"Next: lanefold build {shlex.quote(str(folder))}, then check and bench.")
    return 0


def _first_error(messages: str) -> str:
    """One line with the file and the cause."""
    lines = messages.splitlines() or ["the compiler failed"]
    line = next(
        (line for line in lines if re.search(r"\berror\b|undefined reference|multiple definition", line)), lines[0]
    )
    if assertion := re.search(r'static.assert\w* failed(?: due to requirement \'.*?\')?:? "?(.*?)"?$', line):
        line = assertion[1]
    if not re.match(r"\S*\.toml:\d+", line) and not re.match(rf"(?!{re.escape(str(PACKAGE))}|/usr/).+?:\d+:", line):
        # The fault shows inside a library, so point to the user's line that led there.
        own = [
            m[1]
            for text in lines
            if (m := re.match(rf"(?!{re.escape(str(PACKAGE))}|/usr/)(.+?\.h\w*:\d+):\d+: +required from", text))
        ]
        line = f"{own[0]}: {line}" if own else line
    for header, package in PACKAGES_BY_HEADER.items():
        if header in line and ("No such file" in line or "not found" in line):
            return f"the {header[:-1]} headers are missing: install {package}"
    if re.search(r"(no matching function for call to|cannot convert|invalid .*cast).*\bPack<", line):
        remedy = "a pack is not a plain number: call lf's function of that name, lf::to<T> or lf::each_lane"
        return re.sub(r"error: (?=.*Pack<)", f"error: {remedy}: ", line, count=1)
    return line


def _as_operand(path: Path) -> str:
    """So that no program takes it for an option."""
    return str(path) if path.is_absolute() else f"./{path}"


def build_plugin(name: str, output: Path | None = None, verbose: bool = False) -> Path:
    manifest = project_file(name, ".toml")
    if not manifest.is_file():
        raise _native.Error(f"there is no manifest {str(manifest)!r}")
    output = output or manifest.with_suffix(".so")
    if output.suffix != ".so":
        raise _native.Error(f"a plug-in's name must end with .so, unlike {str(output)!r}")
    if shutil.which((shlex.split(os.environ.get("CXX", "")) or ["c++"])[0]) is None:
        raise _native.Error("there is no C++ compiler: install g++, or set CXX")
    command = [
        "sh",
        str(BUILD_PLUGIN),
        _as_operand(manifest),
        str(output.absolute()),
        *shlex.split(os.environ.get("CXXFLAGS", "")),
    ]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", check=False, env={**os.environ, "LC_ALL": "C"}
    )
    if verbose:
        print(done.stderr, end="", file=sys.stderr)
    if done.returncode != 0:
        raise _native.Error(_first_error(done.stderr).removeprefix("./").removeprefix(f"{Path.cwd()}/"))
    return output


def current_plugin(name: str) -> Path:
    """The plug-in, built first if it is missing or older than its sources, so that old code is never checked."""
    if name.endswith(".so"):
        return Path(name)
    manifest = project_file(name, ".toml")
    plugin = manifest.with_suffix(".so")
    depends = Path(f"{plugin}.d")
    if plugin.is_file() and depends.is_file():
        sources = [manifest, *map(Path, shlex.split(depends.read_text().replace("\\\n", " "))[1:])]
        # The list may be of another folder, from which this one was copied.
        sources += [path for path in manifest.parent.iterdir() if path.suffix in (".h", ".hpp")]
        if all(source.is_file() and source.stat().st_mtime_ns < plugin.stat().st_mtime_ns for source in sources):
            return plugin
    print(f"Building {plugin}", flush=True)
    return build_plugin(name)
