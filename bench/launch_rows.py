"""The rows for one node: whole jobs, output forwarding and memory."""

from pathlib import Path

from contenders import ALL, HYDRA, HYDRA_AND_INTEL, build, commands, wrapped
from libraries import PEER_LIBRARIES
from measures import LAUNCHER_MEMORY
from table import FLOOR, Table


def empty_jobs(table: Table, prefix: Path) -> None:
    for size, target in (1, 0.5), (4, 0.5), (64, 0.7), (512, 0.7):
        small = size <= 4
        contenders = commands(prefix, ALL if small else HYDRA, f"-n {size} /bin/true")
        contenders[FLOOR] = ["./wire-up", "--spawn", str(size), "/bin/true"]
        table.row(f"true-{size}", contenders, target=target, rounds=21 if small else 5)


def wire_up(table: Table, prefix: Path) -> None:
    table.row("wire-up-64", commands(prefix, HYDRA_AND_INTEL, "-n 64 ./wire-up"),
              target=0.65, rounds=9)
    table.row("wire-up-512", commands(prefix, HYDRA, "-n 512 ./wire-up"), target=0.5, rounds=3)


def mpi_jobs(table: Table, prefix: Path) -> None:
    for name, target in ("mpich4", 1.05), ("mpich5", 1.05), ("ompi4", 0.45), ("ompi5", 0.5):
        if table.wants(f"{name}-hello-2"):
            library = PEER_LIBRARIES[name]
            build(library.compiler, "barrier.c", name)
            contenders = commands(prefix, [library.launcher], f"-n 2 ./{name} 2")
            table.row(f"{name}-hello-2", wrapped(["env", *library.settings], contenders),
                      target=target, rounds=9)


def output(table: Table, prefix: Path) -> None:
    size = Path("lines").write_text(("x" * 99 + "\n") * 500_000)
    count_bytes = ["bash", "-c", f'(( $("$@" | wc -c) == {4 * size} ))', "bash"]
    contenders = wrapped(count_bytes, commands(prefix, HYDRA_AND_INTEL, "-n 4 cat lines"))
    table.row("output-4x50MB", contenders, target=0.7, rounds=5)


def memory(table: Table, prefix: Path) -> None:
    table.row("memory-64", commands(prefix, HYDRA, "-n 64 sleep 1"),
              target=1.0, rounds=1, measure=LAUNCHER_MEMORY)


def run(table: Table, prefix: Path) -> None:
    build(["gcc"], "wire-up.c", "wire-up")
    for rows in empty_jobs, wire_up, mpi_jobs, output, memory:
        rows(table, prefix)
