"""Jobs that are stuck, and what mpiexec --inspect says of them."""

import re

from .waiting import eventually


def start_stuck(launcher, program, way, size=4, **how):
    """Returns once each rank of programs/stuck.c or threads.c is about to do its part."""
    job = launcher.run(size, program, way, **how)
    assert job.until(lambda: job.out.count("ready") == size)
    return job


def mpiexec_of(job):
    """On the cluster, the command that entered the node stays above it."""
    def find():
        return [process for process in job.alive()
                if process.name == "mpiexec" and job.child.pid in (process.pid, process.parent)]

    [mpiexec] = job.until(find)
    return mpiexec


def pid_on_node(process):
    """The id by which the process is known on its own node."""
    return int(re.search(rb"NSpid:.*\b(\d+)\n", process.read("status"))[1])


def inspect(launcher, job=None):
    """The report. JOB may be left out on a cluster, where a user has no other."""
    visit = launcher.start("--inspect", *([pid_on_node(mpiexec_of(job))] if job else []))
    assert visit.wait() == 0, visit.err
    return visit.out


def states(report):
    return [line.strip() for line in report.partition("stacks:\n")[0].splitlines()[1:]]


def stacks(report):
    return [line.strip() for line in report.partition("stacks:\n")[2].splitlines()]


def report_with(expected, launcher, job=None):
    """Inspects until the states are as expected and the stacks were in time; returns the report."""
    reports = []

    def matches():
        reports.append(inspect(launcher, job))
        return states(reports[-1]) == expected and "the time ran out" not in reports[-1]

    eventually(matches)
    assert states(reports[-1]) == expected, reports[-1]
    return reports[-1]


def rows(report):
    """On a terminal of 80 columns."""
    return sum(-(-len(line) // 80) for line in report.splitlines())
