"""Jobs started from a shell on a terminal."""

import signal

import pytest

from harness.launcher import rank_numbers
from harness.scenes import NO_GRACE_LIMIT, bash, listeners, senders, sleepers
from harness.streams import take
from harness.terminal import AWAIT_FG, CTRL_C, CTRL_D, CTRL_Z, SUSPENDABLE, job_control
from harness.waiting import allow_for_mistakes

ECHO_INPUT = 'record rank; [ "$RANK" != 0 ] || cat'


def test_ctrl_c_reaches_each_rank_once(launch, streams):
    keyboard, device = streams.terminal()
    job = listeners(launch, signal.SIGINT, options=NO_GRACE_LIMIT, terminal=device)
    keyboard.write(CTRL_C)
    assert job.until(lambda: all(senders(job)))
    allow_for_mistakes()
    assert job.release().wait() == 128 + signal.SIGINT
    assert senders(job) == [["hydra_proxy"]] * 4


def test_ctrl_c_stops_a_shell_loop(launch, streams):
    keyboard, device = streams.terminal()
    job = sleepers(launch, terminal=device,
                   caller=bash('for round in 1 2; do echo $round >>rounds; "$@"; done'))
    keyboard.write(CTRL_C)
    assert job.wait() == 128 + signal.SIGINT
    assert job.read("rounds") == b"1\n"


def test_ctrl_z_suspends_the_job_and_fg_resumes_it(launch, streams):
    keyboard, device = streams.terminal()
    job = launch.sh(4, ECHO_INPUT + "; exec sleep 400", **job_control(device, SUSPENDABLE)).ready()
    ranks = job.recorded("rank")
    assert job.until(lambda: all(rank.now().state == "S" for rank in ranks))
    keyboard.write(CTRL_Z)
    assert job.until(lambda: job.count("suspended"))
    assert job.until(lambda: all(rank.stopped() for rank in ranks))

    job.release("fg")
    assert job.until(lambda: not any(rank.stopped() for rank in ranks))
    keyboard.write(b"typed after fg\n")
    assert job.until(lambda: job.out == "typed after fg\n")


def test_ctrl_z_reaches_each_rank_once(launch, streams):
    keyboard, device = streams.terminal()
    job = listeners(launch, signal.SIGTSTP, **job_control(device, SUSPENDABLE))
    keyboard.write(CTRL_Z)
    assert job.until(lambda: job.count("suspended") and all(senders(job)))
    allow_for_mistakes()
    assert job.release("fg").release().wait() == 0
    assert senders(job) == [["hydra_proxy"]] * 4


def test_typed_input_reaches_rank_0(launch, streams):
    keyboard, device = streams.terminal()
    job = launch.sh(2, ECHO_INPUT, terminal=device).ready()
    keyboard.write(b"typed\n" + CTRL_D)
    assert job.wait() == 0
    assert job.out == "typed\n"


def test_a_background_job_leaves_typed_input_alone(launch, streams):
    keyboard, device = streams.terminal()
    job = launch.sh(2, "record rank; gate; echo $RANK",
                    **job_control(device, '"$@" 2>>err & wait $!')).ready()
    keyboard.write(b"meant for the shell\n")
    allow_for_mistakes()
    assert job.release().wait() == 0
    assert job.lines() == rank_numbers(2)
    assert take(device, 100) == b"meant for the shell\n"


def test_a_background_job_reads_input_after_fg(launch, streams):
    keyboard, device = streams.terminal()
    job = launch.sh(2, ECHO_INPUT, **job_control(device, f'"$@" 2>>err & {AWAIT_FG}')).ready()
    keyboard.write(b"typed ahead\n" + CTRL_D)
    allow_for_mistakes()
    assert job.release("fg").wait() == 0
    assert job.out == "typed ahead\n"


def test_closing_the_terminal_ends_the_job(launch, streams):
    keyboard, device = streams.terminal()
    job = sleepers(launch, terminal=device, stdout=device)
    keyboard.close()
    assert job.wait() == 128 + signal.SIGHUP
    assert job.survivors() == []


@pytest.mark.parametrize("sender", ["kernel", "shell"])
def test_closing_the_terminal_gives_ranks_sighup_and_their_grace(launch, streams, sender):
    keyboard, device = streams.terminal()
    how = {"terminal": device} if sender == "kernel" else {"stdin": device}
    job = listeners(launch, signal.SIGHUP, options=NO_GRACE_LIMIT, **how)
    keyboard.close()
    if sender == "shell":  # It passes the signal on after reading has begun to fail.
        allow_for_mistakes()
        job.signal(signal.SIGHUP)
    assert job.until(lambda: all(senders(job)))
    allow_for_mistakes()
    assert job.release().wait() == 128 + signal.SIGHUP
    assert job.count("done.*") == 4


def test_a_job_that_ignores_sighup_outlives_its_terminal(launch, streams):
    keyboard, device = streams.terminal()
    job = launch.sh(2, "record rank; gate; echo $RANK", terminal=device,
                    prepare=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)).ready()
    keyboard.close()
    allow_for_mistakes()
    assert job.release().wait() == 0
    assert job.lines() == rank_numbers(2)
