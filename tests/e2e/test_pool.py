"""--pool: its command, its queue, and what happens to it when jobs fail or it is interrupted."""

import json
import os
import signal

import pytest

from harness.launcher import write_program
from harness.pool import Pool, script_in_pool
from harness.terminal import CTRL_C
from harness.waiting import allow_for_mistakes, eventually

TWO_NODES = ["-launcher", "fork", "-hosts", "a:1,b:1"]
LAYOUTS = {"this-machine": ["-ppn", "1"],
           "through-an-agent": ["-launcher", "fork", "-hosts", "a:1"]}


@pytest.fixture(params=LAYOUTS)
def one_slot(request, mpiexec):
    return Pool(mpiexec, *LAYOUTS[request.param])


# The command


def test_the_command_runs_once_and_gives_the_status(mpiexec, streams):
    job = script_in_pool(mpiexec, "read -r line; echo $line; exit 7", *TWO_NODES,
                         stdin=streams.pipe_with(b"input\n"))
    assert job.wait() == 7
    assert (job.out, job.err) == ("input\n", "")
    assert job.survivors() == []


def test_without_a_command_there_is_a_shell(mpiexec, home):
    shell = write_program(home / "shell", '#!/bin/sh\necho "${VOLLEY_POOL%%-[0-9]*}"\n')
    job = mpiexec.start("--pool", env={"SHELL": str(shell)})
    assert (job.wait(), job.out) == (0, "volley-pool\n")


def test_a_command_that_does_not_exist(mpiexec):
    job = mpiexec.start("--pool", "no-such-command")
    assert job.wait() == 127
    assert job.messages("no-such-command")


def test_a_colon_belongs_to_the_command(mpiexec):
    job = mpiexec.start("--pool", *TWO_NODES, mpiexec.command[0], "-n", 1, "echo", "x", ":",
                        "-n", 1, "echo", "y")
    assert (job.wait(), job.lines()) == (0, ["x", "y"])


def test_the_command_inherits_descriptors(mpiexec, home):
    with open(home / "extra", "w") as extra:
        job = script_in_pool(mpiexec, f"echo kept >&{extra.fileno()}", pass_fds=[extra.fileno()])
        assert job.wait() == 0
    assert (home / "extra").read_text() == "kept\n"


@pytest.mark.parametrize("options, complaint", [
    (["--pool", "-n", 2, "true"], "-n is an option of a job"),
    (["--pool", "--fanout", 2, "true"], "a pool has no fan-out"),
    (["--tasks", "list", "--dry-run"], "--tasks has no dry run"),
    (["--tasks", "list", "--report", "r"], "would overwrite each other's report"),
    (["--tasks", "list", "--profile=p.html"], "would overwrite each other's profile"),
    (["--tasks", "list", "-outfile", "o"], "would overwrite each other's output"),
    (["--tasks", "list", "--output-filename", "o"], "would overwrite each other's output"),
    (["--resume", "true"], "--resume goes only with --tasks"),
    (["-launcher", "pool", "true"], "'pool' is not a launcher"),
])
def test_options_that_would_have_no_effect_are_refused(mpiexec, options, complaint):
    job = mpiexec.start(*options)
    assert job.wait() == 2
    assert job.messages(complaint)


def test_a_node_that_cannot_be_reached_keeps_the_command_from_running(mpiexec):
    job = mpiexec.start("--pool", "-hosts", "elsewhere", "echo", "ran")
    assert (job.wait(), job.out) == (1, "")
    assert job.messages("cannot start on elsewhere")
    assert job.survivors() == []


def test_a_pool_in_a_pool_is_the_same_pool(one_slot):
    job = one_slot.start("--pool", "sh", "-c", "echo $VOLLEY_POOL")
    assert (job.wait(), job.out) == (0, f"{one_slot.name}\n")
    job = one_slot.start("--pool", "-ppn", 2, "true")
    assert job.wait() == 2
    assert job.messages("-ppn is for a new pool")


def test_jobs_that_reach_the_pool_after_its_command_has_ended(mpiexec):
    job = script_in_pool(mpiexec, "(sleep 0.2; mpiexec -n 1 echo a; mpiexec -n 1 echo b) &")
    assert (job.wait(), job.out, job.err) == (0, "a\nb\n", "")


def test_a_process_that_the_command_leaves_does_not_keep_the_pool(mpiexec):
    job = script_in_pool(mpiexec, "until [ -e go ]; do sleep 0.05; done >/dev/null 2>&1 &")
    assert job.wait() == 0
    assert job.release().survivors() == []


def test_jobs_that_the_command_leaves_are_waited_for(one_slot):
    running, waiting = one_slot.hold(1).ready(), one_slot.queue(1)
    one_slot.job.release()
    assert one_slot.job.until(lambda: one_slot.job.messages("waiting for 2 jobs"))
    assert [running.release().wait(), waiting.release().wait(), one_slot.job.wait()] == [0, 0, 0]


# A job is as always


