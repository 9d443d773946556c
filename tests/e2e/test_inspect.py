"""mpiexec --inspect, and the same report at the time limit."""

import re
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from harness import pmi, pmix
from harness.cluster import ALL_NODES
from harness.inspection import inspect, report_with, rows, stacks, start_stuck, states
from harness.launcher import write_program
from harness.libraries import SHARED_MEMORY, lean
from harness.needs import require
from harness.waiting import eventually
from ranks.pmi import Pmi1
from ranks.steps import gate

STRAGGLING = ["ranks 0-2: wait in MPI_Barrier (MPI_COMM_WORLD)", "rank 3: is running"]


@pytest.fixture
def stuck(compiled):
    return compiled("volley", "stuck")


def only_tool(home, name):
    """An environment in which that is the only program to be found."""
    require(shutil.which(name), f"needs {name}")
    (home / "tools").mkdir()
    (home / "tools" / name).symlink_to(shutil.which(name))
    return {"PATH": str(home / "tools")}


def hatch_of(job):
    def find():
        return re.search(rf"@(volley-mpiexec-\d+-{job.child.pid}-\w+)",
                         Path("/proc/net/unix").read_text())
    return "\0" + job.until(find)[1]


@pytest.mark.parametrize("tool", ["gdb", "eu-stack"])
def test_stacks_are_merged_and_the_job_runs_on(launch, home, stuck, tool):
    job = start_stuck(launch, stuck, "straggler", env=only_tool(home, tool))
    waiting, computing = stacks(report_with(STRAGGLING, launch, job))
    assert waiting == "ranks 0-2: main > straggler > MPI_Barrier"
    assert computing.startswith("rank 3: main > straggler > compute")
    assert job.release().wait() == 0
    assert job.err == ""
    assert list(launch.tmpdir.iterdir()) == []


@pytest.mark.parametrize("library", ["mpich4", "ompi4"])
def test_stacks_of_other_libraries_under_a_wrapper(mpiexec, compiled, library):
    job = mpiexec.sh(4, '"$1" straggler; true', compiled(library, "stuck"),
                     env=lean(library, SHARED_MEMORY))
    assert job.until(lambda: job.out.count("ready") == 4)
    report = report_with(["ranks 0-3: are running"], mpiexec, job)
    assert stacks(report)[0] == "ranks 0-2: main > straggler > MPI_Barrier"
    assert job.release().wait() == 0


def test_peer_tag_and_communicator(launch, stuck):
    report_with(["rank 0: waits in MPI_Wait for rank 3 (tag 2, the reverse)",
                 "rank 1: waits in MPI_Probe for any rank (any tag, the reverse)",
                 "rank 2: waits in MPI_Waitany for rank 0 (tag 1, MPI_COMM_WORLD)",
                 "rank 3: waits in MPI_Allreduce (the reverse)"],
                launch, start_stuck(launch, stuck, "assorted"))


@pytest.mark.parametrize("way, expected", [
    ("ring", ["ranks 0-63: wait in MPI_Ssend for rank+1 (tag 5, MPI_COMM_WORLD)"]),
    ("straggler", ["ranks 0-2,4-63: wait in MPI_Barrier (MPI_COMM_WORLD)", "rank 3: is running"]),
])
def test_64_ranks_are_merged(launch, stuck, way, expected):
    assert rows(report_with(expected, launch, start_stuck(launch, stuck, way, 64))) <= 8


def test_64_ranks_that_all_differ_fit_on_a_screen(launch, stuck):
    job = start_stuck(launch, stuck, "scattered", 64, options=["--deadlock-after", 1])
    assert job.until(lambda: job.messages("deadlock"))
    report = inspect(launch, job)
    assert "wait in MPI_Recv for various ranks (various tags, MPI_COMM_WORLD)" in report
    assert rows(report) <= 24
    assert rows(job.err) <= 8


def test_who_has_not_initialised_or_has_exited(launch):
    job = launch.sh(4, '[ "$RANK" = 1 ] && exit; idle')
    report_with(["ranks 0,2-3: have not initialised MPI", "rank 1: has exited"], launch, job)


