"""Unmodified MPI programs from conda-forge's libraries, run by alice on four ssh nodes."""

import re
import shutil

import pytest

from harness.cluster import ALL_NODES, NODES, SYSTEM_PATH
from harness.libraries import PROGRAMS, peer
from harness.needs import heavy

pytestmark = heavy


@pytest.fixture
def spawner(remote, home):
    remote.env["UCX_LOG_FILE"] = "stderr"  # It warns on stdout when MPICH disconnects.
    return [peer("mpich5") / "bin/python", shutil.copy(PROGRAMS / "spawn.py", home)]


def sizes(job):
    return [line.rpartition(" ")[0] for line in job.by_rank()]


@pytest.mark.parametrize("library, env", [
    ("mpich5", {}),
    ("mvapich", {}),
    ("mvapich", {"MPIR_CVAR_PMI_VERSION": "2"}),
], ids=["mpich5", "mvapich", "mvapich-pmi2"])
def test_world(remote, compiled, library, env):
    program = compiled(library, "world")
    job = remote.run(8, f"./{program.name}", options=ALL_NODES, cwd=program.parent, env=env)
    assert job.wait() == 0
    assert job.by_rank() == [f"8 2 {node}" for node in NODES * 2]
    assert job.survivors() == []


def test_mpi_abort(remote, compiled):
    job = remote.run(8, compiled("mpich5", "world"), "abort", 7, options=ALL_NODES)
    assert job.wait() == 7
    assert "rank 1 of 8 fails" in job.out
    assert job.messages("rank 1 on node2")
    assert job.survivors() == []


def test_intel_mpi_benchmarks(remote):
    intel = peer("impi")
    # What activating that conda environment would set.
    env = {"I_MPI_ROOT": str(intel), "FI_PROVIDER_PATH": f"{intel}/lib"}
    job = remote.run(8, intel / "bin/IMB-MPI1", "-npmin", 8, "-iter", 2, "-msglog", "2:3",
                     "Sendrecv", "Allreduce", options=ALL_NODES, env=env)
    assert job.wait() == 0
    assert re.findall(r"#processes = (\d+)", job.out) == ["8", "8"]
    assert "All processes entering MPI_Finalize" in job.out


def test_mpi4py_spawn(remote, spawner):
    job = remote.run(8, *spawner, options=ALL_NODES)
    assert job.wait() == 0
    assert sizes(job) == ["8 11"] * 8 + ["3 11"] * 3
    assert job.survivors() == []


def test_mpi4py_spawn_on_a_new_node(remote, spawner):
    job = remote.run(2, *spawner, "node4", options=["-hosts", "node1,node2"])
    assert job.wait() == 0
    assert job.by_rank() == ["2 5 node1", "2 5 node2"] + ["3 5 node4"] * 3


def test_a_singleton_finds_mpiexec_and_spawns(remote, prefix, spawner):
    remote.command = spawner
    job = remote.start(env={"PATH": f"{prefix}/bin:{SYSTEM_PATH}"})
    assert job.wait() == 0
    assert job.survivors() == []
    assert sizes(job) == ["1 4"] + ["3 4"] * 3
