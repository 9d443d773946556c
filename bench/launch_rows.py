"""The rows for one node: whole jobs, output forwarding and memory."""

from pathlib import Path

from contenders import ALL, COMPILERS, HYDRA, HYDRA_AND_INTEL, build, commands, lean, wrapped
from measures import LAUNCHER_MEMORY
from table import FLOOR, Table


def empty_jobs(table: Table, prefix: Path) -> None:
    for size, target in (1, 0.6), (4, 0.6), (64, 0.8), (512, 0.7):
        small = size <= 4
        contenders = commands(prefix, ALL if small else HYDRA, f"-n {size} /bin/true")
        contenders[FLOOR] = ["./wire-up", "--spawn", str(size), "/bin/true"]
        table.row(f"true-{size}", contenders, target=target, rounds=21 if small else 5)


def wire_up(table: Table, prefix: Path) -> None:
    table.row("wire-up-64", commands(prefix, HYDRA_AND_INTEL, "-n 64 ./wire-up"),
              target=0.75, rounds=9)
    table.row("wire-up-512", commands(prefix, HYDRA, "-n 512 ./wire-up"), target=0.65, rounds=3)


def mpi_jobs(table: Table, prefix: Path) -> None:
    for library, peer, target in (("mpich4", "hydra4", 1.05), ("mpich5", "hydra5", 1.05),
                                  ("ompi4", "ompi4", 0.7), ("ompi5", "ompi5", 0.7)):
        name = f"{library}-hello-2"
        if table.wants(name):
            build(COMPILERS[peer], "barrier.c", library)
            contenders = wrapped(lean(peer), commands(prefix, [peer], f"-n 2 ./{library} 2"))
            table.row(name, contenders, target=target, rounds=9)


def output(table: Table, prefix: Path) -> None:
    size = Path("lines").write_text(("x" * 99 + "\n") * 500_000)
    count_bytes = ["bash", "-c", f'(( $("$@" | wc -c) == {4 * size} ))', "bash"]
    contenders = wrapped(count_bytes, commands(prefix, HYDRA_AND_INTEL, "-n 4 cat lines"))
    table.row("output-4x50MB", contenders, target=0.8, rounds=5)


def memory(table: Table, prefix: Path) -> None:
    table.row("memory-64", commands(prefix, HYDRA, "-n 64 sleep 1"),
              target=1.0, rounds=1, measure=LAUNCHER_MEMORY)


def run(table: Table, prefix: Path) -> None:
    for rows in empty_jobs, wire_up, mpi_jobs, output, memory:
        rows(table, prefix)
