"""Which nodes, CPUs and GPUs a job gets in a pool."""

import json
import os

import pytest

from harness.libraries import PROGRAMS
from harness.needs import require
from harness.pool import EIGHT_CORES, Pool

THREE_NODES = ["-launcher", "fork", "-hosts", "a,b,c"]
FOUR_GPUS = {"HWLOC_XMLFILE": str(PROGRAMS / "four_gpus.xml")}
SHOW_GPUS = 'echo "$RANK ${CUDA_VISIBLE_DEVICES-all}"; record rank; gate'


@pytest.fixture
def pool(mpiexec):
    """Three nodes of eight cores."""
    return Pool(mpiexec, *THREE_NODES, env=EIGHT_CORES)


def hosts_of(job):
    job.ready().until(lambda: len(job.lines()) == job.size)
    return "".join(job.by_rank())


def slots_in_use(pool):
    return int(pool.report().split(": ")[1].split()[0])


def test_concurrent_jobs_have_different_cpus(mpiexec):
    require(len(os.sched_getaffinity(0)) > 1, "needs two CPUs")
    pool = Pool(mpiexec, "-ppn", 2)
    jobs = [pool.sh(1, "record rank; idle", *options).ready()
            for options in ([], ["-bind-to", "hwthread"])]
    first, second = (os.sched_getaffinity(job.recorded("rank")[0].pid) for job in jobs)
    assert not first & second
    assert [job.err for job in jobs] == ["", ""]


def test_binding_works_within_the_part(pool):
    pool.hold(3).ready()
    job = pool.start("-n", 2, "-map-by", "core:PE=2", "--report", "report.json", "true")
    assert job.wait() == 0
    ranks = json.loads(job.read("report.json"))["ranks"]
    assert [rank["cpus"] for rank in ranks] == ["6-9", "10-13"]


@pytest.mark.parametrize("size, options, hosts", [
    (2, [], "aa"),
    (3, [], "bbb"),
    (9, [], "bbbbbbbba"),
    (4, ["-ppn", 2], "aabb"),
    (6, ["-ppn", 3], "bbbccc"),
    (2, ["-map-by", "node"], "ab"),
    (7, ["--nodes", 2], "bbbbccc"),
    (2, ["-hosts", "c,b"], "cb"),
    (3, ["-hosts", "a:4,c:4"], "ccc"),
    (4, ["-hosts", "c,b"], "cbcb"),
    (4, ["-ppn", 2, "-hosts", "c,a"], "ccaa"),
    (2, ["-rankmap", "2,1"], "cb"),
])
def test_placement_beside_a_job_that_leaves_two_slots_of_the_first_node(pool, size, options, hosts):
    assert hosts_of(pool.hold(6)) == "a" * 6
    assert hosts_of(pool.hold(size, *options)) == hosts


def test_a_job_is_not_scattered_over_the_slots_that_are_left(pool):
    holders = [pool.hold(7, "-hosts", host).ready() for host in "abc"]
    job = pool.queue(3)
    holders[1].release()
    assert hosts_of(job) == "bbb"


@pytest.mark.parametrize("size, options, slots", [
    (2, ["--cpus-per-task", 3], 6),
    (2, ["--depth", 4], 4),
    (2, ["--map-by", "slot:PE=3", "--dialect", "openmpi"], 6),
    (2, ["-genv", "I_MPI_PIN_DOMAIN", 4], 4),
    (2, ["-genv", "OMP_NUM_THREADS", 4], 8),
    (1, ["-genv", "OMP_NUM_THREADS", 64], 8),
    (1, ["-bind-to", "user:5"], 8),
    (1, ["-usize", 5], 5),
    (2, ["-map-by", "ppr:1:socket"], 24),
    (30, [], 24),
])
def test_the_slots_that_a_job_takes(pool, size, options, slots):
    pool.hold(size, *options).ready()
    assert slots_in_use(pool) == slots


def test_without_a_count_a_job_fills_the_pool(pool):
    job = pool.start("--cpus-per-task", 4, "printenv", "PMI_HOSTNAME")
    assert (job.wait(), job.lines()) == (0, list("aabbcc"))


@pytest.mark.parametrize("options, complaint", [
    (["-n", 1, "--cpus-per-task", 17], "1 rank with 17 cores can never fit in the pool"),
    (["-n", 1, "-gpus-per-proc", 1], "1 rank with 1 GPU can never fit .* and 0 GPUs"),
    (["-n", 25, "--nooversubscribe"], "25 ranks do not fit"),
    (["-hosts", "d"], "d is not in the pool"),
    (["--nodes", 4], "asks for 4 hosts, and the job has only 3"),
])
def test_what_can_never_fit_fails_at_once(pool, options, complaint):
    pool.hold(1, "-usize", 24).ready()
    job = pool.start(*options, "true")
    assert job.wait() == 2
    assert job.messages(complaint)


def test_more_slots_than_cpus_are_obeyed_with_a_warning(mpiexec):
    pool = Pool(mpiexec, "-launcher", "fork", "-hosts", "a:17", env=EIGHT_CORES)
    pool.hold(16).ready()
    pool.hold(1).ready()
    assert pool.job.messages("on a, the pool has 17 slots for 16 CPUs, so jobs will share CPUs")


def test_jobs_get_gpus_of_their_own(mpiexec):
    pool = Pool(mpiexec, env=FOUR_GPUS)
    jobs = [pool.sh(size, SHOW_GPUS, *options).ready()
            for size, options in [(1, ["-g", 1]), (1, ["-g", 2]), (1, []), (1, ["-g", 1])]]
    waiting = pool.queue(1, "-g", 1)
    assert [job.release().wait() for job in [*jobs, waiting]] == [0] * 5
    assert [job.by_rank() for job in jobs] == [["0"], ["1,2"], [""], ["3"]]
    assert len(pool.job.messages("sees only the GPUs that it asks for")) == 1


def test_under_ml_env_each_rank_sees_all_gpus_of_its_job(mpiexec):
    pool = Pool(mpiexec, env=FOUR_GPUS)
    jobs = [pool.sh(2, SHOW_GPUS, "--ml-env", "-g", 1).ready() for _ in range(2)]
    assert [job.release().wait() for job in jobs] == [0, 0]
    assert [job.by_rank() for job in jobs] == [["0,1", "0,1"], ["2,3", "2,3"]]


def test_a_pool_has_only_the_gpus_that_it_was_shown(mpiexec):
    pool = Pool(mpiexec, "-ppn", 1, env={**FOUR_GPUS, "CUDA_VISIBLE_DEVICES": "3,1"})
    job = pool.sh(1, SHOW_GPUS).release()
    assert (job.wait(), job.by_rank()) == (0, ["3,1"])
