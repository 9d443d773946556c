"""Made-up machines, the table that --dry-run prints for them, and the CPUs of this one."""

import os
from collections import namedtuple

from .needs import require

SHOW_CPUS = 'echo "$RANK $(sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status)"'

# Core c has the CPUs c and c + 8. Socket 0 has the cores 0 to 3.
TWO_SOCKETS = {"HWLOC_SYNTHETIC": "pack:2 [numa] core:4 pu:2(indexes=2*8:1*2)"}
S0, S1 = "0-3,8-11", "4-7,12-15"
PAIRS = "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15"
UNBOUND = "unbound unbound unbound unbound"

Row = namedtuple("Row", "rank host local cpus gpus command")


def table(job):
    assert job.wait() == 0
    heading, *lines = job.out.splitlines()
    assert heading.split() == ["rank", "host", "local", "CPUs", "GPUs", "command"]
    rows = [Row(*line.split(maxsplit=5)) for line in lines]
    assert [int(row.rank) for row in rows] == list(range(len(rows)))
    return rows


def column(job, name):
    return " ".join(getattr(row, name) for row in table(job))


def dry_run(launch, *arguments, env=TWO_SOCKETS):
    return launch.start("--dry-run", *arguments, "true", env=env)


def two_cpus():
    """Two CPUs that we may use."""
    allowed = sorted(os.sched_getaffinity(0))
    require(len(allowed) >= 2, "needs two CPUs")
    return [str(cpu) for cpu in allowed[:2]]


def taskset(*cpus):
    return ["taskset", "-c", ",".join(cpus)]
