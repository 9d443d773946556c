#!/usr/bin/python3
"""Runs jobs on forked nodes, and prints the tables of docs/scale.md. See counter.c."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Counts = dict[str, Any]

FANOUT = 32
RANKS_PER_NODE = 4
TIME_LIMIT = 600  # seconds
STEPS = {
    "Launch": {"setup", "output credit", "job", "milestone", "pids", "progress wanted"},
    "Two fences": {"fence arrival", "fence release"},
    "Exit": {"rank ended", "rank left", "end", "done"},
}


def run_job(programs: Path, nodes: int) -> tuple[Counts, list[Counts]]:
    """The counts of mpiexec, and of each proxy."""
    with tempfile.TemporaryDirectory() as directory:
        command = [programs / "mpiexec", "-launcher", "fork", "-hosts", f"n[000001-{nodes:06}]",
                   "-ppn", RANKS_PER_NODE, "--fanout", FANOUT, "--timeout", TIME_LIMIT,
                   programs / "wire-up"]
        # The environment travels with the job, so the caller's would change the figures.
        subprocess.run(list(map(str, command)), check=True, stdin=subprocess.DEVNULL,
                       env={"PATH": os.defpath, "COUNTS_DIRECTORY": directory})
        (mpiexec,), proxies = (
            [json.loads(path.read_text()) for path in Path(directory).glob(f"{role}.*")]
            for role in ("mpiexec", "proxy"))
    if len(proxies) != nodes:
        raise SystemExit(f"only {len(proxies)} of {nodes} proxies have left their counts")
    return mpiexec, proxies


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def highest(processes: list[Counts], types: set[str]) -> list[str]:
    """Messages and bytes received, and then sent. Each is the highest at any of the processes."""
    cells = []
    for direction in "received", "sent":
        messages, total = (
            max(sum(process[direction][name][unit] for name in types) for process in processes)
            for unit in ("messages", "bytes"))
        cells.append(f"{messages:,} ({size(total)})")
    return cells


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="bench/scale/bin in the build tree")
    parser.add_argument("--nodes", type=int, nargs="+", default=[100, 300, 1000])
    arguments = parser.parse_args()
    jobs = {nodes: run_job(arguments.programs.resolve(), nodes) for nodes in arguments.nodes}

    print_row("Step", "Nodes", "mpiexec gets", "mpiexec sends", "A proxy gets", "A proxy sends")
    print("|---|--:|--:|--:|--:|--:|")
    every_type = next(iter(jobs.values()))[0]["sent"]
    others = set(every_type).difference(*STEPS.values())
    for step, types in {**STEPS, "All others": others}.items():
        for nodes, (mpiexec, proxies) in jobs.items():
            print_row(step, f"{nodes:,}", *highest([mpiexec], types), *highest(proxies, types))

    print()
    print_row("Nodes", "mpiexec's peak memory", "A proxy's")
    print("|--:|--:|--:|")
    for nodes, (mpiexec, proxies) in jobs.items():
        peaks = mpiexec["peak_kib"], max(proxy["peak_kib"] for proxy in proxies)
        print_row(f"{nodes:,}", *(size(kib * 1024) for kib in peaks))


if __name__ == "__main__":
    main()
