"""The embedded runtime: MPI_Init, sessions, MPI_Abort and fatal errors."""

import resource
import subprocess

import pytest

from harness.cases import ABIS, THROUGH_PMIX, each_transport

QUIET = [
    "finalize_deletes_attributes_while_mpi_works",
    "threads_make_communicators_at_once",
    "sessions_open_before_during_and_after_the_world",
    "a_session_has_its_handler_from_the_start",
    "errors_without_an_object_go_to_self_or_else_to_world",
]


def check_quiet_success(job):
    assert job.wait() == 0
    assert (job.out, job.err) == ("", "")


def alone(cases, *arguments):
    return subprocess.run([cases.program(), "--bare", *arguments], capture_output=True, text=True,
                          timeout=30)


@pytest.mark.parametrize("layout, abi", [("shm", "standard"), ("tcp", "mpich")])
@pytest.mark.parametrize("name", QUIET)
def test_a_job_begins_and_ends(cases, name, layout, abi):
    check_quiet_success(cases.bare(3, name, layout=layout, abi=abi))


@pytest.mark.parametrize("name", QUIET)
def test_a_process_begins_and_ends_without_a_launcher(cases, name):
    result = alone(cases, name)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("options", [[], ["-pmi-port"]], ids=["descriptor", "port"])
@pytest.mark.parametrize("layout", ["shm", "mixed"])
def test_signals_disturb_nothing(cases, layout, options):
    check_quiet_success(cases.bare(4, "a_timer_interrupts_the_start_and_the_waits", layout=layout,
                                   options=options))


@pytest.mark.parametrize("name", ["ranks_that_are_out_of_descriptors_still_wait",
                                  "shared_memory_outgrows_a_limit_on_file_size"])
def test_tight_limits(cases, name):
    check_quiet_success(cases.bare(3, name))


def test_a_node_has_more_ranks_than_one_may_open_files(cases):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    check_quiet_success(cases.bare(
        24, "threads_make_communicators_at_once",
        prepare=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, hard))))


@pytest.mark.parametrize("layout", ["shm", "mixed"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_printing_to_a_closed_stream_reaches_nothing_of_ours(cases, when, layout):
    check_quiet_success(cases.bare(3, "closed_standard_descriptors_stay_free", when, layout=layout))


def test_printing_to_a_closed_stream_does_not_reach_libpmix(cases, mpiexec):
    check_quiet_success(mpiexec.run(
        2, *THROUGH_PMIX, "LSAN_OPTIONS=detect_leaks=0", cases.program(), "--bare",
        "closed_standard_descriptors_stay_free", "before"))


@pytest.mark.parametrize("how, status", [("abort", 5), ("error", 1)])
def test_a_locked_stream_neither_stops_an_abort_nor_loses_the_others(cases, how, status):
    job = cases.bare(1, "end_while_a_thread_holds_streams", how)
    assert job.wait() == status
    assert (job.out.strip(), job.read("log")) == ("on stdout", b"in the log")
    assert ("MPI_Send" in job.err) == (how == "error")


def test_the_launcher_gives_the_universe_and_the_nodes(cases):
    job = cases.bare(3, "print_what_the_launcher_says", layout="mixed", options=["-usize", "9"])
    assert job.wait() == 0
    assert sorted(job.out.splitlines()) == [f"app 0 of 9, {count} here" for count in (1, 2, 2)]


@pytest.mark.parametrize("options, inherited", [
    ([], "mpi,system"),
    (["-memory-alloc-kinds", "rocm,mpi:alloc_mem"], "mpi,system,mpi:alloc_mem"),
])
def test_a_session_asks_for_memory_kinds_or_inherits_them(cases, options, inherited):
    check_quiet_success(cases.bare(2, "sessions_take_memory_kinds", inherited, options=options))


def test_the_initial_handler_holds_from_before_init_to_after_finalize(cases):
    options = ["-initial-errhandler", "mpi_errors_return"]
    check_quiet_success(cases.bare(2, "err_before_during_and_after_the_world", options=options))


def test_an_error_before_init_is_fatal(cases):
    result = alone(cases, "err_before_during_and_after_the_world")
    assert result.returncode == 1
    assert result.stderr == ("volley: MPI_Comm_rank: comm is not valid before MPI_Init "
                             "or after MPI_Finalize\n")


@pytest.mark.parametrize("abi", ABIS)
def test_a_fatal_error_is_one_line_with_the_rank_the_call_and_the_argument(cases, abi):
    job = cases.bare(3, "end_badly", "error", abi=abi)
    assert job.wait() == 1
    ours = [line for line in job.err.splitlines() if line.startswith("volley:")]
    assert ours == ["volley: rank 2: MPI_Send: dest is 7, but the communicator has ranks 0 to 2"]


@each_transport
@pytest.mark.parametrize("how, status", [("42", 42), ("256", 1), ("signal", 137)])
def test_the_first_cause_ends_the_job_and_its_victims_say_nothing(cases, layout, how, status):
    job = cases.bare(3, "end_badly", how, layout=layout)
    assert job.wait() == status
    assert "rank 2" in job.err
    assert "volley:" not in job.err


def test_a_process_without_a_launcher_aborts_with_its_code(cases):
    assert alone(cases, "end_badly", "42").returncode == 42
