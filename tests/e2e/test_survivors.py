"""However a job ends, it leaves no process and no file behind that it did not mean to."""

import gzip
import os
import signal
import subprocess
import time

import pytest

from harness.fake_ssh import fake_ssh
from harness.libraries import PROGRAMS
from harness.processes import look_up
from harness.scenes import ENDING_SIGNALS, NO_GRACE_LIMIT, bash, family, signal_name, sleepers
from harness.waiting import allow_for_mistakes, eventually

WITH_FILES = ["--pmix-eager"]  # A plain job makes no file that it could leave.

any_descendant = pytest.mark.parametrize("role", ["child", "daemon"])
any_ending_signal = pytest.mark.parametrize(
    "number", [*ENDING_SIGNALS, signal.SIGKILL], ids=signal_name)


def late_writers(launch, script="gate later; echo late", **how):
    """Two ranks that have succeeded. Each has left a child that runs the script."""
    return launch.sh(2, f"{{ {script}; }} & record rank", **how).ready()


def is_waiting(job):
    return job.until(lambda: job.messages(r"waiting for the output of \d leftover.*: .*\(pid"))


@pytest.mark.parametrize("options, script", [
    ([], "gate later; echo late"),
    (["--line-buffer"], "exec 7>&1 >&- 2>&-; gate later; echo late >&7"),
], ids=["pipe", "terminal-on-another-descriptor"])
def test_children_that_hold_the_output_are_named_and_waited_for(anywhere, options, script):
    job = late_writers(anywhere, script, options=options)
    assert is_waiting(job)
    assert job.release("later").wait() == 0
    assert job.lines() == ["late", "late"]
    assert job.survivors() == []


def test_slurm_keeps_the_step_for_children_that_hold_the_output(site):
    job = late_writers(site.salloc("-N2"))
    assert is_waiting(job)
    assert job.release("later").wait() == 0
    assert job.lines() == ["late", "late"]


def test_a_slow_compressor_writes_its_whole_file(launch):
    holder = "{ sleep 3.5; seq 1000; }"
    compressor = "(exec >out.gz 2>&-; sleep 4; gzip)"
    job = launch.sh(1, f"{holder} | {compressor} &")
    assert job.wait() == 0
    assert len(gzip.decompress(job.read("out.gz")).splitlines()) == 1000


def test_the_time_limit_ends_the_wait_for_children(launch):
    job = late_writers(launch, options=["--timeout", 2])
    assert job.wait() == 124
    assert job.survivors() == []


def test_children_that_are_waited_for_get_a_signal_and_time_to_act_on_it(anywhere):
    job = late_writers(anywhere, "trap 'sleep 0.5; echo saved; exit' TERM; gate later")
    assert is_waiting(job)
    assert job.signal(signal.SIGTERM).wait() == 128 + signal.SIGTERM
    assert job.lines() == ["saved", "saved"]
    assert job.survivors() == []


def test_a_proxy_that_is_slow_to_exit_is_not_taken_for_a_leftover(mpiexec, home):
    library = home / "slow_exit.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                    PROGRAMS / "slow_exit.c"], check=True)
    script = f"""[ "$destination" = b ] && export LD_PRELOAD={library}
                 ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 proxy"""
    job = mpiexec.start(*fake_ssh(home, script), "-hosts", "a,b", "--fanout", 1, "true")
    assert job.wait() == 0
    assert job.err == ""
    assert job.survivors() == []


def test_other_children_live_on_after_a_success(launch):
    job = launch.sh(2, "sleep 400 >/dev/null 2>&1 &")
    assert job.wait() == 0
    assert job.messages("no longer waiting for .* sleep")
    allow_for_mistakes()
    assert job.survivors(sparing=["sleep"]) == ["sleep"] * 2


def test_children_are_ended_and_named_after_a_failure(launch):
    job = launch.sh(2, "sleep 400 & exit 3")
    assert job.wait() == 3
    assert job.survivors() == []
    assert job.messages("ended .* sleep")


def test_children_get_a_moment_to_finish(launch):
    job = launch.sh(2, "{ sleep 0.2; echo late; } &")
    assert job.wait() == 0
    assert job.lines() == ["late", "late"]
    assert job.err == ""


def test_daemons_outlive_a_success(launch):
    job = family(launch, "daemon").release()
    assert job.wait() == 0
    allow_for_mistakes()
    assert job.survivors(sparing=["daemon"]) == ["daemon"] * 4


@any_descendant
def test_nothing_outlives_a_failure(launch, role):
    job = family(launch, role)
    job.recorded("rank")[2].signal(signal.SIGKILL)
    assert job.survivors() == []


@any_descendant
@any_ending_signal
def test_nothing_outlives_a_signal_to_mpiexec(launch, role, number):
    assert family(launch, role).signal(number).survivors() == []


@any_descendant
def test_nothing_outlives_the_parent_of_the_ranks(launch, role):
    job = family(launch, role).kill_parent_of_ranks()
    assert job.wait() == 1
    assert job.survivors() == []
    assert job.messages()


@any_descendant
def test_nothing_outlives_sigkill_to_the_process_group(launch, role):
    job = family(launch, role)
    os.killpg(job.child.pid, signal.SIGKILL)
    assert job.survivors() == []


@pytest.mark.parametrize("milliseconds", [0, 1, 2, 4, 8, 16, 32, 64])
def test_sigint_while_starting(launch, milliseconds):
    job = launch.sh(32, "record rank; idle", options=NO_GRACE_LIMIT)
    time.sleep(milliseconds / 1000)
    assert job.signal(signal.SIGINT).wait() == 128 + signal.SIGINT
    assert job.survivors() == []


def test_sigint_after_the_first_rank(launch):
    job = launch.sh(32, "record rank; idle", options=NO_GRACE_LIMIT)
    assert job.until(lambda: job.recorded("rank"))
    assert job.signal(signal.SIGINT).survivors() == []


@pytest.mark.parametrize("status", [0, 1])
def test_tmpdir_is_empty_after_ranks_exit(launch, status):
    assert launch.sh(2, f"exit {status}", options=WITH_FILES).wait() == status
    assert eventually(lambda: not os.listdir(launch.tmpdir))


@any_ending_signal
def test_tmpdir_is_empty_after_a_signal(launch, number):
    sleepers(launch, 2, options=WITH_FILES).signal(number).wait()
    assert eventually(lambda: not os.listdir(launch.tmpdir))


@pytest.mark.parametrize("where", ["local", "remote"])
def test_nothing_outlives_a_job_whose_guarded_proxy_is_stopped(mpiexec, home, where):
    hosts = [*fake_ssh(home), "-hosts", "a,b"] if where == "remote" else []
    # A local proxy has a guard only if mpiexec has inherited a child.
    # With this --node-timeout we send heartbeats while we wait, which must not prolong the wait.
    job = family(mpiexec, options=[*hosts, "--grace", 0.5, "--node-timeout", 16],
                 caller=bash('tail -f /dev/null & exec "$@"'))
    proxy = look_up(job.recorded("rank")[0].parent)
    proxy.signal(signal.SIGSTOP)
    assert job.until(proxy.stopped)
    assert job.signal(signal.SIGTERM).wait() == 128 + signal.SIGTERM
    assert job.survivors(sparing=["tail"]) == ["tail"]
