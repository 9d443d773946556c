"""The embedded runtime: flow control, waiting, lost peers, strangers, and what it leaves behind."""

import os
import re
import resource
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness.case_sources import summary
from harness.cases import NO_PTRACE, RENDEZVOUS, each_transport, spread
from harness.needs import require
from harness.waiting import eventually


@each_transport
@pytest.mark.parametrize("name", [
    "a_small_send_arrives_while_its_sender_computes",
    "many_small_sends_arrive_while_their_sender_computes",
    "small_partitions_arrive_while_their_sender_computes",
    "a_post_arrives_while_its_target_computes",
    "a_send_ends_while_its_receiver_computes",
    "a_freed_send_on_a_stream_goes_on_in_finalize",
    "a_flood_of_small_sends_needs_no_receive",
    "a_flood_keeps_its_order",
    "the_wait_after_a_cancel_is_local",
    "a_cancelled_send_holds_up_no_disconnect",
    "cancelled_sends_hold_up_no_end_of_a_session",
    "a_long_wait_sleeps",
    "a_buffered_send_survives_the_end_of_its_sender",
    "sends_that_nobody_receives_do_not_hold_up_the_end",
])
def test_progress(cases, home, name, layout):
    job = cases.bare(2, name, home / "signal", layout=layout)
    assert job.wait() == 0
    assert job.err == ""


@each_transport
@pytest.mark.parametrize("name, limit", [
    ("a_flood_is_held_back", 16 << 20),
    ("many_small_sends_arrive_while_their_sender_computes", 1 << 20),
    ("a_flood_keeps_its_order", 1 << 20),
    ("the_wait_after_a_cancel_is_local", 64 << 10),
    ("many_backlogged_sends_are_too_late_to_cancel", 64 << 20),
    ("messages_on_freed_communicators_are_discarded", 32 << 10),
])
def test_progress_under_a_limit(cases, home, name, limit, layout):
    job = cases.bare(2, name, home / "signal", layout=layout,
                     env={"MPIR_CVAR_UNEXPECTED_LIMIT": str(limit)})
    assert job.wait() == 0
    assert job.err == ""


@pytest.mark.parametrize("name", [
    "many_receives_and_messages_meet_in_reverse_order",
    "many_synchronous_sends_are_cancelled_in_reverse_order",
    "many_synchronous_sends_are_confirmed",
    "many_requests_end_in_a_loop_of_waits_for_any",
])
def test_cost_grows_no_faster_than_the_work(cases, name):
    job = cases.bare(2, name)
    assert job.wait() == 0
    assert job.err == ""


@pytest.mark.parametrize("forbidden", ["never", "before-init", "after-init"])
def test_threads_need_no_membarrier(cases, forbidden):
    job = cases.bare(1, "a_second_thread_enters_while_the_first_is_busy", forbidden,
                     env={"VOLLEY_TEST_THREADS": "1"})
    assert job.wait() == 0
    assert job.err == ""


@pytest.mark.parametrize("layout", ["shm", "mixed"])
def test_what_a_wait_costs(cases, layout):
    job = cases.launcher.run(3, cases.prefix / "tests/mpi/cases_internal", "internal_progress",
                             options=spread(layout, 3))
    assert job.wait() == 0
    assert job.out == "5 cases passed on 3 ranks\n"


def test_pending_sends_do_not_hide_a_deadlock(cases):
    job = cases.bare(2, "a_deadlock_with_pending_sends", options=["--deadlock-after", 1],
                     env={"MPIR_CVAR_UNEXPECTED_LIMIT": str(1 << 20)})
    assert job.until(lambda: job.messages("deadlock: rank 0 waits in MPI_Recv for rank 1"))


def test_ranks_that_leave_finalize_first_have_not_died(cases):
    job = cases.bare(4, "ranks_that_leave_finalize_first_have_not_died", layout="mixed")
    assert job.wait() == 0
    assert job.err == ""


def test_a_message_of_more_than_4_gib(cases):
    assert cases.bare(2, "a_message_of_more_than_4_gib").wait(100) == 0


@pytest.mark.parametrize("env", [NO_PTRACE, RENDEZVOUS], ids=["no-ptrace", "rendezvous"])
def test_other_protocols(cases, env):
    cases.check(4, "a_posted_receive_gets_each_kind_of_send",
                "a_late_receive_gets_each_kind_of_send", "sendrecv_shifts_round_the_ring",
                layout="mixed", env=env)


