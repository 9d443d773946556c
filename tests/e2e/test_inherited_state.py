"""Whatever state a shell or a careless parent leaves mpiexec in, ranks get a clean one."""

import os
import re
import resource
import signal

import pytest

from harness.launcher import rank_numbers
from harness.processes import look_up, parse_environment
from harness.scenes import bash, sleepers
from harness.streams import MB, take_all
from harness.waiting import allow_for_mistakes


def untouched_ranks(launch, **how):
    """Four ranks that run sleep itself, with no shell to alter their state."""
    def asleep():
        return [process for process in job.alive()
                if process.name == "sleep" and b"nanosleep" in process.read("wchan")]

    job = launch.run(4, "sleep", 400, **how)
    assert job.until(lambda: len(asleep()) == 4)
    return asleep()


def signal_set(process, field):
    bits = int(re.search(field + r":\s*(\w+)", process.read("status").decode())[1], 16)
    return {number for number in signal.valid_signals() if bits >> (number - 1) & 1}


def limit_descriptors(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_ranks_start_with_no_signal_ignored_or_blocked(launch):
    for rank in untouched_ranks(launch):
        assert signal_set(rank, "SigIgn") == set()
        assert signal_set(rank, "SigBlk") == set()


def test_nohup(launch):
    job = launch.sh(4, "record rank; gate; echo $RANK", caller=["nohup"]).ready()
    for rank in job.recorded("rank"):
        assert signal.SIGHUP in signal_set(rank, "SigIgn")
    job.signal(signal.SIGHUP)
    allow_for_mistakes()
    assert job.release().wait() == 0
    assert job.lines() == rank_numbers(4)


def test_an_ignored_sigint_stays_ignored(launch):
    """A script's `&` starts commands that way."""
    job = launch.sh(4, "record rank; gate",
                    prepare=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)).ready()
    job.signal(signal.SIGINT)
    allow_for_mistakes()
    assert job.release().wait() == 0


