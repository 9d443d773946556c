"""Jobs, and awkward values, that tests of several topics start from."""

import os
import signal

from ranks.steps import gate, idle, log_signals_until_released, record

ENDING_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
NO_GRACE_LIMIT = ["--grace", "1000"]
AWKWARD = ["two words", "", " padded ", "it's", '"quoted"', "line one\nline two\n", "tab\there",
           "back\\slash\\", "$HOME `id` $(id)", "*", "a;b,c=d", "%s%d", "-n", "größe 計算 🚀",
           "!!", ""]
LARGE = "".join(f"{number:09d} " for number in range(10240))

# A rank that says where it is, for Job.by_rank(). Its arguments are added to the line.
WHERE = ["/bin/sh", "-c", 'echo "$PMI_RANK $PMI_HOSTNAME$*"', "where"]

# Scripts for Launcher.sh().
REPORTING = 'record rank; gate; echo "$RANK $(hostname)"'
WITH_DESCENDANTS = "sleep 400 & setsid sleep 400 <&- >&- 2>&- & record rank; idle"


def signal_name(number):
    return number.name


def family(launch, role="child", **how):
    """Four ranks at their gate. Each has a "child" that holds its stdout, or a "daemon"."""
    def program(rank):
        if os.fork() == 0:
            if role == "daemon":
                os.setsid()
                if os.fork():
                    os._exit(0)
                os.closerange(0, 1024)
            record(role)
            idle()
        record("rank")
        gate()

    return launch.py(4, program, **how).ready().ready(role)


def sleepers(launch, size=4, **how):
    """Ranks that have started and will not end by themselves."""
    return launch.sh(size, "record rank; idle", **how).ready()


def listeners(launch, number, **how):
    """Four ranks at their gate, which note who sends them that signal."""
    def program(rank):
        log_signals_until_released(number)

    return launch.py(4, program, **how).ready()


def senders(job):
    """For each of the listeners, the programs that have sent it the signal so far."""
    return [job.read(f"caught.{rank}").decode().split() for rank in range(job.size)]


def world_of(hosts):
    """What Job.by_rank() gives for programs/world.c, with a rank on each of these hosts."""
    return [f"{len(hosts)} {hosts.count(host)} {host}" for host in hosts]


def bash(script):
    """A caller that runs the script, with the mpiexec command in "$@"."""
    return ["bash", "-c", script, "bash"]
