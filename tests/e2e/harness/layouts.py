"""Made-up machines, and the table that --dry-run prints for them."""

from collections import namedtuple

# Core c has the CPUs c and c + 8. Socket 0 has the cores 0 to 3.
TWO_SOCKETS = {"HWLOC_SYNTHETIC": "pack:2 [numa] core:4 pu:2(indexes=2*8:1*2)"}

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
