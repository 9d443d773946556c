"""mpiexec says when all ranks of the embedded runtime are blocked, and only then."""

import re
import signal
import time

import pytest

from harness.cases import each_transport
from harness.cluster import ALL_NODES
from harness.inspection import report_with, start_stuck
from harness.needs import require_root

SOON = ["--deadlock-after", 1]
CYCLE = "mpiexec: deadlock: rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Barrier"


@pytest.fixture
def threads(compiled):
    return compiled("volley", "threads")


@pytest.fixture
def outlast_the_limit(stuck):
    """outlast_the_limit(launcher) returns when a new job has been reported, whose limit is four
    times that of SOON. So the others have had their chance, however busy the machine is."""
    def outlast(launcher):
        witness = start_stuck(launcher, stuck, "cycle", 2, options=["--deadlock-after", 4])
        assert witness.until(witness.messages) == [CYCLE]

    return outlast


def start_each(launcher, program, ways, size):
    """Jobs that run side by side, since a test of a notice mostly waits."""
    return {way: start_stuck(launcher, program, way, size, options=SOON) for way in ways}


# The notice

def test_the_default_is_ten_seconds(remote, stuck):
    began = time.monotonic()
    job = start_stuck(remote, stuck, "cycle", 2, options=ALL_NODES)
    blocked = time.monotonic()
    assert job.until(job.messages) == [CYCLE]
    assert began + 10 < time.monotonic() < blocked + 20


def test_it_is_said_once_and_the_job_is_left_running(anywhere, stuck, outlast_the_limit):
    job = start_stuck(anywhere, stuck, "cycle", 2, env={"VOLLEY_DEADLOCK_AFTER": "1"})
    assert job.until(job.messages)
    outlast_the_limit(anywhere)
    assert job.messages() == [CYCLE]
    assert job.running()


@pytest.mark.parametrize("way, size, words", [
    ("ring", 64, "ranks 0-63 wait in MPI_Ssend for rank+1"),
    ("forgetful", 2, "rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Finalize"),
    ("deserted", 2, "rank 0 waits in MPI_Recv for any rank; rank 1 has exited"),
    ("windowed", 2, "rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Win_fence"),
])
def test_the_cycle_or_the_missing_rank_is_named(anywhere, stuck, way, size, words):
    job = anywhere.run(size, stuck, way, options=SOON)
    assert job.until(job.messages) == [f"mpiexec: deadlock: {words}"]


@each_transport
def test_no_call_lets_a_rank_through_another(cases, layout):
    ways = {
        "finalize": ("Barrier", "Finalize"),
        "late_finalize": ("Barrier", "Finalize"),
        "split": ("Allgather", "Comm_split"),
        "disconnect": ("Allreduce", "Comm_disconnect"),
        "merge": ("Allreduce", "Intercomm_merge"),
        "graph": ("Alltoall", "Dist_graph_create"),
        "window": ("Barrier", "Win_create_dynamic"),
        "win_free": ("Win_fence", "Win_free"),
        "close": ("File_sync for rank 1", "File_close for rank 0"),
        "open": ("Probe for rank 1", "File_open for rank 0"),
    }
    jobs = {way: cases.bare(2, "ranks_in_different_calls_wait", way, layout=layout, options=SOON)
            for way in ways}
    for way, (first, second) in ways.items():
        assert jobs[way].until(jobs[way].messages) == [
            f"mpiexec: deadlock: rank 0 waits in MPI_{first}; rank 1 waits in MPI_{second}"]
        assert jobs[way].out == ""


@each_transport
def test_the_limit_that_blocks_a_send_is_named(cases, layout):
    job = cases.bare(2, "a_flood_of_small_sends_needs_no_receive", layout=layout, options=SOON,
                     env={"MPIR_CVAR_UNEXPECTED_LIMIT": str(1 << 20)})
    assert job.until(job.messages) == [
        "mpiexec: deadlock: rank 0 waits in MPI_Barrier; rank 1 waits in MPI_Send for rank 0, at "
        "the limit of 1024 KiB of unreceived messages (MPIR_CVAR_UNEXPECTED_LIMIT)"]


