"""Jobs under a scheduler, on a cluster that has Slurm and that tests use one after another."""

import shutil
import subprocess

from .cluster import NODES, SCRIPT, SYSTEM_PATH, Cluster, ClusterLauncher
from .launcher import SUITE, write_program
from .needs import require
from .waiting import DEADLINE, eventually

DOMAIN = ".cluster.test"
HOSTNAME = ["/bin/sh", "-c", 'echo "$PMI_RANK $(hostname)"']  # for Job.by_rank()

# Runs in place of srun, in the job's directory.
HELD_SRUN = """#!/bin/bash
env >srun.env
printf '%s\\n' "$@" >srun.partial && mv srun.partial srun.argv
until [ -e launch ]; do sleep 0.05; done
"""


class SharedCluster(Cluster):
    """Comes up when a test needs it, and anew after a test that has changed or damaged it."""

    def __init__(self, directory, share):
        super().__init__(directory / "cluster", share)
        for program in "slurmctld", "slurmd", "srun":
            require(shutil.which(program, path=SYSTEM_PATH), f"needs {program}; run scripts/check")
        # The nodes may not see this source tree, and their users may not read it.
        self.suite = directory
        shutil.copytree(SUITE / "schedulers", directory / "schedulers")
        self.as_new = False
        self.env["CLUSTER_GPUS"] = "4,4,2,0"

    def prepare(self, ssh_variables):
        if self.as_new and eventually(self.is_idle, seconds=1):
            self.set_ssh_variables(ssh_variables)
            return
        self.down()
        self.up(len(NODES), ssh_variables, "--slurm")
        self.as_new = True

    def is_idle(self):
        return self.ask("login", "sinfo", "-h", "-o", "%t") == "idle\n"

    def ask(self, node, *command):
        """Run, as root, a command that has no effect beyond the present job."""
        return super().as_root(node, *command)

    def as_root(self, node, *command):
        self.as_new = False
        return self.ask(node, *command)

    def cut(self, node):
        self.as_new = False
        super().cut(node)

    def crash(self, node):
        self.as_new = False
        super().crash(node)

    def job_id(self):
        [number] = self.ask("login", "squeue", "-h", "-o", "%A").split()
        return number

    def nodes_with_steps(self):
        """Where Slurm knows of a step that is not a batch script."""
        lines = self.ask("login", "squeue", "-h", "-s", "-o", "%i %N").splitlines()
        lists = [line.split()[1] for line in lines if ".batch" not in line]
        hosts = self.ask("login", "scontrol", "show", "hostnames", ",".join(lists)) if lists else ""
        return sorted(hosts.split())

    def connections(self, node):
        """(own end, other end) of each TCP connection of a proxy; an end is (address, port)."""
        def end(text):
            address, _, port = text.rpartition(":")
            return address.strip("[]").removeprefix("::ffff:"), int(port)

        lines = self.ask(node, "ss", "-Htnp", "state", "established").splitlines()
        return [tuple(map(end, line.split()[2:4])) for line in lines if '"hydra_proxy"' in line]

    def secret_files(self):
        return list(self.home_of("alice").glob(".volley-secret.*"))


class Site(ClusterLauncher):
    """Starts jobs as alice, in the allocation that was last asked for, if any."""

    def __init__(self, cluster, mpiexec, home, variables):
        super().__init__(cluster, mpiexec, home, variables)
        self.node = "login"
        self.allocator = []

    def salloc(self, *options):
        self.allocator = ["salloc", "--quiet", *options]
        return self

    def sbatch(self, *options):
        return self.submit("sbatch", "--output=/dev/null", *options)

    def submit(self, *command):
        self.allocator = [self.cluster.suite / "schedulers/submit", *command, "--"]
        return self

    def make_job(self, directory):
        """A batch script opens these files itself, as alice."""
        job = super().make_job(directory)
        for name in "out", "err":
            write_program(directory / name, "", mode=0o666)
        return job

    def start(self, *arguments, caller=(), **how):
        return super().start(*arguments, node=self.node, caller=[*self.allocator, *caller], **how)

    def run_as(self, login, *command, **how):
        """Run a command to its end, as USER@NODE and outside any allocation."""
        return subprocess.run([SCRIPT, "exec", login, *command], env=self.env, timeout=DEADLINE,
                              capture_output=True, **how)

    def held_srun(self, script='exec srun "$@"'):
        """Options that keep srun waiting for Job.release("launch"), and then run the script."""
        program = write_program(self.home / "held-srun", HELD_SRUN + script + "\n")
        return ["-launcher", "slurm", "-launcher-exec", program]

    def signal_mpiexec(self, number):
        [mpiexec] = self.cluster.find(None, "mpiexec")
        mpiexec.signal(number)
        return mpiexec


def proxy_command(job):
    """The command line that a held srun is to run, once it is held."""
    assert job.until(lambda: job.count("srun.argv"))
    words = job.read("srun.argv").decode().splitlines()
    return words[words.index("--connect") - 1:]


def value_of(option, words):
    return words[words.index(option) + 1]
