"""Programs built with Debian's MPICH and with Slurm's libpmi2."""

import socket

import pytest

# Keeps UCX off this machine's network interfaces.
SHARED_MEMORY = {"UCX_TLS": "self,sm"}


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
