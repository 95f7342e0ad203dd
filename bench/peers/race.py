"""Races lanefold against its peers, on one thread and on two."""

import argparse
from pathlib import Path

import cores


def main() -> None:
    parser = argparse.ArgumentParser("./run bench --peers", description=__doc__, allow_abbrev=False)
    parser.add_argument("--seed", type=int, default=1, help="draws the shapes")
    parser.add_argument("--functions", action="store_true", help="races single functions instead")
    parser.add_argument("--only", action="append", metavar="TEXT", help="keeps the workloads whose names hold it")
    parser.add_argument("--ours", action="store_true", help="times only lanefold, against the peers' last times")
    parser.add_argument("--profile", type=int, choices=[1, 2], metavar="THREADS", help="runs perf on one workload")
    parser.add_argument("--json", type=Path, metavar="FILE", help="saves the measurements")
    options = parser.parse_args()

    cores.start_with(2)
    import commands  # noqa: PLC0415  (the peers count the cores as they load)
    from workloads import functions, workloads  # noqa: PLC0415

    chosen = [
        workload
        for workload in (functions if options.functions else workloads)(options.seed)
        if any(text in workload.title for text in options.only or [""])
        and not (options.ours and workload.section == "dbsp")
    ]
    if not chosen:
        parser.error("no workload's name contains that text")
    if options.profile:
        commands.profile(chosen[0], options.profile)
    else:
        commands.race(chosen, options.seed, options.ours, options.json)


if __name__ == "__main__":  # Polars' own process imports this file too.
    main()
