"""Each row of bench/mpi checks its results, so a very short run tests both it and the library."""

import pytest

from harness.manual import ROOT
from harness.needs import heavy
from harness.runtime import ask


@pytest.fixture(scope="module")
def benchmark(scratch, prefix):
    program = scratch / "mpi-bench"
    ask(prefix / "bin/mpicc", "-O1", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
        *ROOT.glob("bench/mpi/*.c"), "-o", program)
    return program


def printed_rows(job):
    return [f"{name}:{size}" for name, size, _, _ in map(str.split, job.out.splitlines())]


@heavy
def test_every_row_has_the_right_result(launch, benchmark):
    job = launch.run(3, benchmark, "-t", "0.00001")
    assert job.wait(100) == 0
    assert printed_rows(job) == ask(benchmark, "-l").split()
    assert job.err == ""


@heavy
def test_globs_select_rows(mpiexec, benchmark):
    job = mpiexec.run(2, benchmark, "-t", "0.00001", "barrier", "send/ssend:*01")
    assert job.wait() == 0
    assert printed_rows(job) == ["core/barrier:0", "send/ssend:3001", "send/ssend:150001",
                                 "coll/barrier:0"]
    assert mpiexec.run(2, benchmark, "no-such-row").wait() == 2
