"""One-sided communication on the embedded runtime: its other paths, progress and lost members."""

import re
import resource
import signal

import pytest

from harness.cases import NO_PTRACE, RENDEZVOUS, each_transport, spread
from harness.runtime import sanitizers_of


@pytest.mark.parametrize("layout", ["shm", "mixed"])
@pytest.mark.parametrize("env", [NO_PTRACE, NO_PTRACE | RENDEZVOUS], ids=["eager", "rendezvous"])
def test_windows_without_ptrace(cases, env, layout):
    cases.check(3, "rma", layout=layout, env=env)


@pytest.mark.parametrize("layout", ["shm", "mixed"])
def test_fences_of_a_window_with_many_members(cases, layout):
    cases.check(7, "batches", "fences", layout=layout)


@pytest.mark.parametrize("layout", ["shm", "mixed"])
def test_threads_share_a_window(cases, layout):
    assert cases.bare(3, "threads_share_a_window", layout=layout).wait() == 0


@each_transport
def test_threads_use_fences_on_windows_of_their_own(cases, layout):
    assert cases.bare(2, "threads_use_fences_on_windows_of_their_own", layout=layout).wait() == 0


def test_a_flush_waits_for_its_own_rank_alone(cases):
    assert cases.bare(3, "a_flush_waits_for_its_own_rank_alone", layout="tcp").wait() == 0


def test_a_flood_of_operations_is_held_back(cases, prefix):
    env = {"ASAN_OPTIONS": "quarantine_size_mb=1"} if sanitizers_of(prefix) else {}
    assert cases.bare(2, "a_flood_of_operations_is_held_back", layout="tcp", env=env).wait() == 0


@pytest.mark.parametrize("flavor, layout, env, threads", [
    ("allocated", "shm", {}, "0"),
    ("allocated", "shm", NO_PTRACE, "0"),
    ("created", "shm", NO_PTRACE, "1"),
    ("allocated", "tcp", {}, "1"),
])
def test_a_window_has_a_thread_only_if_it_needs_one(cases, flavor, layout, env, threads):
    job = cases.bare(2, "count_the_threads_of_a_window", flavor, layout=layout, env=env)
    assert job.wait() == 0
    assert job.out.split() == [threads] * 2


@pytest.mark.parametrize("name", [
    "a_forked_child_writes_to_memory_of_its_own",
    "a_forked_child_writes_to_its_own_memory_beyond_a_limit_on_file_size",
    "a_forked_child_keeps_what_the_parent_overwrites_and_frees",
])
def test_memory_after_a_fork(cases, name):
    assert cases.bare(2, name).wait() == 0


def test_windows_and_files_leave_nothing_behind(cases):
    assert cases.bare(2, "windows_and_files_leave_nothing_behind", layout="tcp").wait(100) == 0


def test_windows_need_more_connections_than_a_rank_may_open_at_first(cases):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    job = cases.bare(16, "all_ranks_reach_all_windows", layout="tcp",
                     prepare=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, hard)))
    assert job.wait(100) == 0


@each_transport
def test_a_lost_member_is_an_error(cases, layout):
    job = cases.bare(2, "a_lost_member_of_a_window_is_an_error", layout=layout,
                     options=["-disable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert re.search(r"MPI_Win_fence.*rank 1 of the job", job.out)


@pytest.mark.parametrize("layout", ["shm", "tcp"])
def test_a_window_may_span_the_two_abis(cases, layout):
    case = ["--bare", "a_window_may_span_the_two_abis"]
    job = cases.start(1, *case, ":", "-n", 1, cases.program("mpich"), *case,
                      options=spread(layout, 2))
    assert job.wait() == 0