def test_input_output_and_status(one_slot, streams):
    job = one_slot.sh(2, "cat; echo $RANK >&2; exit $((RANK * 3))", "-l",
                      stdin=streams.pipe_with(b"input\n"))
    assert job.wait() == 3
    assert job.out == "[0] input\n"
    assert {"[0] 0", "[1] 1"} < set(job.err.splitlines())


def test_much_output_arrives_whole(one_slot):
    job = one_slot.start("-n", 1, "seq", 2_000_000)
    assert job.wait() == 0
    assert job.out.split() == [str(number + 1) for number in range(2_000_000)]


def test_a_reader_that_stalls_holds_up_no_other_job(mpiexec, streams):
    pool = Pool(mpiexec, *TWO_NODES)
    _, writer = streams.pipe()
    pool.sh(1, "record rank; exec yes", stdout=writer).ready()
    assert pool.start("-n", 1, "true").wait() == 0
    allow_for_mistakes()
    assert pool.job.memory_of_machinery() < 200 << 20


def test_an_mpi_program_spawns_within_its_part(mpiexec, compiled):
    pool = Pool(mpiexec, *TWO_NODES)
    pool.hold(1).ready()
    job = pool.start("-n", 1, compiled("volley", "spawn_self"), "b")
    assert (job.wait(), job.out.split()[:2]) == (0, ["child", "on"])
    job = pool.start("-n", 1, compiled("volley", "spawn_self"), "a")
    assert job.wait() != 0
    assert "cannot start on a: the job has no room there in its pool" in job.err


def test_ranks_get_the_environment_of_their_own_mpiexec(mpiexec):
    job = script_in_pool(
        mpiexec, "unset GONE; CHANGED=new mpiexec -n 1 sh -c 'echo $CHANGED,$GONE,$VOLLEY_POOL'",
        *TWO_NODES, env={"GONE": "old", "CHANGED": "old"})
    assert (job.wait(), job.out) == (0, "new,,\n")


def test_ranks_hold_no_descriptor_of_the_pool(one_slot, mpiexec):
    listing = ["-n", 1, "--dialect", "openmpi", "ls", "/proc/self/fd"]
    alone, inside = mpiexec.start(*listing), one_slot.start(*listing)
    assert [alone.wait(), inside.wait()] == [0, 0]
    assert len(inside.lines()) == len(alone.lines())


def test_a_job_can_be_inspected_and_reported_on(one_slot):
    job = one_slot.hold(1, "--report", "report.json").ready()
    asking = one_slot.start("--inspect", job.child.pid)
    assert asking.wait() == 0
    assert asking.out.startswith(f"job {job.child.pid} on 1 node")
    assert job.release().wait() == 0
    assert json.loads(job.read("report.json"))["status"] == 0


# The queue


def test_jobs_start_in_order_and_are_listed(one_slot):
    jobs = [one_slot.hold(1).ready(), one_slot.queue(1), one_slot.queue(1)]
    summary, *lines = one_slot.report().splitlines()
    assert summary.startswith(f"pool {one_slot.pid} on 1 node: 1 of 1 slots in use; 1 running, 2 w")
    for job, line, state in zip(jobs, lines, ["running", "waiting", "waiting"], strict=True):
        assert line.startswith(f"  job {job.child.pid}: {state} for ") and "rank.sh" in line
    jobs[0].release()
    jobs[1].ready()
    assert jobs[2].recorded() == []
    assert [job.release().wait() for job in jobs] == [0, 0, 0]
    assert one_slot.end() == 0


def test_a_pool_is_inspected_from_outside_by_its_id(one_slot, mpiexec):
    job = mpiexec.start("--inspect", one_slot.pid)
    assert job.wait() == 0
    assert job.out.startswith(f"pool {one_slot.pid} on 1 node")


def test_small_jobs_do_not_starve_a_large_one(mpiexec):
    pool = Pool(mpiexec, *TWO_NODES)
    first, large, small = pool.hold(1).ready(), pool.queue(2), pool.queue(1)
    first.release()
    large.ready()
    assert small.recorded() == []


def test_a_job_passes_on_nodes_that_earlier_ones_cannot_use(mpiexec):
    pool = Pool(mpiexec, *TWO_NODES)
    pool.hold(1, "-hosts", "a").ready()
    pool.queue(1, "-hosts", "a")
    assert pool.hold(1).ready().release().wait() == 0


def test_the_time_limit_counts_from_the_start(one_slot):
    first = one_slot.hold(1).ready()
    second = one_slot.start("--timeout", 3, "-n", 1, "true")
    assert not eventually(lambda: not second.running(), seconds=3.2)
    first.release()
    assert second.wait() == 0


def test_a_long_wait_is_explained_once(mpiexec):
    pool = Pool(mpiexec, "-ppn", 1)
    first, second = pool.hold(1).ready(), pool.queue(1)
    assert second.until(lambda: second.err)
    assert [first.release().wait(), second.release().wait()] == [0, 0]
    assert second.err == ("mpiexec: waiting for room for 1 rank: 1 of the pool's 1 slots are in "
                          f"use, and 0 jobs are ahead; 'mpiexec --inspect {pool.pid}' lists them\n")


