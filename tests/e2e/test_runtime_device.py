"""Buffers in GPU memory, on the stand-in for the CUDA driver that tests/cuda/README.md describes.
It fails any process that leaks or misuses what it got from the driver.

VOLLEY_TEST_ALL_JOBS=1 adds sizes and layouts for which CI has no time."""

import ctypes
import itertools
import os

import pytest

from harness.case_sources import all_cases
from harness.cases import ABIS, Cases
from harness.libraries import PROGRAMS, peer

MISUSED = 70  # the status with which the stand-in ends a process
LARGE = (1 << 20) + 5  # as in tests/mpi/device/gpu.h
THREADS = {"VOLLEY_TEST_THREADS": "1"}

JOBS = {"3-shm": (3, "shm", {}), "2-tcp-threads": (2, "tcp", THREADS), "2-ofi": (2, "ofi", {})}
CHAPTERS = ["p2p", "datatype", "coll", "rma", "io", "stream"]
# These would add the least, since the chapter uses the transport only as p2p does.
NOT_IN_CI = {("3-shm", "datatype"), ("2-ofi", "datatype"), ("2-ofi", "coll"), ("2-ofi", "io")}
if os.environ.get("VOLLEY_TEST_ALL_JOBS"):
    NOT_IN_CI.clear()
    JOBS |= {"1": (1, "shm", {}), "2-shm": (2, "shm", {}), "3-tcp": (3, "tcp", {}),
             "4-shm-threads": (4, "shm", THREADS), "5-mixed": (5, "mixed", {})}

ROUTES = {"ipc": {}, "ipc-off": {"env": {"MPIR_CVAR_GPU_IPC": "0"}},
          "ipc-refused": {"env": {"VOLLEY_TEST_CUDA_NO_IPC": "1"}}, "tcp": {"layout": "tcp"}}

# Cases that make no sense with marked buffers.
UNMARKABLE = {
    "a_narrow_operation_gets_a_large_count_in_pieces",  # Its buffers are shorter than it says.
    "a_write_may_be_longer_than_one_system_call_takes",  # It counts calls, and staging takes more.
    "a_window_describes_itself",  # These two get a window's address back, which has the mark.
    "other_windows_tell_what_loads_can_reach",
    "a_window_on_a_large_block_from_alloc_mem_is_mapped",  # Peers cannot map device memory so.
}


@pytest.fixture
def stand_in(mpiexec, build):
    """Jobs find the stand-in as their driver. This is its folder."""
    folder = build / "tests/cuda/lib"
    mpiexec.env["LD_LIBRARY_PATH"] = str(folder)
    return folder


@pytest.fixture
def device_cases(mpiexec, prefix, stand_in):
    return Cases(mpiexec, prefix, "cases_device")


@pytest.fixture
def counts(mpiexec, home):
    """counts(name) lists that count of each process that has used the stand-in."""
    path = home / "counts"
    mpiexec.env["VOLLEY_TEST_CUDA_COUNTS"] = str(path)

    def read(name):
        words = (word.split("=") for word in path.read_text().split())
        return [int(value) for key, value in words if key == name]
    return read


def test_the_stand_in_behaves_like_a_driver(device_cases):
    device_cases.check(2, "driver_facts")


@pytest.mark.parametrize("size, name, words", [
    (1, "leak_a_stream", "at exit: a stream was not destroyed"),
    (1, "leak_an_event", "at exit: an event was not destroyed"),
    (1, "leak_pinned_memory", "at exit: host memory is still registered"),
    (1, "free_under_a_copy", "cuMemFree_v2: a stream has yet to use the block"),
    (1, "copy_past_a_block", "cuMemcpy: 9 bytes at offset 0 leave a block of 8"),
    (1, "call_from_a_host_function", "a host function may not call CUDA"),
    (2, "leave_a_handle_open", "at exit: an IPC handle is still open"),
    (2, "close_a_handle_twice", "is not open, or was closed before"),
    (2, "read_a_freed_block_of_a_peer", "has been freed, and its mapping is stale"),
    (2, "free_under_a_copy_of_a_peer", "another process has yet to finish a copy"),
])
def test_the_stand_in_reports_a_misuse(device_cases, size, name, words):
    job = device_cases.bare(size, name)
    assert job.wait() == MISUSED
    assert words in job.err


@pytest.mark.parametrize("job, chapter", [pair for pair in itertools.product(JOBS, CHAPTERS)
                                          if pair not in NOT_IN_CI])
def test_a_chapter_with_marked_buffers(cases, stand_in, counts, job, chapter):
    size, layout, env = JOBS[job]
    names = [case.name for case in all_cases()
             if case.is_chosen_by([chapter]) and "standard" in case.abis
             and case.name not in UNMARKABLE]
    cases.check(size, *names, layout=layout, env=env,
                options=["-genv", "LD_PRELOAD", stand_in / "marking.so"])
    assert min(counts("bytes_to_host")) > 0 and min(counts("bytes_to_device")) > 0


