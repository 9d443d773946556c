"""The part that times a small message through each language and ABI of our library."""

from pathlib import Path

from contenders import build
from measures import Command, Measure, printed_number
from table import OURS, Table

TARGET = 1.05
ROUNDS = 151
FORTRAN: dict[str, Command] = {
    "mpif.h": [], "mpi": ["-DMODULE=mpi"], "mpi_f08": ["-DMODULE=mpi_f08"]}


def run(table: Table, prefix: Path) -> None:
    """Each row's peer is C on the standard ABI."""
    def job(name: str, compiler: Command, source: str) -> Command:
        build(compiler, source, name)
        return [f"{prefix}/bin/mpiexec", "--embedded-mpi", "--bind-to", "core", "-n", "2",
                f"./{name}"]

    in_c = job("standard-c", [f"{prefix}/bin/mpicc"], "latency.c")
    wrappers = {"standard": f"{prefix}/bin/{{}}", "mpich": "{}.mpich", "ompi": "{}.openmpi"}
    for abi, wrapper in wrappers.items():
        programs: dict[str, tuple[Command, str]] = {
            f"{abi}-{binding}": ([wrapper.format("mpifort"), *flags], "latency.F90")
            for binding, flags in FORTRAN.items()}
        if abi != "standard":
            programs[f"{abi}-c"] = [wrapper.format("mpicc")], "latency.c"
        for name, (compiler, source) in programs.items():
            table.row(name, {OURS: job(name, compiler, source), "standard-c": in_c}, target=TARGET,
                      rounds=ROUNDS, measure=Measure(printed_number, "us"))
