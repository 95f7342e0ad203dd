"""Feldera's dbsp, through the program in dbsp/, which is built when it is first needed."""

import json
import shutil
import subprocess
import tomllib
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from loading import BUILD
from queries import Changelog, Query, Way

CRATE = Path(__file__).parent / "dbsp"
#: lanefold takes its changes after the least of these. A longer step has fewer changes to give.
STEP_ROWS = [2**13, 2**17, 2**20]


def version() -> str:
    packages = tomllib.loads((CRATE / "Cargo.lock").read_text())["package"]
    return str(next(package["version"] for package in packages if package["name"] == "dbsp"))


@cache
def _program() -> Path:
    if not shutil.which("cargo"):
        raise SystemExit("the race against dbsp needs a current Rust, with cargo on the PATH")
    build = ["cargo", "build", "--release", "--locked", "--quiet", "--target-dir", str(BUILD / "dbsp")]
    subprocess.run(build, cwd=CRATE, check=True)
    return BUILD / "dbsp/release/dbsp-peer"


def _ask(process: subprocess.Popen[str], request: str) -> str:
    assert process.stdin and process.stdout
    print(request, file=process.stdin, flush=True)
    return str(process.stdout.readline())


def _answer(process: subprocess.Popen[str], _seconds: str) -> pl.DataFrame:
    return pl.DataFrame(json.loads(_ask(process, "answer")), orient="row")


def ways(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    assert isinstance(query, Changelog)
    program, file = _program(), BUILD / "dbsp/changelog.bin"
    signs = np.where(data["op"].to_numpy() == 0, 1, -1)
    np.column_stack([*(data[name].to_numpy() for name in "kvw"), signs]).astype("<i8").tofile(file)
    for step in STEP_ROWS:  # Each process stays, and so stays warm, until its input is closed.
        command = [str(program), query.function, str(threads), str(step), str(file)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        yield Way(partial(_ask, process, "time"), partial(_answer, process), float, f", steps of {step:,}")
        _ask(process, "ready")  # Its reading of the file must not overlap another's timing.
