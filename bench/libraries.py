"""The MPI libraries that are compared, and how each starts a job on one node or on two."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cluster import ON_LOGIN, cluster
from contenders import PEER_LAUNCHERS, PEERS, build
from measures import Command
from table import OURS


class PeerLibrary(NamedTuple):
    compiler: Command
    launcher: str
    settings: list[str] = []


# Saves 0.4 s that a new UCX spends before main. Debian's older UCX hangs with it.
NEW_UCX = ["UCX_MEM_MMAP_HOOK_MODE=reloc"]

# Intel's library comes with no header, and MPICH's fits it.
INTEL_COMPILER = ["gcc", f"-I/usr/include/{os.uname().machine}-linux-gnu/mpich",
                  "-Wl,--no-as-needed", f"-L{PEERS}/impi/lib", "-lmpi",
                  f"-Wl,-rpath,{PEERS}/impi/lib"]

PEER_LIBRARIES = {
    "mpich4": PeerLibrary(["mpicc.mpich"], "hydra4"),
    "mpich5": PeerLibrary([f"{PEERS}/mpich5/bin/mpicc", f"-Wl,-rpath,{PEERS}/mpich5/lib"],
                          "hydra5", NEW_UCX),
    "intel": PeerLibrary(INTEL_COMPILER, "intel"),
    "ompi4": PeerLibrary(["mpicc.openmpi"], "ompi4"),
    "ompi5": PeerLibrary([f"{PEERS}/ompi5/bin/mpicc"], "ompi5", NEW_UCX),
}

# Each contender between nodes: its library, and the settings that make it use TCP.
OVER_TCP = {
    OURS: (OURS, ["MPIR_CVAR_NETMOD=tcp"]),
    "mpich5-ofi": ("mpich5", ["MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp"]),
    "mpich5-ucx": ("mpich5", ["MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=tcp,self"]),
    "intel": ("intel", ["I_MPI_FABRICS=ofi", "FI_PROVIDER=tcp"]),
    "ompi4": ("ompi4", ["OMPI_MCA_btl=self,tcp"]),
    "ompi5": ("ompi5", ["OMPI_MCA_btl=self,tcp"]),
}


# Likewise on libfabric's tcp provider. We load the same libfabric as MPICH 5.
OVER_LIBFABRIC = {
    OURS: (OURS, [*OVER_TCP["mpich5-ofi"][1], f"LD_PRELOAD={PEERS}/mpich5/lib/libfabric.so.1"]),
    **{who: OVER_TCP[who] for who in ["mpich5-ofi", "intel"]},
}


class Contender(NamedTuple):
    library: str
    start: Command  # all that comes before the program

    def start_for_mpich_abi(self) -> Command | None:
        """Makes a program for MPICH's ABI use this library, whatever path it has to another."""
        if self.library == OURS:
            at = [word.endswith("/bin/mpiexec") for word in self.start].index(True) + 1
            return [*self.start[:at], "--embedded-mpi", *self.start[at:]]
        peer = {"mpich5": "mpich5", "intel": "impi"}.get(self.library)
        preload = f"LD_PRELOAD={PEERS}/{peer}/lib/libmpi.so.12"
        return [*self.start, "env", preload] if peer else None


def compiled(prefix: Path, library: str, sources: str) -> str:
    """Builds the program with the library, unless that is done, and gives its path."""
    program = f"./{Path(sources).parts[0].removesuffix('.c')}.{library}"
    compiler = [f"{prefix}/bin/mpicc"] if library == OURS else PEER_LIBRARIES[library].compiler
    if not Path(program).exists():
        build(compiler, sources, program)
    return program


def under_own_launchers(prefix: Path, options: str) -> dict[str, Contender]:
    contenders = {OURS: Contender(OURS, [f"{prefix}/bin/mpiexec", *options.split()])}
    for name, library in PEER_LIBRARIES.items():
        launcher = PEER_LAUNCHERS[library.launcher]
        contenders[name] = Contender(name, ["env", *library.settings, *launcher, *options.split()])
    return contenders


def on_one_node(prefix: Path, ranks: int) -> dict[str, Contender]:
    """Where ranks outnumber CPUs, MPICH spins through whole time slices, and is left out."""
    crowded = ranks > len(os.sched_getaffinity(0))
    binding = "none" if crowded else "core"
    contenders = under_own_launchers(prefix, f"--bind-to {binding} -n {ranks}")
    return {who: contender for who, contender in contenders.items()
            if not (crowded and who.startswith("mpich"))}


@contextlib.contextmanager
def on_two_nodes(prefix: Path, libraries: dict[str, tuple[str, list[str]]] = OVER_TCP
                 ) -> Iterator[dict[str, Contender]]:
    """Each node has one rank and one CPU. Our mpiexec starts every library."""
    with cluster(prefix, 2) as hosts:
        mpiexec = [*ON_LOGIN, f"{prefix}/bin/mpiexec", "-n", "2", "-ppn", "1", "-hosts", hosts]
        bind = ["sh", "-c", 'exec taskset -c $PMI_RANK "$@"', "sh"]
        contenders = {}
        for who, (library, settings) in libraries.items():
            start = [*mpiexec, *bind, "env"] if who == OURS else [
                *mpiexec, "--ompi-env", *bind, "env", *PEER_LIBRARIES[library].settings]
            contenders[who] = Contender(library, [*start, *settings])
        yield contenders
