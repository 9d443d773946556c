"""Jobs on tests/cluster: nodes with a real sshd each, in namespaces."""

import os
import shutil
import signal
import subprocess

from . import processes
from .job import Job
from .launcher import SUITE, Launcher, write_program
from .needs import require, require_root
from .shipping import program_text

SCRIPT = SUITE.parent / "cluster"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LOGIN_ADDRESS = "10.77.1.1"
NODES = ["node1", "node2", "node3", "node4"]
ALL_NODES = ["-hosts", ",".join(NODES)]
USERS = ["alice", "bob"]


def require_namespaces():
    require_root()
    for program in "sshd", "ssh", "munged", "ip", "nft", "tcsh":
        require(shutil.which(program, path=SYSTEM_PATH), f"needs {program}; run scripts/check")
    probe = subprocess.run(["unshare", "-m", "-n", "-p", "-u", "-i", "-f", "true"])
    require(probe.returncode == 0, "needs the right to create namespaces")


class Cluster:
    def __init__(self, directory, share):
        require_namespaces()
        self.directory = directory
        self.env = {"PATH": SYSTEM_PATH, "CLUSTER_DIR": str(directory), "CLUSTER_SHARE": str(share)}
        self.born = processes.clock()
        self.node_of_namespace = {}
        self.held_namespaces = []

    def control(self, *arguments):
        return subprocess.check_output([SCRIPT, *arguments], env=self.env, text=True)

    def up(self, count, ssh_variables, *options):
        self.control("up", str(count), *options)
        self.forget_namespaces()
        self.nodes = [f"node{number}" for number in range(1, count + 1)]
        for node in "login", *self.nodes:
            init = self.init_of(node)
            # Or the kernel would give a crashed node's number to a node of another test's cluster.
            self.held_namespaces.append(os.open(f"/proc/{init.pid}/ns/pid", os.O_RDONLY))
            self.node_of_namespace[init.pid_namespace()] = node
        self.set_ssh_variables(ssh_variables)

    def forget_namespaces(self):
        self.node_of_namespace = {}
        while self.held_namespaces:
            os.close(self.held_namespaces.pop())

    def set_ssh_variables(self, variables):
        settings = "".join(f"{name}={value}\n" for name, value in variables.items())
        for user in USERS:
            (self.home_of(user) / ".ssh/environment").write_text(settings)

    def down(self):
        self.control("down")
        self.forget_namespaces()

    def init_of(self, node):
        return processes.look_up(int(self.control("pid", node)))

    def home_of(self, user):
        return self.directory / "home" / user

    def id_of(self, user):
        return self.home_of(user).stat().st_uid

    def as_root(self, node, *command):
        return self.control("exec", f"root@{node}", *command)

    def set_login_shell(self, shell):
        self.as_root("login", "sed", "-i", f"/^alice:/s,/bin/bash$,/bin/{shell},", "/etc/passwd")

    def firewall(self, node, rule):
        self.as_root(node, "nft", "add table inet site; "
                     "add chain inet site input { type filter hook input priority 0; }; "
                     f"add rule inet site input {rule}")

    def cut(self, node):
        self.control("cut", node)

    def mend(self, node):
        self.control("mend", node)

    def crash(self, node):
        self.init_of(node).signal(signal.SIGKILL)

    def user_processes(self, node=None):
        """What alice and bob are running, on one node or on all. The pids are the machine's."""
        uids = [self.id_of(user) for user in USERS]
        namespaces = [namespace for namespace, name in self.node_of_namespace.items()
                      if node in (None, name)]
        return [process for process in processes.started_since(self.born)
                if process.pid_namespace() in namespaces and process.uid() in uids]

    def find(self, node, name):
        return [process for process in self.user_processes(node) if process.name == name]

    def kill_proxy(self, node, which):
        """WHICH of the node's two: "parent-of-ranks", or "its-watcher"."""
        proxies = self.find(node, "hydra_proxy")
        [inner] = [proxy for proxy in proxies if proxy.parent in [other.pid for other in proxies]]
        [outer] = [proxy for proxy in proxies if proxy != inner]
        {"parent-of-ranks": inner, "its-watcher": outer}[which].signal(signal.SIGKILL)


class ClusterJob(Job):
    """One test at a time uses a cluster, so all that its users run belongs to the job."""

    def __init__(self, home, cluster):
        super().__init__(home)
        self.cluster = cluster
        os.chown(home, cluster.id_of("alice"), cluster.id_of("bob"))
        home.chmod(0o775)

    def alive(self):
        return self.cluster.user_processes()

    def role(self, process):
        node = self.cluster.node_of_namespace.get(process.pid_namespace())
        return f"{process.name} on {node}"

    def signal(self, number):
        [mpiexec] = [process for process in self.alive() if process.parent == self.child.pid]
        mpiexec.signal(number)
        return self


class ClusterLauncher(Launcher):
    def __init__(self, cluster, mpiexec, home, variables):
        super().__init__(mpiexec, home, variables)
        self.cluster = cluster
        self.env = {**variables, **cluster.env}

    def make_job(self, directory):
        return ClusterJob(directory, self.cluster)

    def ship(self, function, job):
        """The nodes may not see this source tree, and their users may not read it."""
        shutil.copytree(SUITE / "ranks", self.home / "ranks", dirs_exist_ok=True)
        text = program_text(function, self.home, job.home)
        return ["/usr/bin/python3", "-IS", write_program(job.home / "rank.py", text)]

    def start(self, *arguments, node="login", caller=(), **how):
        return super().start(*arguments, caller=[SCRIPT, "exec", node, *caller], **how)
