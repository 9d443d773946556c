"""The cases in tests/fortran pass on our Fortran bindings, and on our library under those of MPICH,
Intel MPI and Open MPI."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.launcher import SUITE
from harness.libraries import PEER_COMPILERS, peer
from harness.needs import require
from harness.runtime import ask, preloading

SOURCES = SUITE.parent / "fortran"
INTERFACES = {"mpif.h": "-DWITH_MPIFH", "mpi": "-DWITH_MPI", "mpi_f08": "-DWITH_MPI_F08"}
THEIR_BINDINGS = ["-DWITH_THEIR_BINDINGS", "-w"]


def build_cases(home, mpicc, mpifort, options, libraries=()):
    env = {**os.environ, **PEER_COMPILERS, "MPICH_FC": "gfortran", "OMPI_FC": "gfortran"}
    for command in ([mpicc, *options, "-c", SOURCES / "from_c.c"],
                    [*mpifort, *options, SOURCES / "cases.F90", "from_c.o", "-o", "cases",
                     *libraries]):
        subprocess.run(command, cwd=home, env=env, check=True)
    return home / "cases"


def passed_cases(mpiexec, *program, options=()):
    job = mpiexec.run(2, *program, options=["-wdir", mpiexec.home, *options])
    assert job.wait() == 0
    assert job.err == ""
    *names, verdict = job.out.splitlines()
    assert verdict == "passed on Volley"
    return names


@pytest.mark.parametrize("interface, last", [
    ("mpif.h", "interception"), ("mpi", "keywords"), ("mpi_f08", "large_operation"),
])
def test_our_bindings(mpiexec, prefix, home, interface, last):
    require((prefix / "include/mpif.h").exists(), "needs a Fortran compiler")
    program = build_cases(home, prefix / "bin/mpicc", [prefix / "bin/mpifort"],
                          [INTERFACES[interface]])
    assert last in passed_cases(mpiexec, program)


def their_library(name):
    require(shutil.which("gfortran"), "needs the package gfortran")
    if name == "mpich4":
        require(shutil.which("mpifort.mpich"), "needs the packages mpich and libmpich-dev")
        return Path(ask("gfortran", "-print-file-name=libmpichfort.so.12"))
    return peer(name) / "lib/libmpifort.so"


@pytest.mark.parametrize("library", ["mpich4", "mpich5", "mvapich", "impi"])
def test_we_export_all_that_their_fortran_library_imports(prefix, library):
    imports = ask("nm", "-D", "--undefined-only", their_library(library))
    needed = set(re.findall(r" U (\w*mpi\w*)$", imports, re.M | re.I))
    assert len(needed) > 500
    exports = ask("nm", "-D", "--defined-only", "-j", prefix / "lib/volley/libmpi.so.12")
    assert needed - set(exports.split()) == set()


# Our gfortran cannot read the modules of MPICH 5, and MVAPICH's are those of a recent MPICH.
@pytest.mark.parametrize("library, interface", [
    ("mpich4", "mpi"), ("mpich4", "mpi_f08"), ("mpich5", "mpif.h"), ("mvapich", "mpi_f08"),
    ("impi", "mpif.h"),
])
def test_their_bindings(mpiexec, prefix, home, library, interface):
    fortran_library = their_library(library)
    libraries = [f"-Wl,-rpath,{fortran_library.parent}"]
    if library == "mpich4":
        mpicc, mpifort = "mpicc.mpich", ["mpifort.mpich"]
    elif library == "impi":  # Its runtime has no wrappers or headers, but MPICH's agree with it.
        mpicc = "mpicc.mpich"
        mpifort = ["gfortran", "-DWITH_INTEL", f"-I{peer('mpich5')}/include"]
        libraries += [fortran_library, fortran_library.with_name("libmpi.so")]
    else:
        mpicc, mpifort = peer(library) / "bin/mpicc", [peer(library) / "bin/mpifort"]
    options = [INTERFACES[interface], *THEIR_BINDINGS]
    program = build_cases(home, mpicc, [*mpifort, "-fallow-argument-mismatch"], options, libraries)
    names = passed_cases(mpiexec, program, options=["--embedded-mpi", *preloading(prefix)])
    assert "unsupported_extension" in names


@pytest.mark.parametrize("library, interface", [
    ("ompi4", "mpi"), ("ompi4", "mpi_f08"), ("ompi5", "mpif.h"),
])
def test_the_bindings_of_open_mpi(mpiexec, embedded, home, library, interface):
    if library == "ompi4":
        require(shutil.which("mpifort.openmpi"), "needs the package libopenmpi-dev")
        mpicc, mpifort = "mpicc.openmpi", "mpifort.openmpi"
    else:
        mpicc, mpifort = peer(library) / "bin/mpicc", peer(library) / "bin/mpifort"
    options = [INTERFACES[interface], *THEIR_BINDINGS, "-DWITH_OPEN_MPI"]
    program = build_cases(home, mpicc, [mpifort, "-fallow-argument-mismatch"], options)
    assert "in_place" in passed_cases(mpiexec, program, options=embedded)


def test_their_bindings_in_a_plug_in_that_is_loaded_after_mpi(mpiexec, prefix, home):
    """The plug-in has common blocks of its own, and finds our library before their Fortran one."""
    their_library("mpich4")
    plug_in = build_cases(home, "mpicc.mpich", ["mpifort.mpich", "-shared"],
                          [INTERFACES["mpif.h"], *THEIR_BINDINGS, "-fPIC"], ["-lmpich"])
    script = "import ctypes, sys; ctypes.CDLL('libmpich.so.12'); ctypes.CDLL(sys.argv[1]).main(0)"
    assert "in_place" in passed_cases(mpiexec, sys.executable, "-IS", "-c", script, plug_in,
                                      options=["--embedded-mpi", *preloading(prefix)])
