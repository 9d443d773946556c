"""The MPIR process table, read as a parallel debugger reads it: by gdb, with no debug symbols."""

import shutil
import subprocess

import pytest

from harness.cluster import ALL_NODES, NODES, SCRIPT, ClusterLauncher
from harness.inspection import mpiexec_of, pid_on_node
from harness.launcher import write_program
from harness.needs import require
from harness.waiting import DEADLINE

GDB = ["gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
# An entry is three words: the host, the program and the process id.
PRINT_TABLE = r"""
set $rank = 0
while $rank < *(int *)&MPIR_proctable_size
    set $entry = *(char ***)&MPIR_proctable + 3 * $rank
    printf "entry %s %s %d\n", $entry[0], $entry[1], *(int *)($entry + 2)
    set $rank++
end
"""
LAUNCH = rf"""
starti
set *(int *)&MPIR_being_debugged = 1
break *MPIR_Breakpoint
continue
printf "state %d\n", *(int *)&MPIR_debug_state
{PRINT_TABLE}
shell : >stopped; until [ -e attached ]; do sleep 0.05; done
continue
"""
ATTACH = rf"""
set *(int *)&MPIR_being_debugged = 1
if *(int *)&MPIR_proctable_size == 0
    echo waiting\n
    break *MPIR_Breakpoint
    continue
end
{PRINT_TABLE}
set *(int *)&MPIR_being_debugged = 0
"""
SAY_WHERE = 'echo "entry $PMI_HOSTNAME /bin/sh $$" >"$RANK.said"'


@pytest.fixture
def stripped(copy_prefix):
    require(shutil.which("gdb"), "needs the package gdb")
    copy = copy_prefix("stripped")
    subprocess.run(["strip", copy / "bin/mpiexec"], check=True)
    return copy / "bin/mpiexec"


def under_gdb(launcher, stripped, commands):
    """Has gdb start the launcher's jobs. LeakSanitizer does not work in a traced process."""
    script = write_program(launcher.home / "commands", commands)
    launcher.command[:1] = ["env", "LSAN_OPTIONS=detect_leaks=0", *GDB, "-x", script, "--args",
                            stripped]


def entries(text):
    return [line for line in text.splitlines() if line.startswith("entry ")]


def as_ranks_say(job):
    return [job.read(f"{rank}.said").decode().strip() for rank in range(job.size)]


def gdb_beside(launcher, node, *arguments):
    """What a second gdb prints, run on that node by the owner of the launcher's jobs."""
    there = [SCRIPT, "exec", node] if isinstance(launcher, ClusterLauncher) else []
    return subprocess.check_output([*there, *GDB, *map(str, arguments)], env=launcher.env,
                                   cwd=launcher.home, text=True, timeout=DEADLINE)


def test_ranks_are_held_until_the_debugger_has_attached(anywhere, stripped):
    under_gdb(anywhere, stripped, LAUNCH)
    job = anywhere.sh(8, SAY_WHERE)
    assert job.until(lambda: job.count("stopped"))
    assert "state 1\n" in job.out
    table = entries(job.out)

    _, host, _, pid = table[2].split()
    assert "_start" in gdb_beside(anywhere, host, "-p", pid, "-ex", "backtrace")
    assert job.count("*.said") == 0
    assert job.release("attached").wait() == 0
    assert "exited normally" in job.out
    assert table == as_ranks_say(job)


def test_a_debugger_attaches_to_a_running_job(anywhere, stripped):
    anywhere.command[0] = stripped
    job = anywhere.sh(8, f"{SAY_WHERE}; record rank; gate").ready()
    pid = pid_on_node(mpiexec_of(job))
    script = write_program(anywhere.home / "commands", ATTACH)
    first, second = (gdb_beside(anywhere, "login", "-p", pid, "-x", script) for _ in range(2))
    assert "waiting\n" in first and "waiting\n" not in second
    assert entries(first) == entries(second) == as_ranks_say(job)
    assert job.release().wait() == 0


def test_each_program_is_named(remote, stripped):
    under_gdb(remote, stripped, LAUNCH)
    job = remote.start(*ALL_NODES, "-n", 1, "/bin/true", ":", "-n", 4, "/bin/echo")
    assert job.release("attached").wait() == 0
    assert [line.split()[1:3] for line in entries(job.out)] == [
        ["node1", "/bin/true"], *([node, "/bin/echo"] for node in [*NODES[1:], "node1"])]


def test_the_debugger_hears_why_the_job_is_aborted(anywhere, stripped):
    under_gdb(anywhere, stripped, LAUNCH + r"""
printf "state %d: %s\n", *(int *)&MPIR_debug_state, *(char **)&MPIR_debug_abort_string
continue
""")
    job = anywhere.sh(2, '[ "$RANK" = 1 ] || idle; kill -SEGV $$')
    assert job.release("attached").wait() == 0
    assert "state 2: rank 1 on " in job.out
