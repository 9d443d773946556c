"""Processes as /proc shows them. A pid counts only together with its start time."""

import contextlib
import os
import resource
import time
from dataclasses import dataclass, field

TICKS = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Process:
    pid: int
    born: int
    name: str = field(compare=False)
    state: str = field(compare=False)
    parent: int = field(compare=False)
    cpu_seconds: float = field(compare=False)
    memory: int = field(compare=False)

    @classmethod
    def from_stat(cls, stat):
        pid, _, rest = stat.decode(errors="replace").partition(" (")
        name, _, rest = rest.rpartition(") ")
        fields = rest.split()
        return cls(pid=int(pid), born=int(fields[19]), name=name, state=fields[0],
                   parent=int(fields[1]),
                   cpu_seconds=(int(fields[11]) + int(fields[12])) / TICKS,
                   memory=int(fields[21]) * resource.getpagesize())

    def now(self):
        """A fresh reading of this same process, or None once it has ended."""
        current = look_up(self.pid)
        return current if current == self and current.state not in "ZX" else None

    def stopped(self):
        current = self.now()
        return bool(current) and current.state == "T"

    def signal(self, number):
        if self.now():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def read(self, name):
        return read_proc(self.pid, name)

    def pid_namespace(self):
        try:
            return os.readlink(f"/proc/{self.pid}/ns/pid")
        except OSError:
            return None

    def uid(self):
        fields = self.read("status").partition(b"\nUid:")[2].split()
        return int(fields[0]) if fields else None


def read_proc(pid, name):
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def look_up(pid):
    stat = read_proc(pid, "stat")
    return Process.from_stat(stat) if stat else None


def clock():
    """The present, in the unit of Process.born, rounded down."""
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * TICKS) - 1


def started_since(born):
    found = map(look_up, filter(str.isdigit, os.listdir("/proc")))
    return [process for process in found
            if process and process.born >= born and process.state not in "ZX"]


def parse_environment(data):
    entries = (os.fsdecode(entry) for entry in data.split(b"\0"))
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)
