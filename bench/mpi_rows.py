"""The rows for the embedded runtime: each library runs under its own launcher."""

import statistics
from collections import defaultdict
from pathlib import Path

from contenders import ALL, COMPILERS, build, commands, lean
from measures import Command, Measure, output_of
from table import OURS, Table

ROUNDS = 3
ROW_TARGET = 1.15
MEAN_TARGET = 0.8
TIGHTER_TARGETS = {"2:pingpong:8": 0.85, "8:barrier:0": 0.8, "8:allreduce:8": 0.8}


def each_library(prefix: Path, options: str, program: str, arguments: str) -> dict[str, Command]:
    return {who: [*lean(who), *launcher, f"./{program}.{who}", *arguments.split()]
            for who, launcher in commands(prefix, ALL, options).items()}


def collect(contenders: dict[str, Command], rounds: int) -> dict[tuple[str, str], dict[str, float]]:
    """For each row and unit, the median of each library that gave it in every round."""
    samples: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for who, command in contenders.items():
            output = output_of(command) or (output_of(command) if who != OURS else None)
            for line in (output or "").splitlines():
                name, size, value, unit = line.removeprefix("core/").split()
                samples[f"{name}:{size}", unit][who].append(float(value))
    return {row: {who: statistics.median(values)
                  for who, values in found.items() if len(values) == rounds}
            for row, found in samples.items()}


def operations(table: Table, prefix: Path, ranks: int, binding: str, rows: str) -> None:
    if not table.wants(f"bench-{ranks}"):
        return
    contenders = each_library(prefix, f"--bind-to {binding} -n {ranks}", "bench", rows)
    ratios = []
    for (row, unit), results in collect(contenders, table.rounds or ROUNDS).items():
        name = f"{ranks}:{row}"
        target = TIGHTER_TARGETS.get(name, ROW_TARGET)
        ratios.append(table.show(name, unit, list(contenders), results, target))
    mean = statistics.geometric_mean(ratios)
    print(f"{ranks} ranks, geometric mean:{table.verdict(mean, MEAN_TARGET)}")


def printed_rate(command: Command) -> float | None:
    output = output_of(command)
    return float(output) if output else None


def streams(table: Table, prefix: Path) -> None:
    """Two threads on two streams keep 0.8 of the rate of two processes."""
    build([f"{prefix}/bin/mpicc", "-pthread"], "stream-rate.c", "stream-rate")
    contenders = {who: [f"{prefix}/bin/mpiexec", "-n", ranks, "./stream-rate"]
                  for who, ranks in ((OURS, "1"), ("processes", "2"))}
    table.row("two-streams", contenders, target=1 / 0.8, rounds=9,
              measure=Measure(printed_rate, "Mmsg/s"))


def run(table: Table, prefix: Path) -> None:
    for who, compiler in {OURS: [f"{prefix}/bin/mpicc"], **COMPILERS}.items():
        build(compiler, "barrier.c", f"barrier.{who}")
        build(compiler, "mpi/*.c", f"bench.{who}")
    for ranks in 2, 8:
        table.row(f"start-{ranks}", each_library(prefix, f"-n {ranks}", "barrier", str(ranks)),
                  target=0.2, rounds=5)
    operations(table, prefix, 2, "core", "-t 0.05 core")
    operations(table, prefix, 8, "none", "core/barrier core/allreduce:8 core/alltoall:8192")
    streams(table, prefix)