def test_a_bad_control_variable_is_named(cases):
    job = cases.start(1, "p2p", env={"MPIR_CVAR_SHM_EAGER_LIMIT": "8k"})
    assert job.wait() == 1
    assert "MPIR_CVAR_SHM_EAGER_LIMIT=8k: it must be a number" in job.err


@each_transport
@pytest.mark.parametrize("how", ["recv", "any", "probe", "iprobe", "send", "barrier"])
def test_a_lost_peer_is_an_error(cases, how, layout):
    job = cases.bare(3, "a_lost_peer_is_an_error", how, layout=layout,
                     options=["-disable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert len(job.lines()) == 2
    assert all(re.search(r"rank \d of the job", line) for line in job.lines())


def test_a_sender_that_dies_with_an_open_offer(cases, home):
    job = cases.bare(3, "a_sender_that_dies_with_an_open_offer_holds_up_no_other", home / "signal",
                     layout="tcp", options=["-disable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert job.out == "received 2\n"


@each_transport
def test_a_peer_that_dies_in_its_second_session_is_lost(cases, layout):
    job = cases.bare(2, "a_peer_that_dies_in_its_second_session_is_lost", layout=layout,
                     options=["-disable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert job.out == "lost\n"


@pytest.mark.parametrize("absent", [0, 2])
def test_a_rank_that_never_initialises_ends_the_job(cases, mpiexec, absent):
    job = mpiexec.sh(3, f'[ $PMI_RANK = {absent} ] || exec "$1" p2p', cases.program())
    assert job.wait() == 1
    assert job.messages(f"rank {absent} on ")


@pytest.mark.parametrize("late", [0, 2])
def test_a_late_rank_is_waited_for(cases, mpiexec, late):
    job = mpiexec.sh(3, f'[ $PMI_RANK != {late} ] || sleep 2; exec "$1" matching', cases.program())
    assert job.wait() == 0
    assert job.out == summary(3, "matching")


@pytest.mark.parametrize("separate", ["0", "1", "?"])
def test_ranks_in_network_namespaces_of_their_own(cases, mpiexec, separate):
    require(subprocess.run(["unshare", "-n", "true"]).returncode == 0, "needs network namespaces")
    before = set(Path("/dev/shm").glob("volley-*"))
    script = f'case $PMI_RANK in {separate}) set unshare -n "$@";; esac; exec "$@"'
    job = mpiexec.sh(3, script, cases.prefix / "tests/mpi/cases_internal",
                     "a_message_rings_the_doorbell_of_its_receiver")
    assert job.wait() == 0
    assert job.out == "1 cases passed on 3 ranks\n"
    assert eventually(lambda: set(Path("/dev/shm").glob("volley-*")) <= before)


def test_a_small_limit_on_file_size_is_named(cases):
    job = cases.start(2, "p2p",
                      prepare=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
    assert job.wait() == 1
    assert "ulimit -f" in job.err


def paused_job(cases, home, layout):
    job = cases.bare(2, "ranks_talk_after_a_pause", home / "go", layout=layout)
    assert job.until(lambda: len(job.lines()) == 2)
    return job, [int(line) for line in job.lines()]


def test_shared_memory_has_no_name(cases, home):
    job, pids = paused_job(cases, home, "shm")
    with open(f"/proc/{pids[0]}/maps") as maps:
        shared = [line for line in maps if line.split()[1] == "rw-s"]
    assert shared and all("/memfd:volley" in line for line in shared)
    os.kill(pids[0], signal.SIGKILL)
    assert job.wait() == 128 + signal.SIGKILL


def test_strangers_at_a_listener_disturb_nobody(cases, home):
    job, pids = paused_job(cases, home, "tcp")
    sockets = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
    ports = [int(line.split()[3].rpartition(":")[2])
             for line in sockets for pid in pids if f"pid={pid}," in line]
    assert len(ports) == 2
    strangers = []
    for port in ports:
        for words in [b"", b"x" * 5000, *[b"half"] * 200]:
            strangers.append(socket.create_connection(("127.0.0.1", port)))
            strangers[-1].sendall(words)
    (home / "go").touch()
    assert job.wait() == 0
    for stranger in strangers:
        stranger.close()
