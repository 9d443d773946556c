"""The part that times LAMMPS and a small message with --profile, and without it."""

import os
import re
from pathlib import Path

from applications import APPLICATIONS, ENVIRONMENT, LOOP_TIME, NUMBER
from contenders import build
from measures import Command, Measure, outcome_of, printed_number
from table import OURS, Table

ROUNDS = 21
TIME_LIMIT = 60  # seconds
LAMMPS_TARGET = 1.02
LATENCY_TARGET = 3  # only a guard: each call reads the clock twice


def loop_time(command: Command) -> float | None:
    outcome = outcome_of(command, TIME_LIMIT)
    match = re.search(LOOP_TIME.replace("#", NUMBER), outcome.output, re.MULTILINE)
    return float(match[1]) if match and outcome.succeeded else None


def run(table: Table, prefix: Path) -> None:
    def row(name: str, job: Command, target: float, measure: Measure) -> None:
        mpiexec = [f"{prefix}/bin/mpiexec", "--bind-to", "core", "-n", "2"]
        table.row(name, {OURS: [*mpiexec, "--profile", *job], "off": [*mpiexec, *job]},
                  target=target, rounds=ROUNDS, measure=measure)

    os.environ.update(ENVIRONMENT)
    lammps = APPLICATIONS["lammps"]
    for size, timers in lammps.timed.items():
        lammps.prepare(Path("."), 2, size)
        name, job, measure = timers[0].row, lammps.words(size), Measure(loop_time, "s")
        row(name, ["--embedded-mpi", *job], LAMMPS_TARGET, measure)
        row(f"{name}-wrapped", job, LAMMPS_TARGET, measure)
    build([f"{prefix}/bin/mpicc"], "latency.c", "latency")
    row("latency", ["./latency"], LATENCY_TARGET, Measure(printed_number, "us"))
