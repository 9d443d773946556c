"""One run of mpiexec, with a directory of its own, and the processes that belong to it.

A process belongs to a job if it recorded itself there, is the parent of a rank, or has the job's
random mark in its environment. No other process is ever signalled.
"""

import fcntl
import os
import re
import resource
import shlex
import signal
import subprocess
import termios

import pytest

from . import processes
from .waiting import DEADLINE, eventually

MARK = "VOLLEY_TEST_MARK"

# Tests run side by side, so any job that binds its ranks may get this warning.
RIVAL_JOB = re.compile(r"^mpiexec: on \S+, another job of yours is bound to .*\n", re.MULTILINE)


def become_shell_job(terminal):
    """Put this process in the state in which an interactive shell starts a command."""
    if terminal:
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    else:
        os.setpgid(0, 0)
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Job:
    def __init__(self, home):
        home.mkdir()
        self.home = home
        self.mark = os.urandom(12).hex()
        self.born = processes.clock()
        self.size = None
        self.child = None
        self.roles = {}    # Process -> what it recorded itself as, or None
        self.records = {}  # file name -> Process

    def start(self, command, env, cwd=None, prepare=None, terminal=None,
              stdin=subprocess.DEVNULL, stdout=None, stderr=None, pass_fds=()):
        """`prepare` runs just before exec. `terminal` becomes stdin and controls the job."""
        def in_child():
            become_shell_job(terminal)
            if prepare:
                prepare()

        cwd = cwd or self.home
        with open(self.home / "out", "ab") as out, open(self.home / "err", "ab") as err:
            self.child = subprocess.Popen(
                [str(word) for word in command], cwd=cwd, preexec_fn=in_child, pass_fds=pass_fds,
                env={**env, "PWD": str(cwd), MARK: self.mark},
                stdin=terminal or stdin, stdout=stdout or out, stderr=stderr or err)
        self.roles[processes.look_up(self.child.pid)] = "launcher"
        return self

    # What the job wrote

    def read(self, name):
        try:
            return (self.home / name).read_bytes()
        except FileNotFoundError:
            return b""

    def count(self, pattern):
        return len(list(self.home.glob(pattern)))

    @property
    def out(self):
        return self.read("out").decode(errors="replace")

    @property
    def err(self):
        return RIVAL_JOB.sub("", self.read("err").decode(errors="replace"))

    def lines(self):
        """The lines of stdout, sorted, since ranks write in any order."""
        return sorted(self.out.splitlines())

    def by_rank(self):
        """For ranks that each print `RANK TEXT`: the texts, in the order of the ranks."""
        pairs = [line.partition(" ") for line in self.out.splitlines()]
        pairs.sort(key=lambda pair: int(pair[0]))
        assert [int(pair[0]) for pair in pairs] == list(range(len(pairs))), self.out
        return [pair[2] for pair in pairs]

    def messages(self, pattern=""):
        """What mpiexec itself said, if it matches the pattern."""
        return [line for line in self.err.splitlines()
                if line.startswith("mpiexec: ") and re.search(pattern, line)]

    def describe(self):
        return (f"$ {shlex.join(self.child.args)[:1000]}\nstatus: {self.child.poll()}\n"
                f"stdout: {self.out[:1500]}\nstderr: {self.err[:4000]}")

    # Its processes

    def recorded(self, role="*"):
        """The processes that have called record(role), alive or not."""
        names = sorted(path.name for path in self.home.glob(f"{role}.*.pid"))
        for name in names:
            if name not in self.records:
                self.load_record(name)
        return [self.records[name] for name in names if name in self.records]

    def load_record(self, name):
        stat = self.read(name)
        if not stat.endswith(b"\n"):
            return
        process = self.records[name] = processes.Process.from_stat(stat)
        role = self.roles[process] = name.split(".")[0]
        if role == "rank" and process.now():
            parent = processes.look_up(process.parent)
            if parent and parent.born >= self.born:
                self.roles.setdefault(parent, "proxy")

    def alive(self):
        """Fresh readings of all that still runs."""
        self.recorded()
        for process in processes.started_since(self.born):
            if self.mark.encode() in process.read("environ"):
                self.roles.setdefault(process, None)
        return list(filter(None, (process.now() for process in self.roles)))

    def role(self, process):
        return self.roles.get(process) or process.name

    def machinery(self):
        """mpiexec's own processes, given ranks that start nothing."""
        return [process for process in self.alive() if self.role(process) != "rank"]

    def memory_of_machinery(self):
        return sum(process.memory for process in self.machinery())

    def survivors(self, sparing=()):
        """Wait for the job to end; return the roles of what does not go away."""
        def left():
            # Look twice: a process in the middle of exec shows no environment.
            return sorted(map(self.role, {*self.alive(), *self.alive()}))

        self.wait()
        eventually(lambda: set(left()) <= set(sparing))
        return left()

    # Steering it

    def running(self):
        return self.child.poll() is None

    def until(self, probe):
        """Wait for something that has to happen while the job runs; return whether it did."""
        eventually(lambda: probe() or not self.running())
        return probe()

    def ready(self, role="rank"):
        if not self.until(lambda: len(self.recorded(role)) == self.size):
            pytest.fail(f"only {len(self.recorded(role))} of {self.size} started as {role}")
        return self

    def release(self, name="go"):
        """Let the ranks pass gate(name)."""
        (self.home / name).touch()
        return self

    def signal(self, number):
        self.child.send_signal(number)
        return self

    def kill_parent_of_ranks(self):
        parent = self.recorded("rank")[0].parent
        [proxy] = [process for process in self.alive() if process.pid == parent]
        proxy.signal(signal.SIGKILL)
        return self

    def wait(self, seconds=DEADLINE):
        """The exit status, as a shell shows it."""
        if not eventually(lambda: not self.running(), seconds):
            pytest.fail("the job did not end")
        code = self.child.returncode
        return 128 - code if code < 0 else code

    def kill(self):
        """End whatever is left of the job; return whether there was anything."""
        left = self.alive()
        for process in left:
            process.signal(signal.SIGKILL)
        self.child.kill()
        self.child.wait()
        return bool(left)
