"""Many jobs of random sizes and fates in one pool. For a long run, set VOLLEY_TEST_JOBS=10000."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.launcher import write_program
from harness.needs import require
from harness.pool import Pool
from harness.runtime import sanitizers_of
from harness.waiting import DEADLINE, eventually

JOBS = int(os.environ.get("VOLLEY_TEST_JOBS", 200))
AT_ONCE = 12

# A node's first rank locks a file for each of the job's CPUs there. A job that is to fail leaves
# the locks with a process of another session, which only a sweep will end.
RANK = r"""#!/bin/bash
fate=$1
if [ "$MPI_LOCALRANKID" = 0 ]; then
    while read -r name list; do [ "$name" = Cpus_allowed_list: ] && break; done </proc/$$/status
    for range in ${list//,/ }; do
        for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do
            exec {lock}>"$PMI_HOSTNAME.$cpu"
            flock --nonblock $lock
            [ $? = 1 ] && echo "$PMI_HOSTNAME $cpu" >>shared
        done
    done
    [ "$fate" = succeed ] || setsid sleep 400 >/dev/null 2>&1 &
fi
[ "$fate" = succeed ] && exit 0
[ "$PMI_RANK" = 0 ] && case $fate in
    exit) exit "$2" ;;
    crash) kill -SEGV $$ ;;
    kill-proxy) kill -KILL $PPID ;;
esac
exec sleep 400
"""
STATUSES = {"succeed": 0, "crash": 139, "kill-proxy": 1, "kill-mpiexec": -9, "terminate": 143}


def private_memory(job):
    """Of the pool and its agents, in bytes."""
    kib = (process.read("status").partition(b"RssAnon:")[2].split()[0]
           for process in job.alive() if process.name in ("mpiexec", "hydra_proxy"))
    return sum(map(int, kib)) << 10


@pytest.mark.timeout(300 + JOBS // 2)
def test_every_job_ends_as_it_should_and_none_shares_a_cpu(mpiexec, home, prefix):
    require(len(os.sched_getaffinity(0)) > 1, "needs two CPUs")
    rank = write_program(home / "rank", RANK)
    pool = Pool(mpiexec, "-launcher", "fork", "-hosts", "a,b,c,d", "-ppn", 2)

    def run(number):
        choices = random.Random(number)
        fate = choices.choice([*STATUSES, "exit", "succeed", "succeed"])
        code = choices.randint(1, 100)
        shape = choices.choice(["-n 1", "-n 1", "-n 2", "-n 2 -ppn 1", "-n 3", "-n 5"]).split()
        command = [*pool.launcher.command, "--abort-on-failure", *shape, rank, fate, str(code)]
        with subprocess.Popen(command, cwd=home, env=mpiexec.env, stdin=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as child:
            try:
                if fate in ("kill-mpiexec", "terminate"):
                    time.sleep(choices.uniform(0, 0.15))
                    child.kill() if fate == "kill-mpiexec" else child.terminate()
                status = child.wait(DEADLINE)
            finally:
                child.kill()
        # A job that still waits for room has not begun to catch signals.
        status = 143 if status == -15 else status
        return None if status == STATUSES.get(fate, code) else (number, fate, status)

    def run_all(numbers):
        with ThreadPoolExecutor(AT_ONCE) as threads:
            assert list(filter(None, threads.map(run, numbers))) == []
        assert eventually(lambda: pool.counts() == (0, 0))
        return private_memory(pool.job)

    warm = run_all(range(-50, 0))
    growth = run_all(range(JOBS)) - warm
    print(f"{JOBS} jobs; the pool and its agents grew by {growth} bytes")
    assert not (home / "shared").exists(), (home / "shared").read_text()
    assert growth < 1e6 or "address" in sanitizers_of(prefix)  # which holds back freed memory
    assert (pool.end(), pool.job.err) == (0, "")
    assert pool.job.survivors() == []