@pytest.mark.parametrize("job", JOBS)
def test_device_buffers(device_cases, stand_in, job):
    size, layout, env = JOBS[job]
    # libfabric's options replace LD_LIBRARY_PATH.
    preload = ["-genv", "LD_PRELOAD", stand_in / "libcuda.so.1"] if layout == "ofi" else []
    device_cases.check(size, "device_messages", "device_types", "device_collectives",
                       "device_windows", "device_files", "device_streams", layout=layout, env=env,
                       options=preload)


@pytest.mark.parametrize("abi", ["mpich", "ompi"])
def test_cuda_streams_in_other_abis(device_cases, abi):
    device_cases.check(2, "device_streams", abi=abi)


def test_a_block_is_opened_once_for_many_messages(device_cases, counts):
    device_cases.check(2, "messages_lie_at_offsets_into_one_block")
    assert counts("ipc_opens") == [1, 1]
    assert counts("bytes_by_ipc") == [4 * LARGE] * 2


def test_a_new_block_at_an_old_address_is_opened_anew(device_cases, counts):
    device_cases.check(2, "blocks_are_freed_and_allocated_again")
    assert counts("ipc_opens") == [6, 6]
    assert counts("bytes_by_ipc") == [9 * LARGE] * 2


def test_a_freed_neighbour_does_not_end_ipc(device_cases, counts):
    device_cases.check(2, "a_block_follows_a_neighbour_that_has_been_freed")
    assert counts("ipc_opens") == [3, 3]


@pytest.mark.parametrize("bound, opens", [(4, 24), (12, 12)])
def test_the_cache_of_handles_is_bounded(device_cases, counts, bound, opens):
    """The case goes through twelve blocks twice."""
    device_cases.check(2, "more_blocks_are_used_than_the_cache_holds",
                       env={"MPIR_CVAR_GPU_IPC_CACHE_SIZE": str(bound)})
    assert counts("ipc_opens") == [opens] * 2
    assert counts("ipc_most_open") == [bound] * 2


@pytest.mark.parametrize("route", ["ipc-off", "ipc-refused", "tcp"])
def test_without_ipc_messages_are_staged(device_cases, counts, route):
    device_cases.check(2, "device_ipc", **ROUTES[route])
    assert counts("ipc_opens") == [0, 0]


@pytest.mark.parametrize("route", ["ipc", "ipc-off", "tcp"])
def test_a_large_send_is_given_up(device_cases, route):
    device_cases.check(2, "device_interruptions", **ROUTES[route])


@pytest.mark.parametrize("route", ["ipc", "ipc-off", "tcp"])
@pytest.mark.parametrize("casualty", ["sender", "receiver"])
def test_a_rank_dies_during_a_large_message(device_cases, route, casualty):
    job = device_cases.bare(2, "a_rank_dies_during_a_device_message", casualty,
                            options=["--disable-auto-cleanup"], **ROUTES[route])
    assert job.wait() == 137
    assert job.out == "the survivor got an error, and finalised\n"
    assert "stand-in" not in job.err


@pytest.mark.parametrize("name", [
    "the_driver_starts_before_mpi",
    "the_driver_starts_after_mpi",
    "the_driver_starts_after_plug_ins_have_come_and_gone",
    "a_constructor_may_wait_for_a_thread_of_the_library",
    "only_one_rank_has_the_driver",
    "the_device_is_reset_between_messages_and_before_the_end",
])
def test_the_life_of_the_driver(device_cases, name):
    job = device_cases.bare(2, name)
    assert (job.wait(), job.err) == (0, "")


def machine_has_a_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.mark.parametrize("abi", ABIS)
@pytest.mark.parametrize("has_stand_in", [True, False])
def test_support_is_reported(device_cases, mpiexec, abi, has_stand_in):
    if not has_stand_in:
        del mpiexec.env["LD_LIBRARY_PATH"]
    answer = "yes" if has_stand_in or machine_has_a_driver() else "no"
    job = device_cases.bare(1, "cuda_is_supported_where_there_is_a_driver", answer, abi=abi)
    assert (job.wait(), job.err) == (0, "")


def test_mpi4py_takes_a_cuda_array(mpiexec, embedded, stand_in, counts):
    job = mpiexec.run(2, peer("mpich5") / "bin/python", PROGRAMS / "cuda_array.py",
                      options=embedded)
    assert job.wait() == 0
    assert job.lines() == ["0 received={2} total={3}", "1 received={1} total={3}"]
    assert min(counts("bytes_by_ipc")) > 0