def test_an_ignored_sigchld_does_not_hide_the_status(launch):
    job = launch.sh(4, "exit $RANK", prepare=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert job.wait() == 3


def test_blocked_signals(launch):
    def block_all():
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

    assert launch.sh(4, "exit $RANK", prepare=block_all).wait() == 3
    job = sleepers(launch, options=["--grace", "1"], prepare=block_all)
    assert job.signal(signal.SIGTERM).wait() == 128 + signal.SIGTERM


@pytest.mark.parametrize("leaks", [0, 3])
def test_ranks_hold_only_stdio_and_pmi_fd(launch, streams, leaks):
    leaked = [streams.pipe()[1].fileno() for _ in range(leaks)]
    for rank in untouched_ranks(launch, pass_fds=leaked):
        pmi_fd = parse_environment(rank.read("environ"))["PMI_FD"]
        assert set(os.listdir(f"/proc/{rank.pid}/fd")) == {"0", "1", "2", pmi_fd}
        assert int(pmi_fd) >= 10, "wrapper scripts use the low descriptors"


def test_process_substitution_as_an_argument(mpiexec):
    job = mpiexec.run(1, "cat", caller=bash('"$@" <(echo first) <(echo second)'))
    assert job.wait() == 0
    assert job.out == "first\nsecond\n"


def test_process_substitution_as_stdout(launch):
    """The reader is mpiexec's child here, and must live to see the end of the output."""
    job = launch.sh(4, "echo $RANK", caller=bash('exec > >(sleep 0.5; sort); exec "$@"'))
    assert job.wait() == 0
    assert job.survivors() == []
    assert job.lines() == rank_numbers(4)
    assert job.err == ""


@pytest.mark.parametrize("ending", ["success", "signal", "lost proxy"])
def test_children_inherited_through_exec_are_left_alone(launch, ending):
    job = launch.sh(2, "record rank; gate", caller=bash('tail -f /dev/null & exec "$@"')).ready()
    if ending == "success":
        job.release()
    elif ending == "signal":
        job.signal(signal.SIGTERM)
    else:
        job.kill_parent_of_ranks()
    assert (job.wait() == 0) == (ending == "success")
    allow_for_mistakes()
    assert job.survivors(sparing=["tail"]) == ["tail"]


def test_the_status_of_an_inherited_child_is_not_the_jobs(launch):
    child = "until [ -e exit ]; do sleep 0.05; done; exit 9"
    job = launch.sh(2, "record rank; gate",
                    caller=bash(f'{{ {child}; }} & echo $! >child; exec "$@"')).ready()
    inherited = look_up(int(job.read("child")))
    assert job.release("exit").until(lambda: not inherited.now())
    assert job.release().wait() == 0
    assert job.err == ""


@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_the_callers_stdio_stays_blocking(launch, streams, number):
    stdio = {"stdin": streams.pipe()[0], "stdout": streams.pipe()[1], "stderr": streams.pipe()[1]}
    job = launch.sh(2, "echo out; echo err >&2; record rank; gate", **stdio).ready()
    if number:
        job.signal(number)
    else:
        job.release()
    job.wait()
    assert [name for name, file in stdio.items() if not os.get_blocking(file.fileno())] == []


def test_non_blocking_stdout_loses_nothing(launch, streams):
    reader, writer = streams.pipe()
    os.set_blocking(writer.fileno(), False)
    job = launch.sh(2, f"record rank; head -c {MB} /dev/zero", stdout=writer).ready()
    writer.close()
    allow_for_mistakes()
    received = len(take_all(reader))
    assert received == 2 * MB
    assert job.wait() == 0


def test_non_blocking_stdin_looks_ordinary_to_rank_0(launch, streams):
    reader, writer = streams.pipe()
    os.set_blocking(reader.fileno(), False)
    job = launch.sh(2, "record rank; cat", stdin=reader).ready()
    allow_for_mistakes()
    writer.write(b"late\n")
    writer.close()
    assert job.wait() == 0
    assert job.out == "late\n"


def test_closed_stdin(launch):
    job = launch.sh(4, "cat 2>/dev/null; echo $RANK", prepare=lambda: os.close(0))
    assert job.wait() == 0
    assert job.lines() == rank_numbers(4)


@pytest.mark.parametrize("first, last", [(1, 1), (2, 2), (0, 2)])
def test_a_silent_job_needs_no_stdio(launch, first, last):
    job = launch.sh(4, ": >done.$RANK", prepare=lambda: os.closerange(first, last + 1))
    assert job.wait() == 0
    assert job.count("done.*") == 4


def test_output_to_a_closed_stdout_is_reported_as_lost(launch):
    job = launch.sh(4, "echo one; gate; echo two", prepare=lambda: os.close(1))
    assert job.until(job.messages)
    assert job.release().wait() == 1
    assert len(job.messages("stdout is lost")) == 1
    assert job.survivors() == []


def test_a_deleted_working_directory_is_explained(launch, home):
    doomed = home / "doomed"
    doomed.mkdir()
    job = launch.run(2, "/bin/echo", "ran", cwd=doomed, prepare=doomed.rmdir)
    assert job.wait() == 2
    assert job.messages("current directory.*-wdir")
    assert job.out == ""


def test_wdir_escapes_a_deleted_working_directory(launch, home):
    doomed = home / "doomed"
    doomed.mkdir()
    job = launch.run(2, "/bin/pwd", options=["-wdir", home], cwd=doomed, prepare=doomed.rmdir)
    assert job.wait() == 0
    assert job.lines() == [str(home)] * 2


def test_a_low_soft_descriptor_limit_binds_only_the_ranks(launch):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    job = launch.run(64, "bash", "-c", "ulimit -Sn", prepare=limit_descriptors(32, hard))
    assert job.wait() == 0
    assert job.lines() == ["32"] * 64


def test_a_low_hard_descriptor_limit_is_explained(launch):
    job = launch.run(200, "sleep", 400, prepare=limit_descriptors(48, 48))
    assert job.wait() == 1
    assert len(job.messages("(?i)open files|descriptor")) == 1
    assert job.survivors() == []
