"""Signals sent to mpiexec."""

import os
import signal
import time

import pytest

from harness.launcher import rank_numbers
from harness.processes import look_up
from harness.scenes import ENDING_SIGNALS, NO_GRACE_LIMIT, listeners, senders, signal_name, sleepers
from harness.waiting import allow_for_mistakes
from ranks.steps import emit, gate, idle, record, save

STUBBORN = "trap '' TERM INT HUP; record rank; idle"


def all_caught(job):
    return job.until(lambda: all(senders(job)))


@pytest.mark.parametrize("number", ENDING_SIGNALS, ids=signal_name)
def test_status_of_an_interrupted_job(launch, number):
    assert sleepers(launch, options=NO_GRACE_LIMIT).signal(number).wait() == 128 + number


def test_mpiexec_dies_of_sigint_itself(launch):
    job = sleepers(launch).signal(signal.SIGINT)
    job.wait()
    assert job.child.returncode == -signal.SIGINT


@pytest.mark.parametrize("number", [*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2],
                         ids=signal_name)
def test_each_rank_gets_the_signal_once_and_may_finish(launch, number):
    job = listeners(launch, number, options=NO_GRACE_LIMIT)
    os.killpg(job.child.pid, number)
    assert all_caught(job)
    allow_for_mistakes()
    assert job.release().wait() == (128 + number if number in ENDING_SIGNALS else 0)
    assert job.count("done.*") == 4
    assert senders(job) == [["hydra_proxy"]] * 4


def test_slow_checkpoints_finish_after_sigterm(launch):
    def program(rank):
        def checkpoint(*_):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(0.5 * (rank + 1))
            save(f"checkpoint.{rank}")
            os._exit(0)

        signal.signal(signal.SIGTERM, checkpoint)
        record("rank")
        idle()

    job = launch.py(4, program).ready().signal(signal.SIGTERM)
    assert job.survivors() == []
    assert job.count("checkpoint.*") == 4


@pytest.mark.parametrize("options", [[], ["--grace", "1"]], ids=["default", "short"])
def test_ranks_that_ignore_sigterm_are_killed_after_the_grace(launch, options):
    job = launch.sh(4, STUBBORN, options=options).ready().signal(signal.SIGTERM)
    assert job.wait() == 128 + signal.SIGTERM
    assert job.survivors() == []


def test_a_second_sigint_kills(launch):
    job = listeners(launch, signal.SIGINT, options=NO_GRACE_LIMIT).signal(signal.SIGINT)
    assert all_caught(job)
    allow_for_mistakes()
    assert job.signal(signal.SIGINT).wait() == 128 + signal.SIGINT
    assert job.survivors() == []


def test_two_sigints_in_quick_succession_count_once(mpiexec):
    """timeout(1), for one, signals both its child and the child's process group."""
    def ranks_may_finish():
        job = listeners(mpiexec, signal.SIGINT, options=NO_GRACE_LIMIT).signal(signal.SIGINT)
        time.sleep(0.01)
        job.signal(signal.SIGINT)
        allow_for_mistakes()
        job.release().wait()
        return job.count("done.*") == 4

    # A busy machine can draw the two apart, which makes them two.
    assert any(ranks_may_finish() for _ in range(5))


def test_suspend_and_resume(launch):
    def program(rank):
        record("rank")
        gate()
        emit(b"%d\n" % rank)

    job = launch.py(4, program).ready().signal(signal.SIGTSTP)
    assert job.until(lambda: all(rank.stopped() for rank in job.recorded("rank")))
    assert job.until(look_up(job.child.pid).stopped)
    assert job.signal(signal.SIGCONT).release().wait() == 0
    assert job.lines() == rank_numbers(4)


def test_a_suspended_job_can_be_killed(launch):
    job = sleepers(launch).signal(signal.SIGTSTP)
    assert job.until(look_up(job.child.pid).stopped)
    assert job.signal(signal.SIGKILL).survivors() == []


def test_sigterm_reaches_a_stopped_rank(launch):
    job = sleepers(launch, options=["--grace", "1"])
    rank = job.recorded("rank")[1]
    rank.signal(signal.SIGSTOP)
    assert job.until(rank.stopped)
    assert job.signal(signal.SIGTERM).survivors() == []


def test_sigusr1_to_a_proxy_is_harmless(launch):
    job = launch.sh(4, "trap '' USR1; record rank; gate; echo $RANK").ready()
    for parent in {rank.parent for rank in job.recorded("rank")}:
        look_up(parent).signal(signal.SIGUSR1)
    allow_for_mistakes()
    assert job.release().wait() == 0
    assert job.lines() == rank_numbers(4)


def test_a_stopped_rank_gets_to_handle_sigterm(launch):
    job = listeners(launch, signal.SIGTERM, options=NO_GRACE_LIMIT)
    rank = job.recorded("rank")[2]
    rank.signal(signal.SIGSTOP)
    assert job.until(rank.stopped)
    assert all_caught(job.signal(signal.SIGTERM))
    assert job.release().wait() == 128 + signal.SIGTERM
