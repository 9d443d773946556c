"""Real applications, each with a small input in inputs/. The tests check that our library gives
their own library's results, and bench/compare times them."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from contenders import BENCH, PEER_LAUNCHERS, PEERS
from measures import Command

SCIENCE = PEERS / "science"  # conda-forge's, built with MPICH
OWN_LAUNCHERS = {
    "ompi4": PEER_LAUNCHERS["ompi4"],
    # In the windows that Debian's MPICH allocates, NWChem's iterations do not converge.
    "hydra4": [*PEER_LAUNCHERS["hydra4"], "-genv", "ARMCI_USE_WIN_ALLOCATE", "0"],
    "science": [f"{SCIENCE}/bin/mpiexec"],
}

ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1",
               "WM_PROJECT_DIR": "/usr/share/openfoam", "PYTHONWARNINGS": "ignore"}

NUMBER = r"(-?\d+\.?\d*(?:[eE][-+]?\d+)?)"
COMMUNICATION_BOUND = 0.8


class Timer(NamedTuple):
    """A figure from the application's own clock, which leaves out the start of the job."""
    row: str
    pattern: str
    unit: str = "s"
    target: float = 1.0


class Application(NamedTuple):
    launcher: str  # that of its own library
    inputs: str  # a folder; if it has a program "prepare", that gets the ranks and the size
    command: str  # with {} for each word of a size
    size: str  # for the tests
    results: str  # a pattern, in which # is a number
    tolerance: float  # relative
    timed: dict[str, list[Timer]]  # for each size
    report: str = ""  # the file that has the results, in place of stdout

    def words(self, size: str) -> Command:
        return shlex.split(self.command.format(*size.split()))

    def prepare(self, directory: Path, ranks: int, size: str) -> None:
        shutil.copytree(BENCH / "inputs" / self.inputs, directory, dirs_exist_ok=True,
                        copy_function=shutil.copy)
        if (directory / "prepare").exists():
            subprocess.run(["./prepare", str(ranks), size], cwd=directory, check=True, timeout=60,
                           env={**os.environ, **ENVIRONMENT}, capture_output=True)

    def numbers(self, pattern: str, directory: Path, stdout: str) -> list[float]:
        text = (directory / self.report).read_text() if self.report else stdout
        matches = re.finditer(pattern.replace("#", NUMBER), text, re.MULTILINE)
        return [float(number) for match in matches for number in match.groups()]


def python_script(launcher: str, python: str, script: str, size: str,
                  timed: dict[str, tuple[str, float]]) -> Application:
    timers = {size: [Timer(row, "^seconds #", target=target)]
              for size, (row, target) in timed.items()}
    return Application(launcher, "python", f"{python} {script}", size, "^result #", 1e-9, timers)


def nwchem(launcher: str, build: str) -> Application:
    return Application(launcher, "nwchem", f"nwchem.{build} water.nw", "",
                       r"^ *Total (?:SCF|MP2) energy[ =]+#", 1e-9,
                       {"": [Timer(f"nwchem-{build}", r"Total times.*wall: +#s")]})


PYTHON = f"{SCIENCE}/bin/python"
LOOP_TIME = "^Loop time of #"

APPLICATIONS = {
    "lammps": Application(
        "ompi4", "lammps", "lmp -log none -in in.melt -var cells {} -var cutoff {} -var steps {}",
        "6 2.5 100", r"^ *\d+ +# +# +# *$", 1e-9,
        {"16 2.5 200": [Timer("lammps", LOOP_TIME)],
         "3 1.12 40000": [Timer("lammps-small", LOOP_TIME, target=COMMUNICATION_BOUND)]}),
    "gromacs": Application(
        "ompi4", "gromacs", "gmx_mpi mdrun -s water.tpr -reprod -pin off -nsteps {}", "20",
        r"Total Energy.*\n +# +#", 1e-4,
        {"400": [Timer("gromacs", r"^ +Time: +\S+ +#")]}, report="md.log"),
    "openfoam": Application(
        "ompi4", "openfoam", "icoFoam -parallel", "20", "^Courant Number mean: # max: #", 1e-6,
        {"100": [Timer("openfoam", r"^ExecutionTime = # s.*\s+End")]}),
    "hpcc": Application(
        "ompi4", "hpcc", "hpcc", "128",
        r"^(?:Success|HPL_[AXB]norm[1I]|MPIFFT_N|MPIRandomAccess_(?:N|Errors))=#", 1e-5,
        {"1000": [Timer("hpcc-hpl", "^HPL_time=#"),
                  Timer("hpcc-fft", "^MPIFFT_Gflops=#", "Gflop/s", COMMUNICATION_BOUND),
                  Timer("hpcc-random-access", "^MPIRandomAccess_time=#", "s",
                        COMMUNICATION_BOUND)]}, report="hpccoutf.txt"),
    "quantum-espresso": Application(
        "ompi4", "espresso", "pw.x -in silicon.in", "",
        r"^(?:! +total energy|\s+Total force) += +#", 1e-5,
        {"": [Timer("quantum-espresso", r"^ +PWSCF +:.*CPU +#s WALL")]}),
    "cp2k": Application(
        "ompi4", "cp2k", "cp2k.psmp water.inp", "", r"^ ENERGY\| Total.*: +#", 1e-9,
        {"": [Timer("cp2k", r"^ CP2K +1 .* #$")]}),
    "nwchem-openmpi": nwchem("ompi4", "openmpi"),
    "nwchem-mpich": nwchem("hydra4", "mpich"),
    "mumps": Application(
        "ompi4", "mumps", "sh -c 'exec /usr/lib/mumps/dsimpletest <matrix'", "6",
        r"Solution is +# +# +# +#", 1e-10,
        {"36": [Timer("mumps", r"Elapsed time in factorization driver *= +#")]}),
    "mpi4py": python_script("ompi4", "/usr/bin/python3", "messages.py {}", "100",
                            {"50000": ("mpi4py", 1.0)}),
    "netcdf4": python_script("science", PYTHON, "climate.py {}", "5", {"200": ("netcdf4", 1.0)}),
    "petsc4py": python_script("science", PYTHON, "poisson.py {} {} {}", "mumps 30 1",
                              {"mumps 300 20": ("petsc-mumps", 1.0),
                               "cg 16 3000": ("petsc-small", COMMUNICATION_BOUND)}),
    "fenicsx": python_script("science", PYTHON, "membrane.py {}", "32", {"300": ("fenicsx", 1.0)}),
}