def test_oversubscribe_and_a_dry_run_do_not_wait(one_slot):
    one_slot.hold(1).ready()
    one_slot.queue(1)
    assert one_slot.start("--oversubscribe", "-n", 1, "true").wait() == 0
    assert one_slot.start("--dry-run", "-n", 1, "true").wait() == 0
    assert eventually(lambda: one_slot.counts() == (1, 1))


def test_open_mpis_variable_does_not_skip_the_queue(one_slot):
    one_slot.hold(1).ready()
    job = one_slot.start("-n", 1, "true", env={"OMPI_MCA_rmaps_base_oversubscribe": "1"})
    assert job.until(lambda: one_slot.counts() == (1, 1))


def test_a_waiting_job_can_be_withdrawn(one_slot):
    one_slot.hold(1).ready()
    assert one_slot.queue(1).signal(signal.SIGINT).wait() == 130
    assert eventually(lambda: one_slot.counts() == (1, 0))


# Failures


def test_a_failure_ends_only_its_job(mpiexec):
    pool = Pool(mpiexec, *TWO_NODES)
    other = pool.hold(1).ready()
    job = pool.sh(1, "kill -SEGV $$")
    assert job.wait() == 139
    assert job.messages("rank 0 on b was killed by SIGSEGV")
    assert [other.release().wait(), pool.end(), pool.job.err] == [0, 0, ""]


@pytest.mark.parametrize("victim", ["mpiexec", "proxy"])
def test_slots_come_back_only_once_the_job_is_swept(one_slot, home, victim):
    job = one_slot.sh(1, "setsid flock ../lock sh -c ': >locked; exec sleep 400' & "
                         "gate locked; record rank; idle").ready()
    following = one_slot.start("-n", 1, "flock", "--nonblock", home / "lock", "true")
    assert following.until(lambda: one_slot.counts() == (1, 1))
    if victim == "mpiexec":
        job.signal(signal.SIGKILL)
    else:
        job.kill_parent_of_ranks()
    assert job.wait() == (137 if victim == "mpiexec" else 1)
    assert following.wait() == 0


def test_the_death_of_the_pool_ends_everything(one_slot):
    running, waiting = one_slot.hold(1).ready(), one_slot.queue(1)
    one_slot.job.signal(signal.SIGKILL)
    for job in running, waiting:
        assert job.wait() in (1, 2)
        assert job.messages("the pool has ended")
        assert job.survivors() == []
    assert one_slot.job.survivors() == []
    late = one_slot.start("-n", 1, "true")
    assert late.wait() == 2
    assert late.messages("the pool in VOLLEY_POOL has ended")


def test_a_signal_to_the_pool_reaches_its_jobs(one_slot):
    running = one_slot.sh(1, "trap 'echo saved; exit' TERM; record rank; gate").ready()
    waiting = one_slot.queue(1)
    assert one_slot.job.signal(signal.SIGTERM).wait() == 143
    assert (running.wait(), running.out) == (143, "saved\n")
    assert (waiting.wait(), waiting.out) == (2, "")
    assert one_slot.job.survivors() == []


def test_ctrl_c_lets_jobs_act_on_it_once(mpiexec, streams):
    keyboard, device = streams.terminal()
    rank = "trap 'sleep 1; echo saved; exit' INT; : >started.$$; while :; do sleep 0.05; done"
    job = script_in_pool(mpiexec, 'seq 5 | xargs -P5 -I% mpiexec -n 1 sh -c "$RANK"', *TWO_NODES,
                         terminal=device, env={"RANK": rank})
    assert job.until(lambda: job.count("started.*") == 2)
    keyboard.write(CTRL_C)
    assert job.wait() == 130
    assert eventually(lambda: job.out == "saved\nsaved\n")
    assert job.survivors() == []


def test_ctrl_c_ends_the_background_jobs_of_a_script(mpiexec, streams):
    keyboard, device = streams.terminal()
    script = "mpiexec -n 1 sh -c ': >started; exec sleep 600' & wait"
    job = script_in_pool(mpiexec, script, *TWO_NODES, terminal=device)
    assert job.until(lambda: job.count("started"))
    keyboard.write(CTRL_C)
    assert job.wait() == 130
    assert job.survivors() == []


def test_suspending_the_pool_stops_the_ranks(mpiexec):
    job = script_in_pool(
        mpiexec, "mpiexec -n 2 sh -c 'cat /proc/$$/stat >rank.$PMI_RANK.pid; "
                 "exec perl -e \"sleep 1 until -e q(go)\"'", *TWO_NODES)
    job.size = 2
    ranks = job.ready().recorded("rank")
    os.killpg(job.child.pid, signal.SIGTSTP)
    assert eventually(lambda: all(process.stopped() for process in ranks))
    os.killpg(job.child.pid, signal.SIGCONT)
    assert job.release().wait() == 0
