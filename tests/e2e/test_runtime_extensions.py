"""Streams and the tools interface, where a case needs a job of its own."""

import subprocess

import pytest

from harness.cases import spread
from harness.manual import ROOT


@pytest.mark.parametrize("size, layout, shape", [(1, "shm", "1 x 1"), (9, "mixed", "3 x 3")])
def test_the_halo_example(mpiexec, prefix, home, size, layout, shape):
    source = ROOT / "examples/halo.c"
    subprocess.run([prefix / "bin/mpicc", source, "-o", home / "halo"], check=True)
    job = mpiexec.run(size, home / "halo", options=spread(layout, size))
    assert job.wait() == 0
    assert job.out == f"{shape} ranks: 0 cells differ from the serial result\n"


def test_a_control_variable_is_read_from_the_environment_and_written(cases):
    job = cases.bare(1, "a_variable_written_before_mpi_init_takes_effect",
                     env={"MPIR_CVAR_SHM_EAGER_LIMIT": "77"})
    assert job.wait() == 0
    assert job.out == "77\n"