@pmi.both_versions
def test_who_has_not_entered_a_pmi_fence(launch, client):
    def body(pmi):
        if pmi.rank == 2:
            gate()
        pmi.barrier()

    job = pmi.speak(launch, client, body)
    report_with(["ranks 0-1,3: wait in a fence",
                 "rank 2: is running, and has not entered the fence"], launch, job)
    assert pmi.completed(job.release())


def test_who_has_not_entered_a_pmix_fence(launch, libpmix):
    def body(pmix):
        if pmix.rank == 2:
            gate()
        pmix.fence()

    job = pmix.speak(launch, body)
    # libpmix tells of a fence only when a node's ranks are all in it.
    expected = ["ranks 0-1,3: wait in a fence or another PMIx call",
                "rank 2: is running, and has not entered a fence"]
    if "-hosts" in launch.command:
        expected = ["ranks 0-1,3: wait in a fence",
                    "rank 2: is running, and has not entered the fence"]
    report_with(expected, launch, job)
    assert pmi.completed(job.release())


def test_who_has_not_started(mpiexec, home):
    agent = write_program(home / "agent", "#!/bin/sh\nexec sleep 60\n")
    hosts = ["-launcher-exec", agent, "-hosts", "127.0.0.1,me@127.0.0.2"]
    job = mpiexec.sh(2, "idle", options=hosts)
    report_with(["rank 0: has not initialised MPI",
                 "rank 1: has not started; still waiting for 127.0.0.2"], mpiexec, job)


@pytest.mark.parametrize("options", [[], ["--get-stack-traces"]])
def test_the_time_limit_prints_the_report_first(launch, stuck, options):
    job = launch.run(4, stuck, "straggler", options=["--timeout", 4, *options])
    assert job.wait() == 124
    assert states(job.err) == STRAGGLING
    assert stacks(job.err)[0] == "ranks 0-2: main > straggler > MPI_Barrier"
    assert stacks(job.err)[-1] == "mpiexec: the job ran past its time limit of 4 s"
    assert job.survivors() == []


def test_a_tool_that_hangs_is_bounded(mpiexec, home):
    write_program(home / "tools/eu-stack",
                  f"#!/bin/sh\necho >>{home}/runs\nexec {shutil.which('sleep')} 60\n")
    job = mpiexec.sh(20, "idle", options=["--timeout", 1],
                     env={"PATH": f"{home}/tools:{mpiexec.env['PATH']}"})
    assert job.wait(10) == 124
    assert stacks(job.err)[0] == "ranks 0-19: no stack: the time ran out"
    assert (home / "runs").read_text() == "\n" * 8


def test_a_job_that_ends_during_the_report_has_still_timed_out(mpiexec, home):
    write_program(home / "tools/eu-stack",
                  f"#!/bin/sh\n: >{home}/job0/go\nexec {shutil.which('sleep')} 60\n")
    job = mpiexec.sh(2, "gate", options=["--timeout", 1],
                     env={"PATH": f"{home}/tools:{mpiexec.env['PATH']}"})
    assert job.wait() == 124
    assert len(job.messages()) == 1


def test_without_a_tool_it_says_so(mpiexec, stuck):
    job = start_stuck(mpiexec, stuck, "straggler", env={"PATH": "/nowhere"})
    assert stacks(inspect(mpiexec, job)) == [
        "ranks 0-3: no stack: neither eu-stack nor gdb is in the node's PATH"]


def test_idle_visitors_delay_nothing(mpiexec):
    job = mpiexec.sh(2, "record rank; gate").ready()
    visitors = [socket.socket(socket.AF_UNIX) for _ in range(40)]
    for visitor in visitors:
        visitor.connect(hatch_of(job))
    assert states(inspect(mpiexec, job)) == ["ranks 0-1: have not initialised MPI"]
    assert job.release().wait(5) == 0
    for visitor in visitors:
        visitor.close()


def test_a_suspended_job_is_not_waited_for(mpiexec):
    job = mpiexec.sh(1, "idle")
    hatch_of(job)
    job.signal(signal.SIGSTOP)
    visit = mpiexec.start("--inspect", job.child.pid)
    assert visit.wait(5) == 1
    assert visit.messages("is suspended")


