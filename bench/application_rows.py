"""The part that times real applications on two ranks, with our library and with their own."""

import os
import statistics
import tempfile
from pathlib import Path

from applications import APPLICATIONS, ENVIRONMENT, OWN_LAUNCHERS, Application, Timer
from measures import Command, outcome_of
from table import OURS, Table

RANKS = 2
ROUNDS = 9
TIME_LIMIT = 60  # seconds


def run_once(application: Application, size: str, launcher: Command,
             timers: list[Timer]) -> dict[Timer, float]:
    """Nothing if the run fails."""
    with tempfile.TemporaryDirectory(dir=".") as name:
        directory = Path(name)
        application.prepare(directory, RANKS, size)
        command = ["env", "-C", name, *launcher, "--bind-to", "core", "-n", str(RANKS),
                   *application.words(size)]
        outcome = outcome_of(command, TIME_LIMIT)
        if not outcome.succeeded:
            return {}
        return {timer: application.numbers(timer.pattern, directory, outcome.output)[-1]
                for timer in timers}


def compare(table: Table, prefix: Path, application: Application, size: str,
            timers: list[Timer]) -> None:
    launchers = {OURS: [f"{prefix}/bin/mpiexec", "--embedded-mpi"],
                 "own": OWN_LAUNCHERS[application.launcher]}
    runs: dict[str, list[dict[Timer, float]]] = {who: [] for who in launchers}
    for _ in range(table.rounds or ROUNDS):
        for who, launcher in launchers.items():
            runs[who].append(run_once(application, size, launcher, timers))
    for timer in timers:
        results = {who: statistics.median(run[timer] for run in runs[who])
                   for who in launchers if all(runs[who])}
        table.show(timer.row, timer.unit, list(launchers), results, timer.target)


def run(table: Table, prefix: Path) -> None:
    os.environ.update(ENVIRONMENT)
    for application in APPLICATIONS.values():
        for size, timers in application.timed.items():
            wanted = [timer for timer in timers if table.wants(timer.row)]
            if wanted:
                compare(table, prefix, application, size, wanted)
