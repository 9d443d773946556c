"""Unmodified Open MPI programs, run by alice on four ssh nodes."""

import shutil

import pytest
from applications import APPLICATIONS

from harness.cluster import ALL_NODES, NODES
from harness.libraries import PROGRAMS, lean, libpmix5, peer
from harness.needs import heavy, require

pytestmark = heavy
both_versions = pytest.mark.parametrize("library", ["ompi4", "ompi5"])


@both_versions
def test_world_with_no_settings(remote, compiled, library):
    job = remote.run(4, compiled(library, "world"), options=ALL_NODES)
    assert job.wait() == 0
    assert job.by_rank() == [f"4 1 {node}" for node in NODES]


@both_versions
@pytest.mark.parametrize("options", [[], ["--pmix-eager"]], ids=["lazy", "eager"])
def test_world(remote, cluster, compiled, library, options):
    job = remote.run(8, compiled(library, "world"), options=ALL_NODES + options, env=lean(library))
    assert job.wait() == 0
    assert job.by_rank() == [f"8 2 {node}" for node in sorted(NODES * 2)]
    assert job.survivors() == []
    assert cluster.as_root("node1", "find", "/dev/shm", "/tmp", "-maxdepth", "1",
                           "-user", "alice") == ""


@both_versions
@pytest.mark.parametrize("how, code, status", [("abort", 7, 7), ("exit", 0, 1)])
def test_a_failing_rank_ends_the_job(remote, cluster, compiled, library, how, code, status):
    job = remote.run(8, compiled(library, "world"), how, code, options=ALL_NODES, env=lean(library))
    assert job.wait() == status
    assert job.out == "rank 1 of 8 fails\n"
    assert job.messages("rank 1 on node1")
    assert job.survivors() == []
    assert cluster.as_root("node1", "ls", "-A", "/dev/shm") == ""


@both_versions
def test_spawn_on_old_and_new_nodes(remote, compiled, library):
    job = remote.run(2, compiled(library, "dynamic"), "spawn", "node2,node3,node4",
                     options=["-hosts", "node1,node2"], env=lean(library))
    assert job.wait() == 0
    assert job.by_rank() == ["2 5 node1", "2 5 node2", "3 5 node2", "3 5 node3", "3 5 node4"]
    assert job.survivors() == []


@both_versions
def test_connect_through_a_published_name(remote, compiled, library):
    job = remote.run(4, compiled(library, "dynamic"), "connect",
                     options=ALL_NODES, env=lean(library))
    assert job.wait() == 0
    assert job.by_rank() == [f"4 4 {node}" for node in NODES]


def test_mpi4py_spawn(remote, home):
    job = remote.run(4, peer("ompi5") / "bin/python", shutil.copy(PROGRAMS / "spawn.py", home),
                     options=ALL_NODES, env=lean("ompi5"))
    assert job.wait() == 0
    assert [line.rpartition(" ")[0] for line in job.by_rank()] == ["4 7"] * 4 + ["3 7"] * 3


def test_openshmem(remote, compiled):
    job = remote.run(4, compiled("openshmem", "shmem_ring"), options=ALL_NODES,
                     env={**lean("ompi5"), "UCX_LOG_FILE": "stderr"})
    assert job.wait() == 0
    assert job.by_rank() == ["4 3", "4 0", "4 1", "4 2"]


def test_sessions(remote, compiled):
    job = remote.run(8, compiled("ompi5", "sessions"),
                     options=[*ALL_NODES, "--pmix-library", libpmix5()], env=lean("ompi5"))
    assert job.wait() == 0
    assert job.by_rank() == ["8"] * 8


def test_hpcc(remote):
    require(shutil.which("hpcc"), "needs the package hpcc")
    job = remote.new_job()
    APPLICATIONS["hpcc"].prepare(job.home, 4, "128")
    remote.run(4, "hpcc", options=ALL_NODES, env=lean("ompi4"), job=job)
    assert job.wait() == 0
    summary = job.read("hpccoutf.txt").decode().splitlines()
    assert "CommWorldProcs=4" in summary
    assert "Success=1" in summary