@pytest.mark.parametrize("words, status, message", [
    (["x"], 2, "'x' is not a process id"),
    (["1", "true"], 2, "takes no program"),
    (["2147483647"], 1, "there is no process"),
])
def test_bad_requests(mpiexec, words, status, message):
    visit = mpiexec.start("--inspect", *words)
    assert visit.wait() == status
    assert visit.messages(message)


def test_on_the_cluster(remote, cluster, stuck):
    assert remote.start("--inspect").wait() == 1
    job = start_stuck(remote, stuck, "straggler", 64, options=[*ALL_NODES, "--fanout", 2])
    report = report_with(["ranks 0-2,4-63: wait in MPI_Barrier (MPI_COMM_WORLD)",
                          "rank 3: is running"], remote)
    assert stacks(report)[0] == "ranks 0-2,4-63: main > straggler > MPI_Barrier"
    assert rows(report) <= 24

    second = remote.sh(1, "record rank; gate").ready()
    time.sleep(0.5)
    visit = remote.start("--inspect")
    assert visit.wait() == 1
    assert visit.messages(r"you have 2 jobs here; give --inspect one of \d+, \d+")
    assert second.release().wait() == 0
    assert job.release().wait() == 0


def test_the_time_limit_and_a_fence_on_the_cluster(remote, compiled):
    job = remote.sh(4, '[ "$RANK" = 2 ] && idle; exec "$1" cycle', compiled("mpich4", "stuck"),
                    options=[*ALL_NODES, "--timeout", 6])
    assert job.wait() == 124
    assert states(job.err) == ["ranks 0-1,3: wait in a fence", "rank 2: has not initialised MPI"]


KNOCK = """import socket, sys
visitor = socket.socket(socket.AF_UNIX)
visitor.connect("\\0" + sys.argv[1])
try:
    visitor.send(b"?")
    print(len(visitor.recv(100)))
except ConnectionError:
    print(0)
"""


def test_only_the_owner_can_inspect(remote, cluster):
    job = remote.sh(2, "record rank; gate", options=ALL_NODES).ready()
    name, pid = eventually(lambda: re.search(
        r"@(volley-mpiexec-\d+-(\d+)-\w+)",
        cluster.as_root("login", "cat", "/proc/net/unix"))).groups()
    visit = remote.start("--inspect", pid, node="bob@login")
    assert visit.wait() == 1
    assert visit.messages("only a job's owner")
    assert cluster.control("exec", "bob@login", sys.executable, "-c", KNOCK, name) == "0\n"
    assert cluster.control("exec", "alice@login", sys.executable, "-c", KNOCK, name) != "0\n"
    assert job.release().wait() == 0


def test_a_refusal_of_ptrace_is_explained(remote, stuck):
    start_stuck(remote, stuck, "secretive", options=ALL_NODES)
    [line] = stacks(report_with(STRAGGLING, remote))
    assert line.startswith("ranks 0-3: no stack: ptrace is refused")


def test_a_silent_node_is_named(remote, cluster):
    job = remote.sh(4, "record rank; gate", options=[*ALL_NODES, "--fanout", 1]).ready()
    proxies = cluster.find("node3", "hydra_proxy")
    for proxy in proxies:
        proxy.signal(signal.SIGSTOP)
    began = time.monotonic()
    assert states(inspect(remote)) == ["ranks 0-1: have not initialised MPI",
                                       "ranks 2-3: unknown; no answer from node3"]
    assert time.monotonic() - began < 8
    for proxy in proxies:
        proxy.signal(signal.SIGCONT)
    assert job.release().wait() == 0


def test_spawned_jobs_that_have_ended_do_not_crowd_out_the_rest(mpiexec):
    def body(client):
        if client.spawned:
            return
        for _ in range(6):
            client.spawn([(1, [sys.executable, "-IS", sys.argv[0]], {})])
        gate()

    job = pmi.speak(mpiexec, Pmi1, body, size=2)
    assert job.until(lambda: "and 12 more ranks" in inspect(mpiexec, job))
    assert "ranks 0-1: are running" in inspect(mpiexec, job)
