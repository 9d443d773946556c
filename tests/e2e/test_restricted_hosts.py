"""Open MPI programs where the kernel or the limits give less than usual."""

import resource

import pytest

from harness.libraries import SHARED_MEMORY, lean
from harness.needs import heavy


@pytest.fixture
def without_sock_diag(compiled):
    return [compiled("pmix4", "without_sock_diag")]


def ranks_and_sizes(job):
    return sorted(tuple(map(int, line.split()[:2])) for line in job.lines())


@pytest.mark.parametrize("library", ["ompi4", "ompi5"])
def test_a_kernel_that_cannot_tell_who_connects(mpiexec, compiled, without_sock_diag, library):
    job = mpiexec.run(2, compiled(library, "world"), caller=without_sock_diag,
                      env=lean(library, SHARED_MEMORY))
    assert job.wait() == 0
    assert ranks_and_sizes(job) == [(0, 2), (1, 2)]


def test_a_port_without_a_secret_is_refused_there_by_name(mpiexec, compiled, without_sock_diag):
    job = mpiexec.run(2, compiled("volley", "world"), options=["-pmi-port"],
                      caller=without_sock_diag)
    assert job.wait() == 1
    assert job.messages("NETLINK_SOCK_DIAG")


@heavy
def test_a_rank_takes_no_more_descriptors_than_under_mpirun(mpiexec, compiled):
    size = 24
    limit = 3 * size + 32
    job = mpiexec.run(size, compiled("ompi4", "world"), env=SHARED_MEMORY,
                      prepare=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert job.wait(100) == 0
    assert ranks_and_sizes(job) == [(rank, size) for rank in range(size)]
