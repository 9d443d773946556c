"""mpiexec says when all ranks of the embedded runtime are blocked, and only then."""

import re
import signal
import time

import pytest

from harness.cluster import ALL_NODES
from harness.inspection import report_with, start_stuck

SOON = ["--deadlock-after", 1.5]
CYCLE = "mpiexec: deadlock: rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Barrier"


@pytest.fixture
def stuck(compiled):
    return compiled("volley", "stuck")


def outlast_the_limit():
    time.sleep(5)


def test_the_default_is_ten_seconds_on_the_cluster(remote, stuck):
    job = start_stuck(remote, stuck, "cycle", 2, options=ALL_NODES)
    began = time.monotonic()
    assert job.until(job.messages) == [CYCLE]
    assert 9.5 < time.monotonic() - began < 20
    assert job.running()


def test_it_is_said_once_and_the_job_is_left_running(launch, stuck):
    job = start_stuck(launch, stuck, "cycle", 2, env={"VOLLEY_DEADLOCK_AFTER": "1"})
    assert job.until(job.messages)
    time.sleep(3)
    assert job.messages() == [CYCLE]
    assert job.running()


@pytest.mark.parametrize("way, size, words", [
    ("ring", 64, "ranks 0-63 wait in MPI_Ssend for rank+1"),
    ("forgetful", 2, "rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Finalize"),
    ("deserted", 2, "rank 0 waits in MPI_Recv for any rank; rank 1 has exited"),
    ("windowed", 2, "rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Win_fence"),
])
def test_the_cycle_or_the_missing_rank_is_named(launch, stuck, way, size, words):
    job = launch.run(size, stuck, way, options=SOON)
    assert job.until(job.messages) == [f"mpiexec: deadlock: {words}"]


@pytest.mark.parametrize("way", ["straggler", "polling", "threaded"])
def test_a_job_that_can_move_is_not_reported(launch, stuck, way):
    job = start_stuck(launch, stuck, way, options=SOON)
    outlast_the_limit()
    assert job.release().wait() == 0
    assert job.err == ""


def test_waiting_for_a_client_and_then_for_its_job_is_no_deadlock(mpiexec, stuck):
    server = start_stuck(mpiexec, stuck, "serving", options=SOON)
    outlast_the_limit()
    port = server.until(lambda: re.search(r"port (.*)\n", server.out))[1]
    client = start_stuck(mpiexec, stuck, "calling", 1, env={"PORT": port})
    outlast_the_limit()
    assert client.release().wait() == 0
    assert server.wait() == 0
    assert server.err == ""


def test_it_can_be_turned_off(mpiexec, stuck):
    job = start_stuck(mpiexec, stuck, "cycle", options=["--deadlock-after", 0])
    outlast_the_limit()
    assert job.err == ""


def test_time_in_suspension_does_not_count(launch, stuck):
    job = start_stuck(launch, stuck, "cycle", 2, options=["--deadlock-after", 4])
    rank = next(process for process in job.alive() if f"ready {process.pid}\n" in job.out)
    time.sleep(1.5)
    rank.signal(signal.SIGSTOP)
    outlast_the_limit()
    rank.signal(signal.SIGCONT)
    time.sleep(2)
    assert job.err == ""
    assert job.until(job.messages) == [CYCLE]


def test_bytes_in_flight_are_no_deadlock(remote, cluster, stuck):
    job = start_stuck(remote, stuck, "slow_link", 2, options=[*ALL_NODES, *SOON])
    assert job.until(lambda: job.out.count("connected") == 2)
    cluster.as_root("node2", "nft", "add table ip slow; "
                    "add chain ip slow input { type filter hook input priority 0; }; "
                    "add rule ip slow input tcp dport != 22 drop")
    job.release()
    outlast_the_limit()
    report_with(["rank 0: waits in MPI_Recv for rank 1 (tag 0, MPI_COMM_WORLD)",
                 "rank 1: waits in MPI_Recv for rank 0 (tag 0, MPI_COMM_WORLD)"], remote)
    cluster.as_root("node2", "nft", "delete table ip slow")
    assert job.wait() == 0
    assert job.err == ""