def test_that_limit_follows_the_cgroup(cases, mpiexec):
    """Each of two ranks lends a quarter of its half of 16 MiB, beyond the first 16."""
    require_root()
    script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory &&
        echo 16777216 | tee memory.max >memory/memory.limit_in_bytes &&
        exec "$0" --bare a_flood_of_small_sends_needs_no_receive"""
    job = mpiexec.run(2, "unshare", "-m", "sh", "-c", script, cases.program(), options=SOON)
    assert "at the limit of 18 MiB" in job.until(job.messages)[0]


def test_threads_that_cannot_go_on_do_not_hide_it(anywhere, threads):
    ways = ["parked", "receiving", "joined", "openmp-pool", "openmp-region"]
    for way, job in start_each(anywhere, threads, ways, 2).items():
        assert job.until(job.messages) == [
            "mpiexec: deadlock: ranks 0-1 wait in MPI_Recv for any rank"], way


def test_nor_do_the_threads_of_a_file(cases):
    job = cases.bare(2, "waits_long_for_a_write", "absent", options=SOON)
    assert job.until(job.messages) == [
        "mpiexec: deadlock: rank 0 waits in MPI_Wait; rank 1 waits in MPI_Barrier"]


# No notice

def test_it_can_be_turned_off(mpiexec, stuck, outlast_the_limit):
    job = start_stuck(mpiexec, stuck, "cycle", options=["--deadlock-after", 0])
    outlast_the_limit(mpiexec)
    assert job.err == ""


def test_a_rank_that_computes_or_polls_is_no_deadlock(anywhere, stuck, outlast_the_limit):
    jobs = start_each(anywhere, stuck, ["straggler", "polling"], 4)
    outlast_the_limit(anywhere)
    for way, job in jobs.items():
        assert (job.release().wait(), job.err) == (0, ""), way


def test_nor_is_a_thread_that_can_go_on(anywhere, threads, outlast_the_limit):
    ways = ["computing", "sleeping", "reading", "shared", "signalled", "openmp-working"]
    jobs = start_each(anywhere, threads, ways, 2)
    outlast_the_limit(anywhere)
    for way, job in jobs.items():
        assert (job.release().wait(), job.err) == (0, ""), way


def test_nor_is_a_thread_that_might(remote, threads, outlast_the_limit):
    remote.command += ALL_NODES
    jobs = start_each(remote, threads, ["timed", "unseen", "accepting"], 2)
    outlast_the_limit(remote)
    for way, job in jobs.items():
        assert (job.running(), job.err) == (True, ""), way


def test_nor_is_a_write_that_is_at_the_disk(cases, mpiexec, outlast_the_limit):
    jobs = {way: cases.bare(2, "waits_long_for_a_write", way, options=SOON)
            for way in ["independent", "collective"]}
    outlast_the_limit(mpiexec)
    for way, job in jobs.items():
        assert (job.running(), job.err) == (True, ""), way


def test_nor_is_waiting_for_a_client_and_then_for_its_job(anywhere, stuck, outlast_the_limit):
    server = start_stuck(anywhere, stuck, "serving", options=SOON)
    outlast_the_limit(anywhere)
    port = server.until(lambda: re.search(r"port (.*)\n", server.out))[1]
    client = start_stuck(anywhere, stuck, "calling", 1, env={"PORT": port})
    outlast_the_limit(anywhere)
    assert client.release().wait() == 0
    assert server.wait() == 0
    assert server.err == ""


def test_time_in_suspension_does_not_count(anywhere, stuck, outlast_the_limit):
    job = start_stuck(anywhere, stuck, "cycle", 2, options=["--deadlock-after", 4])
    rank = next(process for process in job.alive() if process.name == stuck.name)
    time.sleep(1.5)  # by when a rank has usually told of its wait
    rank.signal(signal.SIGSTOP)
    outlast_the_limit(anywhere)
    assert job.err == ""
    continued = time.monotonic()
    rank.signal(signal.SIGCONT)
    assert job.until(job.messages) == [CYCLE]
    assert time.monotonic() > continued + 4


def test_bytes_in_flight_are_no_deadlock(remote, cluster, stuck, outlast_the_limit):
    job = start_stuck(remote, stuck, "slow_link", 2, options=[*ALL_NODES, *SOON])
    assert job.until(lambda: job.out.count("connected") == 2)
    cluster.firewall("node2", "tcp dport != 22 drop")
    job.release()
    outlast_the_limit(remote)
    report_with(["rank 0: waits in MPI_Recv for rank 1 (tag 0, MPI_COMM_WORLD)",
                 "rank 1: waits in MPI_Recv for rank 0 (tag 0, MPI_COMM_WORLD)"], remote, job)
    cluster.as_root("node2", "nft", "flush ruleset")
    assert job.wait() == 0
    assert job.err == ""
