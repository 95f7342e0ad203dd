"""The `lanefold` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from lanefold import _native
from lanefold.cli import compare, functions, plugins


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lanefold", description="Run functions row at a time and on SIMD lanes.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (compare, plugins, functions):
        module.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 1 if results differ or a check fails, and with 2 on bad input."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may lack a letter that the data holds.
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (_native.Error, OSError, UnicodeError, MemoryError) as error:
        print(f"lanefold: {error or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
