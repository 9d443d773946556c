"""A job that is stuck leaves its stacks, and ends: in a deadlock, and at Slurm's time limit."""

import signal
import time

import pytest

from harness.cluster import ALL_NODES
from harness.inspection import stacks, start_stuck
from harness.launcher import write_program
from harness.libraries import lean

SOON = ["--deadlock-after", 1]
ENDED = ("mpiexec: ending the job, since it is in a deadlock; "
         "--end-deadlock-after 0 would leave it running")
IN_BARRIER = "ranks 0-2: main > straggler > MPI_Barrier"


def test_a_deadlock_ends_the_job_with_every_abi(remote, compiled, embedded):
    options = [*ALL_NODES, "--end-deadlock-after", 1]
    jobs = [remote.run(2, compiled(library, "stuck"), "cycle", options=[*options, *more])
            for library, more in [("volley", []), ("mpich4", embedded), ("ompi4", embedded)]]
    for job in jobs:
        assert job.wait() == 123
        assert stacks(job.err) == ["rank 0: main > cycle > receive > MPI_Recv",
                                   "rank 1: main > cycle > MPI_Barrier", ENDED]
        assert job.survivors() == []


def test_a_python_exception_ends_the_job(mpiexec, home, embedded):
    script = write_program(home / "app.py", "from mpi4py import MPI\n"
                           "assert MPI.COMM_WORLD.rank == 0\nMPI.COMM_WORLD.Barrier()\n")
    job = mpiexec.run(2, "/usr/bin/python3", script, options=[*embedded, "--end-deadlock-after", 1])
    assert job.wait() == 123
    assert "rank 1: waits in MPI_Finalize" in job.err
    assert stacks(job.err)[0] == "rank 0: app.py:3 <module> > MPI_Barrier"


def test_by_default_it_ends_unless_somebody_is_there(mpiexec, stuck, streams):
    _, device = streams.terminal()
    batch = mpiexec.run(2, stuck, "cycle", options=SOON)
    watched = mpiexec.run(2, stuck, "cycle", options=SOON, terminal=device)
    told = mpiexec.run(2, stuck, "cycle", options=SOON, env={"VOLLEY_END_DEADLOCK_AFTER": "0"})
    traced = mpiexec.run(2, "strace", "-o", "/dev/null", "-e", "trace=none", stuck, "cycle",
                         options=[*SOON, "--end-deadlock-after", 1])
    assert batch.until(lambda: "the job is ended once that has lasted 60 s" in batch.err)
    for job in watched, told, traced:
        assert job.until(lambda: "the job is left running" in job.err)
    assert "stacks:" not in traced.err and traced.running()


def test_with_other_libraries_the_rank_that_finalises_is_named(remote, compiled):
    jobs = [remote.run(2, compiled(library, "stuck"), "forgetful", options=[*ALL_NODES, *SOON],
                       env=lean(library)) for library in ("mpich4", "ompi4")]
    for job in jobs:
        assert job.until(job.messages) == ["mpiexec: possible deadlock: rank 1 waits in "
                                           "MPI_Finalize, while rank 0 waits in MPI_Recv"]
        assert job.running()


# Slurm

def test_inspect_takes_a_job_id_on_the_login_node(site, allocate, stuck):
    job = start_stuck(allocate("-N4"), stuck, "straggler")
    site.allocator = []
    visit = site.start("--inspect", site.cluster.job_id())
    assert visit.wait() == 0, visit.err
    assert stacks(visit.out)[0] == IN_BARRIER
    assert job.release().wait() == 0
    assert job.err == ""


@pytest.mark.parametrize("left, is_shown", [("0:05", True), ("1-00:00:05", False)])
def test_stacks_from_before_the_time_limit_unless_it_was_raised(mpiexec, stuck, home, left,
                                                                is_shown):
    """Slurm's shortest limit is a minute, so squeue is a script that answers when the ranks run."""
    squeue = write_program(home / "tools/squeue",
                           f"#!/bin/sh\nuntil [ -e answer ]; do sleep 0.05; done; echo 7 {left}\n")
    job = start_stuck(mpiexec, stuck, "straggler", options=["-rmk", "none", "--trace", "control"],
                      env={"PATH": f"{squeue.parent}:{mpiexec.env['PATH']}", "SLURM_JOB_ID": "7",
                           "SLURM_JOB_END_TIME": str(int(time.time()) + 5)})
    job.release("answer")
    if is_shown:
        assert job.until(lambda: job.err.count(" census") == 2)
    else:
        time.sleep(2)
    assert "stacks:" not in job.err
    job.signal(signal.SIGTERM)
    assert job.wait() == 128 + signal.SIGTERM
    assert (IN_BARRIER in job.err) == is_shown
