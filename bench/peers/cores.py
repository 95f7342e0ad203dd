"""Holds the process to as many cores as a race has threads, so that no peer's helper threads get a core for free."""

import contextlib
import os
from pathlib import Path

_ALLOWED = sorted(os.sched_getaffinity(0))


def pin(count: int) -> None:
    if count > len(_ALLOWED):
        raise SystemExit(f"the race needs {count} cores, and has {len(_ALLOWED)}")
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):  # It ended after the listing.
            os.sched_setaffinity(int(thread.name), _ALLOWED[:count])


def start_with(count: int) -> None:
    """Must come before the peers load and count the cores."""
    pin(count)
    os.environ["POLARS_MAX_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = str(count)
