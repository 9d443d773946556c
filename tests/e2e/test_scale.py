"""Many ranks, many jobs, jobs inside jobs, and jobs that only wait."""

import resource
import shlex
import time

from harness.launcher import rank_numbers, write_program
from harness.needs import heavy, require
from harness.waiting import settled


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
