"""Many ranks, many jobs, jobs inside jobs, and jobs that only wait."""

import json
import resource
import shlex
import time

import pytest

from harness.launcher import rank_numbers, write_program
from harness.needs import heavy, require
from harness.waiting import settled

NODES, RANKS_PER_NODE, FANOUT = 14, 8, 2
# The most that a parent may get from one child, and send to it, in a launch and two fences.
MOST_RECEIVED = {"milestone": 3, "warning": 1, "fence arrival": 2, "done": 1}
MOST_SENT = {"setup": 1, "output credit": 2, "slot query": 1, "job": 1, "fence release": 2,
             "rank left": 1, "end": 1}
SENT_WHEN_SLOW = {"heartbeat", "notice"}
EXITS_MERGED_FOR = 0.1  # seconds


@pytest.fixture
def counted(mpiexec, build, home):
    """Runs a job on a tree of nodes. Gives it, and the counts of bench/scale/counter.c."""
    programs = build / "bench/scale/bin"
    require(programs.exists(), "needs 'make check'")
    mpiexec.command = [programs / "mpiexec", "-launcher", "fork", "--fanout", FANOUT,
                       "-hosts", f"n[01-{NODES}]"]
    directory = home / "counts"
    directory.mkdir()

    def run(*arguments, env=None):
        job = mpiexec.start(*arguments, env={"COUNTS_DIRECTORY": str(directory), **(env or {})})
        job.wait()
        return job, [json.loads(path.read_text()) for path in directory.iterdir()]
    return run


def assert_bounded_by_fanout(processes, ways_to_end=1):
    """A process hears from its children what it tells its parent, and the other way round."""
    assert len(processes) == NODES + 1
    seconds = max(process["seconds"] for process in processes)
    timed = 2 + seconds / EXITS_MERGED_FOR
    upward = {**MOST_RECEIVED, "rank ended": ways_to_end * timed}
    for process in processes:
        children = process["sent"]["setup"]["messages"]
        assert children <= FANOUT
        for name in process["sent"].keys() - SENT_WHEN_SLOW:
            up, down = upward.get(name, 0), MOST_SENT.get(name, 0)
            assert process["received"][name]["messages"] <= children * up + down, name
            assert process["sent"][name]["messages"] <= children * down + up, name


def test_the_fan_out_bounds_the_messages_of_launch_fence_and_exit(counted, build):
    job, processes = counted("-ppn", RANKS_PER_NODE, build / "bench/scale/bin/wire-up")
    assert job.wait() == 0
    assert_bounded_by_fanout(processes)


def test_the_fan_out_bounds_a_slot_query_and_its_warnings(counted):
    job, processes = counted("-map-by", "ppr:2:core", "-bind-to", "core", "true",
                             env={"HWLOC_SYNTHETIC": "core:1 pu:1", "HWLOC_THISSYSTEM": "0"})
    assert job.wait() == 0
    assert job.err.count("ranks overlap") == 1
    assert_bounded_by_fanout(processes)


def test_each_rank_keeps_its_own_exit_code(counted):
    script = "exit $((PMI_RANK % 2))"
    job, processes = counted("-ppn", RANKS_PER_NODE, "-print-all-exitcodes", "sh", "-c", script)
    assert job.wait() == 1
    assert job.err.count("] " + ",".join("01" * (RANKS_PER_NODE // 2))) == NODES
    assert_bounded_by_fanout(processes, ways_to_end=2)


@heavy
def test_512_ranks_under_the_usual_descriptor_limit(launch, streams, home):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    require(hard >= 4096, "needs a hard limit of 4096 open files")
    turnstile = streams.fifo(home / "turnstile")
    script = "record rank; read -r line <../turnstile; ulimit -Sn >limit.$RANK; echo $RANK"
    job = launch.sh(512, script,
                    prepare=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard)))
    job.ready()
    turnstile.write(b"\n" * 512)
    assert job.wait() == 0
    assert job.lines() == rank_numbers(512)
    assert {job.read(f"limit.{rank}") for rank in range(512)} == {b"1024\n"}
    assert job.survivors() == []


@heavy
def test_20_jobs_at_once(launch):
    jobs = [launch.sh(4, "record rank; gate; echo $RANK") for _ in range(20)]
    for job in jobs:
        job.ready()
    for job in jobs:
        job.release()
    for job in jobs:
        assert job.wait() == 0
        assert job.lines() == rank_numbers(4)
        assert job.survivors() == []


def test_200_jobs_in_a_row(launch):
    loop = ["sh", "-c", 'for round in $(seq 10); do "$@" || exit; done', "sh"]
    for _ in range(20):
        job = launch.sh(4, "echo $RANK", caller=loop)
        assert job.wait() == 0
        assert job.lines() == sorted(rank_numbers(4) * 10)


def test_ranks_can_run_jobs_of_their_own(launch, home):
    write_program(home / "inner", '#!/bin/sh\necho "$1.$PMI_RANK"\n')
    mpiexec = shlex.join(map(str, launch.command))
    job = launch.sh(2, f"{mpiexec} -n 3 ../inner $RANK </dev/null")
    assert job.wait() == 0
    assert job.lines() == [f"{outer}.{inner}" for outer in range(2) for inner in range(3)]
    assert job.survivors() == []


def test_mpiexec_sleeps_while_the_ranks_do(launch):
    def cpu_seconds():
        return sum(process.cpu_seconds for process in job.machinery())

    job = launch.sh(8, 'record rank; [ "$RANK" = 7 ] || idle').ready()
    before = settled(cpu_seconds)
    time.sleep(2)
    assert job.running()
    assert cpu_seconds() - before < 0.04
