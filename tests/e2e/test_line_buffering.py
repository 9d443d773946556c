"""Each line that a program prints is shown at once, so that a crash or a time limit loses none."""

import os
import signal
import subprocess
import sys

import pytest

from harness.libraries import PEER_COMPILERS, PROGRAMS, SHARED_MEMORY, lean, peer
from harness.needs import require
from harness.runtime import preloading
from harness.scenes import bash

LAST_WORDS = "before\nafter\n"
IN_PYTHON = "import os; print('before'); {}; print('after'); os.kill(os.getpid(), 9)"
WITH_MPI4PY = IN_PYTHON.format("from mpi4py import MPI")


def assert_last_words(job):
    assert job.wait() == 128 + signal.SIGKILL
    assert job.out == LAST_WORDS


@pytest.mark.parametrize("library", ["volley", "ompi4", "ompi5", "mpich4", "mpich5"])
def test_a_crash_loses_no_line(mpiexec, compiled, library):
    assert_last_words(mpiexec.run(1, compiled(library, "last_words"),
                                  env=lean(library, SHARED_MEMORY)))


@pytest.mark.parametrize("library", ["volley", "ompi4"])
def test_lines_are_shown_while_the_program_runs(launch, compiled, library):
    job = launch.run(1, compiled(library, "last_words"), "wait", env=SHARED_MEMORY)
    assert job.until(lambda: job.out == LAST_WORDS)


def test_iostreams_on_the_embedded_library(mpiexec, prefix, compiled):
    assert_last_words(mpiexec.run(1, compiled("mpich4", "last_words_of_streams"),
                                  options=["--embedded-mpi", *preloading(prefix)]))


def test_mpi4py_on_the_embedded_library(mpiexec, prefix):
    assert_last_words(mpiexec.run(1, peer("mpich5") / "bin/python", "-E", "-c", WITH_MPI4PY,
                                  options=["--embedded-mpi", *preloading(prefix)]))


def test_mpi4py_in_a_job_of_open_mpi(mpiexec):
    assert_last_words(mpiexec.run(1, peer("ompi5") / "bin/python", "-E", "-c", WITH_MPI4PY,
                                  options=["--oversubscribe"], env=lean("ompi5", SHARED_MEMORY)))


def test_open_mpi_behind_a_wrapper(mpiexec, compiled):
    job = mpiexec.sh(1, '"$1"; exit', compiled("ompi4", "last_words"), env=SHARED_MEMORY)
    assert_last_words(job)


def test_open_mpi_with_the_address_sanitizer(mpiexec, home):
    subprocess.run(["mpicc.openmpi", "-fsanitize=address", PROGRAMS / "last_words.c",
                    "-o", home / "app"], env={**os.environ, **PEER_COMPILERS}, check=True)
    assert_last_words(mpiexec.run(1, home / "app", env=SHARED_MEMORY))


@pytest.mark.parametrize("own", ["", "libm.so.6"])
def test_what_an_open_mpi_program_starts_has_the_users_own_preloads(mpiexec, compiled, own):
    job = mpiexec.run(1, compiled("ompi4", "variable"), "LD_PRELOAD",
                      options=["-genv", f"LD_PRELOAD={own}"], env=SHARED_MEMORY)
    assert job.wait() == 0
    assert job.out == f"{own}\n"


@pytest.mark.parametrize("how", [{"options": ["--line-buffer"]},
                                 {"env": {"PALS_LINE_BUFFER": "1"}}])
def test_any_program_on_request(launch, how):
    assert_last_words(launch.run(1, sys.executable, "-E", "-c", IN_PYTHON.format("pass"), **how))


def test_a_pipe_on_request(mpiexec):
    job = mpiexec.sh(1, "[ -p /dev/stdout ]", options=["--oversubscribe", "--no-line-buffer"])
    assert job.wait() == 0


def test_a_job_outlasts_the_supply_of_terminals(mpiexec):
    require(os.geteuid() == 0, "needs root, for a mount namespace")
    two_terminals = bash('mount -t devpts -o newinstance,max=2 devpts /dev/pts && '
                         'mount --bind /dev/pts/ptmx /dev/ptmx && exec "$@"')
    job = mpiexec.sh(4, '[ -t 1 ]; echo "$RANK $?"; record rank; gate', options=["--line-buffer"],
                     caller=["unshare", "--mount", *two_terminals])
    assert job.ready().release().wait() == 0
    assert job.by_rank() == ["0", "0", "1", "1"]
    assert len(job.messages("pseudo-terminal.*from rank 2 on")) == 1
