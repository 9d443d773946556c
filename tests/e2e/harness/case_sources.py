"""What the sources of tests/mpi define, to compare with what a run of them reports."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "mpi"
DEFINITION = re.compile(r"(BARE_|THREADED_)?CASE\((\w+)(?:, (\d+))?\)$")
EVERY_ABI = frozenset({"standard", "mpich", "ompi"})


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    is_bare: bool
    needs_threads: bool
    min_ranks: int
    abis: frozenset[str]

    def is_chosen_by(self, names):
        return not self.is_bare and {self.name, self.path.stem, self.path.parent.name} & set(names)

    def can_run(self, size, abi, threads):
        return (size >= self.min_ranks and abi in self.abis
                and (threads or not self.needs_threads))


def abis_that_meet(condition):
    named = frozenset(name.lower() for name in re.findall(r"VOLLEY_(\w+?)_ABI", condition))
    return EVERY_ABI - named if condition.startswith("#ifndef") or not named else named


def cases_in(path):
    abis = EVERY_ABI
    for line in path.read_text().splitlines():
        if line.startswith(("#if", "#endif")):
            abis = abis_that_meet(line)
        elif line.startswith("#else"):
            abis = EVERY_ABI - abis
        elif found := DEFINITION.match(line):
            kind, name, min_ranks = found.groups()
            yield Case(name, path, kind == "BARE_", kind == "THREADED_", int(min_ranks or 1), abis)


@functools.cache
def all_cases():
    return [case for path in sorted(SOURCES.rglob("*.c")) for case in cases_in(path)]


def summary(size, *names, abi="standard", threads=False):
    """What a job of SIZE ranks prints once it has passed every case that it should run."""
    count = sum(1 for case in all_cases()
                if case.is_chosen_by(names) and case.can_run(size, abi, threads))
    return f"{count} cases passed on {size} ranks\n"
