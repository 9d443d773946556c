"""The line that a slow launch shows on a terminal, and nowhere else."""

import re
import select
import termios
import time

import pytest

from harness.cluster import ALL_NODES
from harness.fake_ssh import fake_ssh
from harness.scenes import bash
from harness.waiting import eventually

DELAY = 2  # seconds
WAITING = "mpiexec: 1/2 nodes up, 1/2 ranks started; waiting for slow"
SLOW_HOST = """
    until [ "$destination" != slow ] || [ -e "${0%/*}/answer" ]; do sleep 0.05; done
    proxy"""


class Screen:
    """A terminal, and as much of its behaviour as the line relies on."""

    def __init__(self, streams):
        self.reader, self.device = streams.terminal()
        self.raw = ""
        self.attached = {"terminal": self.device, "stdout": self.device, "stderr": self.device}

    def received(self):
        """All that has been written to it, erased or not."""
        while select.select([self.reader], [], [], 0.05)[0]:
            self.raw += self.reader.read(4096).decode()
        return self.raw

    def lines(self):
        """What a user would see now."""
        lines, column = [""], 0
        for piece in re.findall(r"\x1b\[K|.", self.received(), re.DOTALL):
            if piece == "\n":
                lines.append("")
            elif piece == "\r":
                column = 0
            elif piece == "\x1b[K":
                lines[-1] = lines[-1][:column]
            else:
                lines[-1] = lines[-1][:column] + piece + lines[-1][column + 1:]
                column += 1
        return lines

    def shows(self, *lines):
        eventually(lambda: self.lines() == list(lines))
        assert self.lines() == list(lines)


@pytest.fixture
def screen(streams):
    return Screen(streams)


@pytest.fixture
def slow(mpiexec, home):
    """Starts two ranks, the second on a host that answers after Job.release("../answer")."""
    options = [*fake_ssh(home, SLOW_HOST), "-hosts", "localhost,slow"]
    return lambda script, **how: mpiexec.sh(2, script, options=options, **how)


def test_it_names_the_host_that_is_late(cluster, remote, screen):
    cluster.cut("node3")
    began = time.monotonic()
    job = remote.sh(8, "gate", options=[*ALL_NODES, "-ppn", "2"], **screen.attached)
    screen.shows("mpiexec: 3/4 nodes up, 6/8 ranks started; waiting for node3")
    assert time.monotonic() > began + DELAY
    cluster.mend("node3")
    screen.shows("")
    assert job.release().wait() == 0
    screen.shows("")


def test_also_deep_in_the_tree(mpiexec, home, screen):
    options = [*fake_ssh(home, SLOW_HOST), "-hosts", "a,b,c,slow", "-ppn", 2, "--fanout", 1]
    job = mpiexec.sh(8, "gate", options=options, **screen.attached)
    screen.shows("mpiexec: 3/4 nodes up, 6/8 ranks started; waiting for slow")
    job.release("../answer")
    screen.shows("")
    assert job.release().wait() == 0


def test_under_a_scheduler_too(site, screen):
    termios.tcsetwinsize(screen.device, (24, 100))
    job = site.salloc("-N4").sh(4, "true", options=site.held_srun(), **screen.attached)
    screen.shows("mpiexec: 0/4 nodes up, 0/4 ranks started; "
                 "waiting for node1, node2, node3 and 1 more")
    assert job.release("launch").wait() == 0
    screen.shows("")


def test_a_quick_launch_shows_nothing_however_long_it_runs(mpiexec, screen):
    assert mpiexec.run(2, "sleep", DELAY + 1, **screen.attached).wait() == 0
    assert screen.received() == ""


def test_output_is_not_garbled(slow, screen):
    job = slow('[ "$RANK" = 1 ] || { gate one; echo a; gate two; printf b; gate; echo c; }',
               **screen.attached)
    screen.shows(WAITING)
    job.release("one")
    screen.shows("a", WAITING)
    job.release("two")
    screen.shows("a", "b")
    time.sleep(1)  # in which the line must not come back
    job.release()
    screen.shows("a", "bc", WAITING)
    assert job.release("../answer").wait() == 0
    screen.shows("a", "bc", "")


def test_nor_is_output_that_comes_through_a_pipe(slow, screen):
    job = slow('[ "$RANK" = 1 ] || { gate; echo a; }', caller=bash('"$@" | tee log'),
               **screen.attached)
    screen.shows(WAITING)
    job.release()
    screen.shows("a", "")
    assert job.release("../answer").wait() == 0
    assert job.read("log") == b"a\n"


def test_it_fits_the_terminal_and_makes_way_for_the_verdict(slow, screen):
    termios.tcsetwinsize(screen.device, (24, 31))
    job = slow("idle", **screen.attached)
    screen.shows(WAITING[:30])
    job.child.terminate()
    screen.shows("mpiexec: interrupted by SIGTERM", "")


def test_no_log_pipe_dumb_terminal_or_background_job_gets_it(cluster, remote, streams):
    def start(**how):
        return remote.run(2, "true", options=["-hosts", "node1,node2"], **how)

    cluster.cut("node2")
    *screens, witness = [Screen(streams) for _ in range(6)]
    jobs = [start(terminal=screens[0].device),
            start(caller=bash('"$@" 2>&1 | cat'), **screens[1].attached),
            start(env={"TERM": "dumb"}, **screens[2].attached),
            start(caller=bash('"$@" & wait $!'), **screens[3].attached),
            start(caller=bash('set -m; "$@" & set +m; wait $!'), **screens[4].attached)]
    assert eventually(lambda: len(cluster.find("login", "mpiexec")) == len(jobs))
    start(**witness.attached)
    witness.shows("mpiexec: 1/2 nodes up, 1/2 ranks started; waiting for node2")
    cluster.mend("node2")
    for job, screen in zip(jobs, screens):
        assert job.wait() == 0
        assert job.out + job.err == ""
        assert "nodes up" not in screen.received()
