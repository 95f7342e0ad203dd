"""What race.py can be asked to do."""

import json
import os
import signal
import subprocess
import time
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import cores
import dbsp_peer
from contest import Contest
from entrants import lanefold_in
from loading import BUILD
from workloads import Workload

PACKAGES = ["duckdb", "chdb-core", "polars", "pyarrow", "numba", "bottleneck"]
HEADLINE = ("drawn", "public")
PROFILE_SECONDS = 5

Outcome = dict[str, Any]


def _line(outcome: Outcome) -> str:
    if outcome["section"] == "changelog":
        [heat] = outcome["heats"]
        multiple = f"{1 / heat['lead']:6.1f} times the plain loop's {heat['theirs']:.1f}"
        return f"{heat['ours']:7.1f} {multiple}, at most {1 / outcome['target']:<4g}"
    heats = (
        f"{heat['lead']:5.2f}x{'!' if heat['lead'] < 1 else ' '}"
        f"{heat['ours']:6.1f} {heat['theirs']:6.1f} {heat['rival']:<10}"
        for heat in outcome["heats"]
    )
    return f"{' | '.join(heats)} | {outcome['speedup']:4.2f}x {outcome['serial_share']:4.0%}"


def _print_means(outcomes: list[Outcome]) -> None:
    groups = [(section,) for section in dict.fromkeys(outcome["section"] for outcome in outcomes)]
    for sections in [*groups, HEADLINE]:
        heats = zip(*(outcome["heats"] for outcome in outcomes if outcome["section"] in sections), strict=True)
        leads = [[heat["lead"] for heat in column] for column in heats]
        if len(leads) == 2:
            one, two = (f"{geometric_mean(own):.2f}x with {sum(lead < 1 for lead in own)} losses" for own in leads)
            print(f"{' and '.join(sections)}, {len(leads[0])} workloads: {one} on one thread, {two} on two")


def _cpu() -> str:
    described = json.loads(subprocess.check_output(["lscpu", "--json"], env=os.environ | {"LC_ALL": "C"}))
    return str(next(entry["data"] for entry in described["lscpu"] if entry["field"] == "Model name:"))


def race(chosen: list[Workload], seed: int, reuse_rivals: bool, output: Path | None) -> None:
    print("lead (! is a loss), ns a row of lanefold and its fastest rival: one thread | two | speedup, serial share")
    outcomes = []
    for workload in chosen:
        outcomes.append(Contest(workload, reuse_rivals).run())
        print(f"{_line(outcomes[-1])}  {workload.title}", flush=True)
    _print_means(outcomes)
    if output:
        versions = {name: version(name) for name in PACKAGES} | {"dbsp": dbsp_peer.version()}
        output.write_text(json.dumps({"seed": seed, "cpu": _cpu(), "versions": versions, "workloads": outcomes}) + "\n")


def profile(workload: Workload, threads: int) -> None:
    """Runs lanefold over and over under perf, which sees neither the making of the data nor any peer."""
    way, *_ = lanefold_in(workload.section)(workload.data(), workload.query, threads)
    cores.pin(threads)
    way.run()  # The race does not time a first run either.
    print(workload.title, flush=True)
    with subprocess.Popen(["perf", "record", "--output", BUILD / "perf.data", "--pid", str(os.getpid())]) as perf:
        try:
            end = time.monotonic() + PROFILE_SECONDS
            while time.monotonic() < end:
                way.run()
        finally:
            perf.send_signal(signal.SIGINT)
