"""Starts a test's jobs, and ends what is left of them afterwards."""

import os
import shlex
import sys
from pathlib import Path

from .job import MARK, Job
from .shipping import program_text
from .waiting import eventually

SUITE = Path(__file__).resolve().parents[1]
INHERITED = ("PATH", "HOME", "USER", "LOGNAME")

# No test may reach a real host, whatever mpiexec makes of the host names that it is given.
NO_SSH = """#!/bin/sh
echo "this test must not use ssh" >&2
exit 255
"""


def write_program(path, text="#!/bin/sh\n", mode=0o755):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def rank_numbers(size):
    """What Job.lines() gives when each rank has printed its number."""
    return sorted(map(str, range(size)))


class Launcher:
    def __init__(self, mpiexec, home, variables):
        self.command = [mpiexec]
        self.home = home
        self.jobs = []
        self.tmpdir = home / "tmp"
        self.tmpdir.mkdir()
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env.update(variables, TMPDIR=str(self.tmpdir))
        guard = write_program(home / "guard/ssh", NO_SSH)
        self.env["PATH"] = f"{guard.parent}:{self.env['PATH']}"

    def make_job(self, directory):
        return Job(directory)

    def new_job(self):
        self.jobs.append(self.make_job(self.home / f"job{len(self.jobs)}"))
        return self.jobs[-1]

    def start(self, *arguments, job=None, env=None, caller=(), **how):
        """Run `CALLER... mpiexec ARGUMENTS...`. See Job.start for the other keywords."""
        job = job or self.new_job()
        return job.start([*caller, *self.command, *arguments], {**self.env, **(env or {})}, **how)

    def run(self, size, *program, options=(), job=None, **how):
        job = job or self.new_job()
        job.size = size
        return self.start(*options, "-n", size, *program, job=job, **how)

    def sh(self, size, script, *arguments, **how):
        """Run ranks written in shell. They can use what ranks/prelude.sh defines."""
        job = self.new_job()
        lines = [f"export {MARK}={job.mark}",
                 f"cd {shlex.quote(str(job.home))} || exit 99",
                 (SUITE / "ranks/prelude.sh").read_text(),
                 script]
        path = write_program(job.home / "rank.sh", "\n".join(lines) + "\n")
        return self.run(size, "/bin/sh", path, *arguments, job=job, **how)

    def ship(self, function, job):
        """The command that runs function(rank). See shipping.py for what it can use."""
        path = write_program(job.home / "rank.py", program_text(function, SUITE, job.home))
        return [sys.executable, "-IS", path]

    def py(self, size, function, **how):
        """Run function(rank) as each rank."""
        job = self.new_job()
        return self.run(size, *self.ship(function, job), job=job, **how)

    def close(self):
        started = [job for job in self.jobs if job.child]
        for job in started[-6:]:
            print(job.describe())  # pytest shows this if the test has failed
        for job in started:
            eventually(lambda: not job.kill())
