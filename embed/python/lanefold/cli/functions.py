"""`lanefold list`, `check` and `bench`."""

import argparse
import textwrap
from pathlib import Path

from lanefold import _native
from lanefold._text import aligned, millions_a_second, printable
from lanefold.cli.options import Commands, add_job_options, add_plugin_option, describe_overload, load_catalog, make_job
from lanefold.cli.plugins import current_plugin

BACKENDS = ["loop", "xsimd", "highway"]


def add_commands(commands: Commands) -> None:
    listing = commands.add_parser("list", help="print the catalog's signatures")
    listing.add_argument("function", nargs="*", help="only these")
    listing.add_argument("--brief", action="store_true", help="one line for each function, with no signatures")
    add_plugin_option(listing)
    listing.set_defaults(run=list_functions)

    check = commands.add_parser("check", help="test your functions on generated and edge values")
    check.add_argument("--seed", type=int, default=1)
    check.add_argument("--trials", type=int, default=60, help="for each property (default: 60)")
    check.set_defaults(run=check_functions)
    bench = commands.add_parser("bench", help="time your functions on each backend")
    bench.set_defaults(run=bench_functions)
    for parser in (check, bench):
        parser.add_argument("name", help="a folder, a manifest, a plug-in, or one function of the catalog")
        add_job_options(parser)


def list_functions(options: argparse.Namespace) -> int:
    catalog = load_catalog(options)
    for name in options.function or catalog.names():
        overloads = catalog.overloads(name)
        print(printable(f"{overloads[0].name} ({overloads[0].kind})  {overloads[0].summary}".rstrip()))
        for overload in [] if options.brief else overloads:
            print(describe_overload(overload))
    return 0


def _chosen(options: argparse.Namespace) -> tuple[_native.Catalog, list[_native.Overload]]:
    catalog = load_catalog(options)
    if Path(options.name).exists():
        names = catalog.load_plugin(str(current_plugin(options.name)))
    elif options.name.lower() in catalog.names():
        names = [options.name]
    else:
        raise _native.Error(f"there is no folder, file or function {options.name!r}")
    return catalog, [overload for name in names for overload in catalog.overloads(name)]


def check_functions(options: argparse.Namespace) -> int:
    if not (0 <= options.seed < 2**64 and 0 < options.trials < 2**31):
        raise _native.Error("--seed must not be negative, and --trials must be at least 1")
    job = make_job(options)
    _, overloads = _chosen(options)
    print(f"Checking on {', '.join(_native.supported_isas())}")
    passed = failed = 0
    for overload in overloads:
        print(
            printable(overload.name + overload.signature)
            + ("" if overload.deterministic else "  (not deterministic, so only run)"),
            flush=True,
        )
        for name, counterexample in _native.check(overload, job, options.seed, options.trials):
            print(f"  {'ok  ' if counterexample is None else 'FAIL'}  {name}")
            if counterexample is not None:
                print(textwrap.indent(counterexample, " " * 8))
            passed, failed = passed + (counterexample is None), failed + (counterexample is not None)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


def bench_functions(options: argparse.Namespace) -> int:
    job = make_job(options)
    catalog, overloads = _chosen(options)
    lines = [[f"Million rows a second, {job.isa}", "row", *BACKENDS, "vs row", "agree"]]
    faults = []
    for overload in overloads:
        title = overload.name + overload.signature.partition(" -> ")[0]
        try:
            table, query = _native.sample_workload(catalog, overload)
            _, (row, *others) = _native.compare(catalog, job, table, query, BACKENDS)
        except _native.Error as error:
            faults.append(f"{title} cannot be timed on generated values: {error}. Use lanefold compare with your own.")
            continue
        ran = [timing for timing in others if f" on {timing.backend}," in timing.plan]
        speeds = [
            millions_a_second(table.row_count, timing.seconds) if timing in (row, *ran) else "-"
            for timing in (row, *others)
        ]
        differences = [
            f"{title} on {timing.backend}: {timing.difference}"
            for timing in ran
            if timing.difference and overload.deterministic
        ]
        agree = "NO" if differences else "yes" if overload.deterministic else "-"
        lines.append([title, *speeds, f"{row.seconds / min(timing.seconds for timing in ran):.1f}x", agree])
        faults += differences
    print(aligned(lines), *faults, sep="\n")
    return 1 if faults else 0
