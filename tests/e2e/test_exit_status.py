"""The status and the message for each way in which ranks that use no MPI can end."""

import signal

import pytest

from harness.launcher import rank_numbers, write_program
from harness.scenes import signal_name


def casualty(launch, fate, others="idle", **how):
    """Rank 5 of 8 meets its fate once all have started."""
    script = f'record rank; if [ "$RANK" = 5 ]; then gate; {fate}; else {others}; fi'
    return launch.sh(8, script, **how).ready().release()


def test_success(launch):
    job = launch.sh(4, "echo $RANK; echo aside >&2")
    assert job.wait() == 0
    assert job.lines() == rank_numbers(4)
    assert job.err == "aside\n" * 4
    assert job.survivors() == []


def test_the_highest_code_wins(launch):
    assert launch.sh(4, "set -- 1 4 2 0; shift $RANK; exit $1").wait() == 4


def test_a_failed_rank_is_named_at_once_and_the_others_finish(launch):
    job = casualty(launch, "exit 7", others="gate finish; : >done.$RANK")
    assert job.until(lambda: job.messages(r"rank 5 on \S+"))
    assert job.release("finish").wait() == 7
    assert job.count("done.*") == 7
    assert job.survivors() == []


def test_abort_on_failure_ends_the_others(launch):
    job = casualty(launch, "exit 7", options=["--abort-on-failure"])
    assert job.wait() == 7
    assert job.messages("rank 5 on ")
    assert job.survivors() == []


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGTERM],
                         ids=signal_name)
def test_a_rank_that_dies_of_a_signal_ends_the_job(launch, number):
    job = casualty(launch, f"kill -{number.value} $$")
    assert job.wait() == 128 + number
    [message] = job.messages()
    assert "rank 5 on " in message
    assert job.survivors() == []


def test_the_message_names_the_host(fake_nodes):
    job = casualty(fake_nodes, "kill -SEGV $$", options=["-hosts", "north:4,south:4"])
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.messages("rank 5 on south")


def test_victims_do_not_change_the_status(launch):
    job = casualty(launch, "kill -SEGV $$", others="trap 'exit 200' TERM; gate never")
    assert job.wait() == 128 + signal.SIGSEGV


def test_disable_auto_cleanup_lets_the_others_finish(launch):
    script = """
        trap '' USR1
        record rank
        gate
        [ "$RANK" != 1 ] || kill -KILL $$
        gate finish
        : >done.$RANK
    """
    job = launch.sh(4, script, options=["-disable-auto-cleanup"]).ready().release()
    assert job.until(lambda: job.messages("rank 1 on "))
    assert job.release("finish").wait() == 128 + signal.SIGKILL
    assert job.count("done.*") == 3


def test_abort_on_failure_can_be_taken_back(mpiexec):
    job = casualty(mpiexec, "exit 7", others="gate finish; : >done.$RANK",
                   options=["--abort-on-failure", "--no-abort-on-failure"])
    assert job.until(lambda: job.messages("rank 5 on "))
    assert job.release("finish").wait() == 7
    assert job.count("done.*") == 7


def test_disable_auto_cleanup_can_be_taken_back(mpiexec):
    job = casualty(mpiexec, "kill -KILL $$",
                   options=["-disable-auto-cleanup", "-enable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert job.messages("rank 5 on ")
    assert job.survivors() == []


def test_all_exit_codes_are_printed(fake_nodes):
    job = fake_nodes.sh(3, "exit $RANK", options=["-hosts", "a:2,b", "-print-all-exitcodes"])
    assert job.wait() == 2
    assert job.messages("exit codes") == ["mpiexec: exit codes: [a] 0,1 [b] 2"]


@pytest.mark.parametrize("name, status", [("absent-solver", 127), ("locked-solver", 126)])
def test_a_program_that_cannot_start_is_named_once(launch, home, name, status):
    write_program(home / "locked-solver", mode=0o644)
    job = launch.run(16, home / name)
    assert job.wait() == status
    assert len(job.messages(name)) == job.err.count("mpiexec: ") == 1
    assert job.survivors() == []


def test_a_missing_program_in_one_segment_ends_the_others(launch):
    job = launch.start("-n", 2, "sleep", 400, ":", "-n", 1, "absent-solver")
    assert job.wait() == 127
    assert job.survivors() == []


def test_missing_interpreter(launch, home):
    job = launch.run(4, write_program(home / "stranded", f"#!{home}/absent-shell\n"))
    assert job.wait() == 127
    assert job.messages("stranded: its interpreter, .*absent-shell")
    assert job.survivors() == []


@pytest.mark.parametrize("how", [{"options": ["--timeout", "1"]},
                                 {"env": {"MPIEXEC_TIMEOUT": "1"}},
                                 {"env": {"I_MPI_JOB_TIMEOUT": "0.1"}}],
                         ids=["option", "variable", "intel"])
def test_time_limit(launch, how):
    job = launch.sh(4, "idle", **how)
    assert job.wait() == 124
    assert len(job.messages()) == 1
    assert job.survivors() == []


def test_the_timeout_option_beats_the_variable(mpiexec):
    job = mpiexec.sh(1, "sleep 1.5", options=["--timeout", "1000"], env={"MPIEXEC_TIMEOUT": "1"})
    assert job.wait() == 0


def test_the_time_limit_ends_ranks_that_ignore_signals(launch):
    job = launch.sh(4, "trap '' TERM INT HUP; idle", options=["--timeout", "1", "--grace", "1"])
    assert job.wait() == 124
    assert job.survivors() == []
