"""The MPI and PMI libraries whose programs must run unmodified."""

import os
import shutil
import subprocess
from pathlib import Path

from .launcher import SUITE
from .needs import require

PROGRAMS = SUITE / "programs"


def peer(name):
    """The prefix of a library from conda-forge."""
    directory = Path(os.environ.get("MPI_PEERS", "/opt/mpi-peers"), name)
    require((directory / "bin").is_dir(), f"needs {directory}; run scripts/install-peers")
    return directory


def compile_program(directory, library, name):
    libraries = []
    if library == "libpmi2":
        require(Path("/usr/include/slurm/pmi2.h").exists(), "needs the package libpmi2-0-dev")
        compiler = "gcc"
        libraries = ["-lpmi2"]
    elif library == "mpich4":
        compiler = "mpicc.mpich"
        require(shutil.which(compiler), "needs the packages mpich and libmpich-dev")
    else:
        compiler = peer(library) / "bin/mpicc"
        libraries = [f"-Wl,-rpath,{peer(library)}/lib"]
    program = directory / f"{name}-{library}"
    subprocess.run([compiler, PROGRAMS / f"{name}.c", "-o", program, *libraries],
                   env={**os.environ, "MPICH_CC": "gcc"}, check=True)
    return program
