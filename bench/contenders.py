"""The launchers that are compared, and the programs that they start."""

import os
import subprocess
from pathlib import Path

from measures import Command
from table import OURS

BENCH = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("MPI_PEERS", "/opt/mpi-peers"))
OPEN_MPI_FLAGS = ["--allow-run-as-root", "--oversubscribe"]

PEER_LAUNCHERS = {
    "hydra4": ["mpiexec.hydra"],
    "hydra5": [f"{PEERS}/mpich5/bin/mpiexec"],
    "intel": [f"{PEERS}/impi/bin/mpiexec"],
    "ompi4": ["mpirun.openmpi", *OPEN_MPI_FLAGS],
    "ompi5": [f"{PEERS}/ompi5/bin/mpirun", *OPEN_MPI_FLAGS],
}
ALL = list(PEER_LAUNCHERS)
HYDRA = ["hydra4", "hydra5"]
HYDRA_AND_INTEL = [*HYDRA, "intel"]

# Peers run at their best: these settings remove waits that are not their launcher's doing.
ENVIRONMENT = {
    "I_MPI_ROOT": f"{PEERS}/impi",
    "I_MPI_FABRICS": "shm",
    "FI_PROVIDER_PATH": f"{PEERS}/impi/lib",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_mtl": "^ofi,psm,psm2",
    "MPICH_CC": "gcc",
    "OMPI_CC": "gcc",
}


def commands(prefix: Path, peers: list[str], arguments: str) -> dict[str, Command]:
    """The same arguments for our mpiexec and for each of the peers."""
    launchers = {OURS: [f"{prefix}/bin/mpiexec"], **{who: PEER_LAUNCHERS[who] for who in peers}}
    return {who: launcher + arguments.split() for who, launcher in launchers.items()}


def wrapped(wrapper: Command, plain: dict[str, Command]) -> dict[str, Command]:
    return {who: wrapper + command for who, command in plain.items()}


def build(compiler: Command, sources: str, output: str) -> None:
    subprocess.run([*compiler, "-O2", "-D_GNU_SOURCE", *sorted(BENCH.glob(sources)), "-o", output],
                   check=True)
