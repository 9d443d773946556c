"""The MPI and PMI libraries whose programs must run unmodified."""

import os
import shutil
import subprocess
from pathlib import Path

from .launcher import SUITE
from .needs import require

PROGRAMS = SUITE / "programs"

# These spare Open MPI the time that it spends on fabrics that are not there. Its ranks must also
# yield, since they cannot know that all the nodes share this machine's cores.
LEAN_OPEN_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_osc": "^ucx",
                 "OMPI_MCA_mtl": "^ofi,psm,psm2", "OMPI_MCA_mpi_yield_when_idle": "1"}
# These keep a job on one node off this machine's network interfaces.
SHARED_MEMORY = {**LEAN_OPEN_MPI, "OMPI_MCA_btl": "self,vader", "UCX_TLS": "self,sm"}
# Saves the time that conda-forge's UCX spends before main. Debian's older UCX hangs with it.
LEAN_NEW_UCX = {"UCX_MEM_MMAP_HOOK_MODE": "reloc"}

PEER_COMPILERS = {"MPICH_CC": "gcc", "MPICH_CXX": "g++", "OMPI_CC": "gcc", "OSHMEM_CC": "gcc"}


def lean(library, settings=LEAN_OPEN_MPI):
    return settings if library in ("mpich4", "ompi4") else {**settings, **LEAN_NEW_UCX}


def peer(name):
    """The prefix of a library from conda-forge."""
    directory = Path(os.environ.get("MPI_PEERS", "/opt/mpi-peers"), name)
    require((directory / "bin").is_dir(), f"needs {directory}; run scripts/install-peers")
    return directory


def hydra(name):
    """The mpiexec of MPICH 4, "hydra4", or of MPICH 5, "hydra5"."""
    return "mpiexec.hydra" if name == "hydra4" else peer("mpich5") / "bin/mpiexec"


def libpmix5():
    return peer("ompi5") / "lib/libpmix.so.2"


def package_flags(package, *which):
    return subprocess.check_output(["pkg-config", *which, package], text=True).split()


def pmix_flags(*which):
    require(subprocess.run(["pkg-config", "pmix >= 4.2.2"]).returncode == 0, "needs libpmix 4.2.2")
    return package_flags("pmix", *which)


def compile_program(directory, prefix, library, name):
    libraries = []
    source = next(PROGRAMS.glob(f"{name}.c*"))
    language = "cxx" if source.suffix == ".cpp" else "cc"
    if library == "volley":
        compiler = prefix / f"bin/mpi{language}"
        libraries = ["-fopenmp"] if "#pragma omp" in source.read_text() else []
    elif library == "mpich5-abi":
        compiler = peer("mpich5") / "bin/mpicc_abi"
        libraries = [f"-Wl,-rpath,{peer('mpich5')}/lib"]
    elif library == "none":
        compiler = "gcc"
    elif library == "libpmi2":
        require(Path("/usr/include/slurm/pmi2.h").exists(), "needs the package libpmi2-0-dev")
        compiler = "gcc"
        libraries = ["-lpmi2"]
    elif library == "mpich4":
        compiler = f"mpi{language}.mpich"
        require(shutil.which(compiler), "needs the packages mpich and libmpich-dev")
    elif library == "hdf5":
        compiler = "gcc"  # Nothing here depends on which MPI the alternatives system prefers.
        require(shutil.which("h5pcc.mpich"), "needs the package libhdf5-mpich-dev")
        libraries = ["-Wl,--as-needed", *package_flags("hdf5-mpich", "--cflags", "--libs")]
    elif library == "ompi4":
        compiler = f"mpi{language}.openmpi"
        require(shutil.which(compiler), "needs the packages openmpi-bin and libopenmpi-dev")
    elif library == "pmix4":
        compiler = "gcc"
        libraries = pmix_flags("--cflags", "--libs")
    elif library == "pmix5":
        compiler = "gcc"  # conda-forge's libpmix has no headers.
        libraries = [*pmix_flags("--cflags"), libpmix5(), f"-Wl,-rpath,{libpmix5().parent}"]
    elif library == "impi":  # Its runtime has no wrappers or headers, but MPICH's agree with it.
        compiler = "gcc"
        libraries = [f"-I{peer('mpich5')}/include", peer("impi") / "lib/libmpi.so",
                     f"-Wl,-rpath,{peer('impi')}/lib"]
    elif library == "openshmem":
        compiler = peer("ompi5") / "bin/oshcc"
    else:
        compiler = peer(library) / f"bin/mpi{language}"
        libraries = [f"-Wl,-rpath,{peer(library)}/lib"]
    program = directory / f"{name}-{library}"
    subprocess.run([compiler, "-g", source, "-o", program, *libraries],
                   env={**os.environ, **PEER_COMPILERS}, check=True)
    return program
