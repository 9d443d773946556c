"""Programs built with MPICH, Open MPI and Slurm's libpmi2, on one node."""

import socket

import pytest

from harness.fake_ssh import fake_ssh
from harness.libraries import SHARED_MEMORY, lean


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("options", [[], ["-pmi-port"]], ids=["PMI_FD", "PMI_PORT"])
def test_mpich4(mpiexec, compiled, size, options):
    job = mpiexec.run(size, compiled("mpich4", "world"), options=options, env=SHARED_MEMORY)
    assert job.wait() == 0
    assert job.by_rank() == [f"{size} {size} {socket.gethostname()}"] * size


@pytest.mark.parametrize("how, code, status",
                         [("abort", 7, 7), ("abort", 256, 1), ("exit", 3, 3), ("exit", 0, 1)])
def test_a_failing_mpich4_rank_ends_the_job(mpiexec, compiled, how, code, status):
    job = mpiexec.run(3, compiled("mpich4", "world"), how, code, env=SHARED_MEMORY)
    assert job.wait() == status
    assert job.out == "rank 1 of 3 fails\n"
    assert job.messages("rank 1 on ")
    assert job.survivors() == []


def test_libpmi2(launch, compiled):
    job = launch.run(6, compiled("libpmi2", "pmi2_client"))
    assert job.wait() == 0
    assert job.by_rank() == ["6"] * 6


@pytest.mark.parametrize("library", ["ompi4", "ompi5"])
def test_open_mpi(mpiexec, compiled, library):
    job = mpiexec.run(4, compiled(library, "world"), env=lean(library, SHARED_MEMORY))
    assert job.wait() == 0
    assert job.by_rank() == [f"4 4 {socket.gethostname()}"] * 4
    assert job.err == ""


@pytest.mark.parametrize("library", ["mpich5", "ompi4", "ompi5"])
def test_a_rank_that_exits_before_mpi_init_ends_the_job(mpiexec, compiled, library):
    job = mpiexec.sh(2, '[ "$RANK" = 1 ] || exec "$1"', compiled(library, "world"),
                     env=lean(library, SHARED_MEMORY))
    assert job.wait() == 1
    assert job.messages("rank 1 on .* wait for it")
    assert job.out == ""
    assert job.survivors() == []


@pytest.mark.parametrize("library", ["mpich5", "ompi4", "ompi5"])
def test_a_spawn_onto_an_unreachable_host_is_the_callers_error(mpiexec, compiled, home, library):
    loopback = {**SHARED_MEMORY, "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    job = mpiexec.run(1, compiled(library, "dynamic"), "retry", "localhost,far",
                      options=fake_ssh(home, "exit 255"), env=lean(library, loopback))
    assert job.wait() == 0
    assert len(job.lines()) == 4
    assert job.messages("cannot spawn: cannot start on far")


@pytest.mark.parametrize("library", ["mpich5", "ompi4", "ompi5"])
def test_spawning_a_program_without_mpi_ends_the_job(mpiexec, compiled, library):
    job = mpiexec.run(1, compiled(library, "dynamic"), "run", "true",
                      env=lean(library, SHARED_MEMORY))
    assert job.wait() == 1
    assert job.out == "rank 0 of 1 spawns\n"
    assert job.messages("rank 0 of spawned job 1 .* wait for it")
    assert job.survivors() == []
