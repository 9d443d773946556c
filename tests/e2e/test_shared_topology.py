"""The proxy loads the topology, so that no rank has to probe the hardware."""

import re
import shutil
import socket

import pytest

from harness.libraries import SHARED_MEMORY, lean
from harness.needs import require

# The names that hwloc opens. UCX, which has no use for our topology, reads other files there.
PROBE = re.compile(rb"cpu\d+/topology/(core_cpus|thread_siblings|core_id)")
TRACE = 'strace -f -e trace=%file -o "trace.$RANK"'
WITHOUT_LAUNCHER = "unset $(env | grep -o '^PMI[A-Z0-9_]*')"
LOAD_TOPOLOGY = r"printf 'init\nload_topology\nfinalize\n'"


@pytest.fixture(autouse=True)
def strace():
    require(shutil.which("strace"), "needs the package strace")


def probes(job):
    traces = [job.read(f"trace.{rank}") for rank in range(job.size)]
    assert all(b"openat(" in trace for trace in traces)
    return PROBE.findall(b"".join(traces))


def test_pmix_load_topology(launch, libpmix):
    job = launch.sh(2, f'{LOAD_TOPOLOGY} | {TRACE} "$TEST_PMIX_CLIENT"')
    assert job.wait() == 0
    assert job.out.count('[0,"hwloc') == 2
    assert probes(job) == []


def test_pmix_load_topology_probes_when_it_has_no_server(mpiexec, libpmix):
    job = mpiexec.sh(1, f'{WITHOUT_LAUNCHER}; {LOAD_TOPOLOGY} | {TRACE} "$TEST_PMIX_CLIENT"')
    job.wait()
    assert probes(job)


@pytest.mark.parametrize("library", ["mpich5", "ompi4", "ompi5"])
def test_mpi_init(mpiexec, compiled, library):
    job = mpiexec.sh(2, f'exec {TRACE} "$1"', compiled(library, "world"),
                     env=lean(library, SHARED_MEMORY))
    assert job.wait() == 0
    assert job.by_rank() == [f"2 2 {socket.gethostname()}"] * 2
    assert probes(job) == []


@pytest.mark.parametrize("library", ["mpich5", "ompi5"])
def test_mpi_init_probes_when_it_has_no_launcher(mpiexec, compiled, library):
    job = mpiexec.sh(1, f'{WITHOUT_LAUNCHER}; exec {TRACE} "$1"', compiled(library, "world"),
                     env=lean(library, SHARED_MEMORY))
    assert job.wait() == 0
    assert job.by_rank() == [f"1 1 {socket.gethostname()}"]
    assert probes(job)


def test_mpich_hears_of_a_topology_that_cannot_be_loaded(mpiexec, compiled):
    job = mpiexec.run(2, compiled("mpich5", "world"),
                      env={**lean("mpich5", SHARED_MEMORY), "HWLOC_XMLFILE": "/absent/file"})
    assert job.wait() == 0
    assert job.by_rank() == [f"2 2 {socket.gethostname()}"] * 2
    assert len(job.messages("/absent/file")) == 1
