"""Ranks that outnumber their CPUs become batch processes, and no others do."""

import os

import pytest

NORMAL, BATCH, IDLE = (str(policy) for policy in (os.SCHED_OTHER, os.SCHED_BATCH, os.SCHED_IDLE))
PRINT_POLICY = ["cut", "-d", " ", "-f", "41", "/proc/self/stat"]


def on_one_cpu(policy):
    def prepare():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        os.sched_setscheduler(0, int(policy), os.sched_param(0))
    return prepare


@pytest.mark.parametrize("size, inherited, expected", [
    (1, NORMAL, NORMAL),
    (2, NORMAL, BATCH),
    (2, IDLE, IDLE),
])
def test_the_policy_of_ranks(mpiexec, size, inherited, expected):
    job = mpiexec.run(size, *PRINT_POLICY, prepare=on_one_cpu(inherited))
    assert job.wait() == 0
    assert job.lines() == [expected] * size


def test_a_rank_can_go_back_to_the_normal_policy(mpiexec):
    job = mpiexec.run(2, "chrt", "-o", "0", *PRINT_POLICY, prepare=on_one_cpu(NORMAL))
    assert job.wait() == 0
    assert job.lines() == [NORMAL] * 2
