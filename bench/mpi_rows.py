"""The parts that measure the MPI library."""

import time
from collections.abc import Sequence
from pathlib import Path

from contenders import build
from libraries import (OVER_LIBFABRIC, Contender, compiled, on_one_node, on_two_nodes,
                       under_own_launchers)
from measures import Measure, outcome_of, printed_number
from programs import IntelBenchmarks, Mpi4py, Program, Sample, in_portions
from summary import Targets, lacking_a_distance, print_results
from table import OURS, Table

ONE_NODE = Targets(mean=0.7, row=1.25)
TCP = Targets(mean=0.85, row=1.25)
CORE_2 = Targets(mean=0.6, row=1.05, tighter={"core/pingpong:8": 0.7})
CORE_8 = Targets(mean=0.6, row=1.05, tighter={"core/barrier:0": 0.6, "core/allreduce:8": 0.6})
CORE_TCP = Targets(mean=0.75, row=1.05, tighter={"core/msgrate:8": 0.2})
CORE_OFI = Targets(mean=0.85, row=1.05)

CORE_ROWS_FOR_8 = ["core/barrier", "core/allreduce:8", "core/alltoall:8192"]
ROWS_FOR_MORE_RANKS = [
    "coll/barrier", "coll/*:24", "coll/*:20008", "coll/bcast:500008", "coll/allreduce:500008",
    "ibarrier", "ibcast:5000", "iallreduce:8", "iallreduce:300008", "ialltoall:5000",
    "allreduce-init:40", "neighbor-alltoall:3000", "halo:2000", "halo:200000", "sendrecv:20011",
    "comm-dup:10", "comm-split:0", "put-fence-*:8", "accumulate-fence-created:40008",
    "window-allocated:1000", "write-all-strided:400000", "open-write-close:1000",
]

EXTRA_TURNS = 6

IMB_SUITES = "MPI1", "NBC", "RMA"

MANY_RANKS = 256
MANY_RANKS_TIME_LIMIT = 60  # seconds


def turns_at(program: Program, contenders: dict[str, Contender],
             rounds: int) -> dict[str, list[Sample]]:
    """A contender that has missed a distance at which most others ran gets further turns."""
    samples: dict[str, list[Sample]] = {who: [] for who in contenders}
    for turn in range(rounds + EXTRA_TURNS):
        for who in contenders if turn < rounds else lacking_a_distance(samples):
            samples[who] += program.samples(who, contenders[who])
    return samples


def compare(table: Table, label: str, programs: Sequence[Program],
            contenders: dict[str, Contender], targets: Targets, rounds: int = 3) -> None:
    if not table.wants(label):
        return
    samples: dict[str, list[Sample]] = {who: [] for who in contenders}
    for program in programs:
        for who, found in turns_at(program, contenders, table.rounds or rounds).items():
            samples[who] += found
    print_results(table, label, samples, targets)


def start_up(table: Table, prefix: Path) -> None:
    for ranks in 2, 8:
        if table.wants(f"start-{ranks}"):
            commands = {who: [*start, compiled(prefix, library, "barrier.c"), str(ranks)]
                        for who, (library, start)
                        in under_own_launchers(prefix, f"-n {ranks}").items()}
            table.row(f"start-{ranks}", commands, target=0.1, rounds=5)


def streams(table: Table, prefix: Path) -> None:
    """Two threads on two streams keep 0.8 of the rate of two processes."""
    build([f"{prefix}/bin/mpicc", "-pthread"], "stream-rate.c", "stream-rate")
    contenders = {who: [f"{prefix}/bin/mpiexec", "-n", ranks, "./stream-rate"]
                  for who, ranks in ((OURS, "1"), ("processes", "2"))}
    table.row("two-streams", contenders, target=1 / 0.8, rounds=9,
              measure=Measure(printed_number, "Mmsg/s"))


def core(table: Table, prefix: Path) -> None:
    start_up(table, prefix)
    streams(table, prefix)
    compare(table, "core-2", in_portions(prefix, "-d -t 0.02", table.rows or ["core"]),
            on_one_node(prefix, 2), CORE_2, rounds=7)
    compare(table, "core-8", in_portions(prefix, "-t 0.1", table.rows or CORE_ROWS_FOR_8),
            on_one_node(prefix, 8), CORE_8)


def wide(table: Table, prefix: Path) -> None:
    compare(table, "wide-2", in_portions(prefix, "-d -t 0.004", table.rows),
            on_one_node(prefix, 2), ONE_NODE)
    for ranks in 4, 8:
        programs = in_portions(prefix, "-t 0.01", table.rows or ROWS_FOR_MORE_RANKS)
        compare(table, f"wide-{ranks}", programs, on_one_node(prefix, ranks), ONE_NODE)


def tcp(table: Table, prefix: Path) -> None:
    with on_two_nodes(prefix) as contenders:
        compare(table, "core-tcp", in_portions(prefix, "-t 0.02", table.rows or ["core"]),
                contenders, CORE_TCP)
        compare(table, "wide-tcp", in_portions(prefix, "-t 0.004", table.rows), contenders, TCP)


def fabric(table: Table, prefix: Path) -> None:
    with on_two_nodes(prefix, OVER_LIBFABRIC) as contenders:
        compare(table, "core-ofi", in_portions(prefix, "-t 0.02", table.rows or ["core"]),
                contenders, CORE_OFI)
        compare(table, "wide-ofi", in_portions(prefix, "-t 0.004", table.rows), contenders, TCP)


def mpi4py(table: Table, prefix: Path) -> None:
    compare(table, "mpi4py-2", [Mpi4py(prefix, "-t 0.01", table.rows)], on_one_node(prefix, 2),
            ONE_NODE, rounds=5)
    with on_two_nodes(prefix) as contenders:
        compare(table, "mpi4py-tcp", [Mpi4py(prefix, "-t 0.01", table.rows)], contenders, TCP)


def imb(table: Table, prefix: Path) -> None:
    compare(table, "imb-2", [IntelBenchmarks(suite, "1000,20") for suite in IMB_SUITES],
            on_one_node(prefix, 2), ONE_NODE)
    with on_two_nodes(prefix) as contenders:
        compare(table, "imb-tcp", [IntelBenchmarks(suite, "100,5") for suite in IMB_SUITES],
                contenders, TCP)


def many_ranks(table: Table, prefix: Path) -> None:
    """One job gives both figures, and is long enough to need no second round."""
    contenders = {who: contender for who, contender in on_one_node(prefix, MANY_RANKS).items()
                  if who == OURS or who.startswith("ompi")}
    seconds, megabytes = {}, {}
    for who, (library, start) in contenders.items():
        command = [*start, compiled(prefix, library, "many-ranks.c")]
        began = time.perf_counter()
        outcome = outcome_of(command, MANY_RANKS_TIME_LIMIT)
        if outcome.succeeded:
            seconds[who] = time.perf_counter() - began
            megabytes[who] = float(outcome.output)
    table.show(f"alltoallv-{MANY_RANKS}", "s", list(contenders), seconds, target=0.5)
    table.show(f"memory-{MANY_RANKS}", "MB", list(contenders), megabytes, target=0.5)
