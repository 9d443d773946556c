"""The benchmark programs: how a library runs each one, and how its output is read."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from contenders import BENCH, PEERS
from libraries import Contender, compiled
from measures import Command, outcome_of
from table import OURS

ROW_TIME_LIMIT = 2  # seconds
ROWS_IN_A_TURN = 100

# After so many failures, the rest of the program or of the family is given up.
FAILURES_AT_START = 2
FAILURES_IN_A_FAMILY = 4


class Sample(NamedTuple):
    row: str  # FAMILY/NAME:SIZE
    distance: str  # "near", "far", or empty
    unit: str
    value: float | None  # None if the result was wrong


class Program(Protocol):
    def samples(self, who: str, contender: Contender) -> list[Sample]:
        """Runs it once. There are none for a library that it cannot use."""


def family_of(row: str) -> str:
    return row.partition("/")[0]


def parse_rows(output: str) -> list[Sample]:
    """Reads the format of bench/mpi/main.c, and passes over what a library prints."""
    lines = re.findall(r"(?m)^(\S+/[^\s@]+)@?(\w*) +(\d+) +([\d.]+|wrong) (\S+)$", output)
    return [Sample(f"{name}:{size}", distance, unit, None if value == "wrong" else float(value))
            for name, distance, size, value, unit in lines]


def listed_rows(command: Command, globs: list[str]) -> list[str]:
    listing = subprocess.run([*command, "-l", *globs], stdout=subprocess.PIPE, text=True)
    return listing.stdout.split()


@dataclass
class RowProgram:
    """Has the options of bench/mpi/main.c. When it dies in one row, it starts again after it."""

    prefix: Path
    options: str
    globs: list[str]
    working_rows: dict[str, list[str]] = field(default_factory=dict)

    def start_and_command(self, contender: Contender) -> tuple[Command | None, Command]:
        return contender.start, [compiled(self.prefix, contender.library, "mpi/*.c")]

    def samples(self, who: str, contender: Contender) -> list[Sample]:
        start, command = self.start_and_command(contender)
        if not start:
            return []
        if who not in self.working_rows:
            self.working_rows[who] = listed_rows(command, self.globs)
        job = [*start, *command, "-w", str(ROW_TIME_LIMIT), *self.options.split()]
        samples = run_rows(who, job, self.working_rows[who])
        self.working_rows[who] = list({sample.row: None for sample in samples if sample.value})
        return samples


def in_portions(prefix: Path, options: str, globs: list[str]) -> list[RowProgram]:
    """Short turns let all contenders meet the machine in the same state."""
    rows = listed_rows([compiled(prefix, OURS, "mpi/*.c")], globs)
    return [RowProgram(prefix, options, rows[first:first + ROWS_IN_A_TURN])
            for first in range(0, len(rows), ROWS_IN_A_TURN)]


def run_rows(who: str, job: Command, pending: list[str]) -> list[Sample]:
    samples: list[Sample] = []
    failed: list[str] = []
    while pending:
        samples += parse_rows(outcome_of([*job, *pending]).output)
        reported = {sample.row for sample in samples}
        pending = [row for row in pending if row not in reported]
        if not pending:
            break
        row = pending.pop(0)
        print(f"failed: {who} in {row}", file=sys.stderr)
        samples.append(Sample(row, "", "", None))
        failed.append(family_of(row))
        if len(failed) == len(samples) == FAILURES_AT_START:
            break
        if failed.count(family_of(row)) == FAILURES_IN_A_FAMILY:
            pending = [other for other in pending if family_of(other) != family_of(row)]
    return samples


class Mpi4py(RowProgram):
    def start_and_command(self, contender: Contender) -> tuple[Command | None, Command]:
        script = str(BENCH / "mpi4py_calls.py")
        if contender.library == "ompi5":
            return contender.start, [f"{PEERS}/ompi5/bin/python", script]
        return contender.start_for_mpich_abi(), [f"{PEERS}/mpich5/bin/python", script]


@dataclass
class IntelBenchmarks:
    """One of the IMB programs, as Intel ships it."""

    suite: str
    iterations: str  # the most for one size, and the most megabytes

    def samples(self, who: str, contender: Contender) -> list[Sample]:
        start = contender.start_for_mpich_abi()
        if not start:
            return []
        Path("lengths").write_text("8\n1000\n16384\n100000\n1048576\n")
        job = [*start, f"{PEERS}/impi/bin/IMB-{self.suite}", "-msglen", "lengths",
               "-iter", self.iterations, "-time", "0.1"]
        return list(parse_intel_tables(self.suite, outcome_of(job).output))


def parse_intel_tables(suite: str, output: str) -> Iterator[Sample]:
    """Takes the slowest rank's time, and for nonblocking calls the time with no computation."""
    for section in output.split("# Benchmarking ")[1:]:
        name = section.split()[0] + ("-aggregate" if "MODE: AGGREGATE" in section else "")
        columns: list[str] = []
        for words in map(str.split, section.splitlines()):
            if "#repetitions" in words:
                columns = words
            elif columns and len(words) == len(columns) and words[0].isdigit():
                cells = dict(zip(columns, words))
                time = cells.get("t_max[usec]") or cells.get("t_pure[usec]") or cells["t[usec]"]
                # The table has two decimals.
                yield Sample(f"{suite}/{name}:{cells.get('#bytes', 0)}", "", "us",
                             max(float(time), 0.01))
