"""A pool that a test keeps open, so that it can start jobs in it and watch each by itself."""

import copy
import re

from .launcher import write_program

# Whatever the machine, a node then has 2 sockets of 4 cores of 2 threads.
EIGHT_CORES = {"HWLOC_SYNTHETIC": "pack:2 core:4 pu:2"}
HOLD = 'echo "$VOLLEY_POOL" >partial; mv partial name; until [ -e go ]; do sleep 0.05; done'


class Pool:
    def __init__(self, launcher, *options, env=None):
        self.job = launcher.start("--pool", *options, "sh", "-c", HOLD, env=env)
        assert self.job.until(lambda: self.job.count("name"))
        self.name = self.job.read("name").decode().strip()
        self.pid = int(self.name.split("-")[3])
        # It shares the list of jobs, so the fixture ends these too.
        self.launcher = copy.copy(launcher)
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        self.launcher.command = ["env", f"VOLLEY_POOL={self.name}", *settings, launcher.command[0]]
        self.launcher.allocator = []

    def start(self, *arguments, **how):
        return self.launcher.start(*arguments, **how)

    def sh(self, size, script, *options, **how):
        return self.launcher.sh(size, script, options=options, **how)

    def hold(self, size, *options):
        """A job that runs until it is released. Each rank has printed its host."""
        return self.sh(size, 'echo "$RANK $PMI_HOSTNAME"; record rank; gate', *options)

    def report(self):
        job = self.start("--inspect")
        assert job.wait() == 0, job.err
        return job.out

    def counts(self):
        """The jobs that run, and those that wait."""
        return tuple(map(int, re.search(r"(\d+) running, (\d+) waiting", self.report()).groups()))

    def queue(self, size, *options):
        """The same as hold, for a job that is to wait."""
        _, before = self.counts()
        job = self.hold(size, *options)
        assert job.until(lambda: self.counts()[1] == before + 1)
        return job

    def end(self):
        return self.job.release().wait()


def script_in_pool(launcher, script, *options, **how):
    """Run a shell script, in which `mpiexec` is ours, as the command of a new pool."""
    job = launcher.new_job()
    commands = launcher.command[0].parent
    path = write_program(job.home / "script", f"PATH={commands}:$PATH\n{script}\n")
    return launcher.start("--pool", *options, "bash", path, job=job, **how)
