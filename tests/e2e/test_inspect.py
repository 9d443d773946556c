"""mpiexec --inspect, and the same report at the time limit."""

import re
import shutil
import signal
import socket
import sys

import pytest

from harness import pmi, pmix
from harness.cluster import ALL_NODES, NODES
from harness.fake_ssh import fake_ssh
from harness.inspection import (inspect, mpiexec_of, pid_on_node, report_with, rows, stacks,
                                start_stuck, states)
from harness.launcher import write_program
from harness.libraries import lean
from harness.needs import heavy, require
from ranks.pmi import Pmi1
from ranks.steps import gate, save, this_program

TOOLS = ["gdb", "eu-stack"]
STRAGGLING = ["ranks 0-2: wait in MPI_Barrier (MPI_COMM_WORLD)", "rank 3: is running"]
IN_BARRIER = "ranks 0-2: main > straggler > MPI_Barrier"
SCREEN_ROWS = 24


def hatch_of(job):
    """The name of the abstract socket at which the job's mpiexec is asked, once it listens."""
    mpiexec = mpiexec_of(job)
    pattern = rf"@(volley-mpiexec-\d+-{pid_on_node(mpiexec)}-\w+)"
    return job.until(lambda: re.search(pattern, mpiexec.read("net/unix").decode("latin-1")))[1]


@pytest.fixture
def remove_unwinder(copy_prefix):
    """remove_unwinder(launcher) gives it a tree without one, and returns where that would be."""
    def remove(launcher):
        tree = copy_prefix("own-tree")
        launcher.command[0] = tree / "bin/mpiexec"
        path = tree / "libexec/volley/unwinder"
        path.unlink(missing_ok=True)
        return path

    return remove


def hanging_tool(first):
    """Runs the command FIRST, and then never answers."""
    return f"#!/bin/sh\n{first}\nexec sleep 400\n"


# What a report says

@pytest.mark.parametrize("tool", TOOLS)
def test_stacks_are_merged_and_the_job_runs_on(cluster, remote, stuck, remove_unwinder, tool):
    remove_unwinder(remote)
    require(all(map(shutil.which, TOOLS)), "needs the packages gdb and elfutils")
    [other] = set(TOOLS) - {tool}
    for node in NODES:
        cluster.as_root(node, "mount", "--bind", "/dev/null", shutil.which(other))
    job = start_stuck(remote, stuck, "straggler", options=ALL_NODES)
    waiting, computing = stacks(report_with(STRAGGLING, remote, job))
    assert waiting == IN_BARRIER
    assert computing.startswith("rank 3: main > straggler > compute")
    assert job.release().wait() == 0
    assert job.err == ""
    assert job.survivors() == []


@heavy
@pytest.mark.parametrize("library", ["mpich5", "ompi4"])
def test_stacks_of_other_libraries_under_a_wrapper(remote, compiled, library):
    job = remote.sh(4, '"$1" straggler; true', compiled(library, "stuck"), options=ALL_NODES,
                    env=lean(library))
    assert job.until(lambda: job.out.count("ready") == 4)
    assert stacks(report_with(["ranks 0-3: are running"], remote, job))[0] == IN_BARRIER
    assert job.release().wait() == 0


def test_under_slurm(site, allocate, stuck):
    job = start_stuck(allocate("-N4"), stuck, "straggler")
    [site.node] = [node for node in ["login", *NODES] if site.cluster.find(node, "mpiexec")]
    site.allocator = []
    assert stacks(report_with(STRAGGLING, site))[0] == IN_BARRIER
    assert job.release().wait() == 0
    assert job.err == ""


def test_peer_tag_and_communicator(anywhere, stuck):
    report_with(["rank 0: waits in MPI_Wait for rank 3 (tag 2, the reverse)",
                 "rank 1: waits in MPI_Probe for any rank (any tag, the reverse)",
                 "rank 2: waits in MPI_Waitany for rank 0 (tag 1, MPI_COMM_WORLD)",
                 "rank 3: waits in MPI_Allreduce (the reverse)"],
                anywhere, start_stuck(anywhere, stuck, "assorted"))


@pytest.mark.parametrize("way, expected, stack", [
    ("ring", ["ranks 0-63: wait in MPI_Ssend for rank+1 (tag 5, MPI_COMM_WORLD)"],
     "ranks 0-63: main > ring > MPI_Ssend"),
    ("straggler", ["ranks 0-2,4-63: wait in MPI_Barrier (MPI_COMM_WORLD)", "rank 3: is running"],
     "ranks 0-2,4-63: main > straggler > MPI_Barrier"),
], ids=["ring", "straggler"])
def test_64_ranks_are_merged(anywhere, stuck, way, expected, stack):
    job = start_stuck(anywhere, stuck, way, 64)
    report = report_with(expected, anywhere, job)
    assert stacks(report)[0] == stack
    assert rows(report) <= 8


def test_64_ranks_that_all_differ_fit_on_a_screen(anywhere, stuck):
    job = start_stuck(anywhere, stuck, "scattered", 64, options=["--deadlock-after", 1])
    assert job.until(lambda: job.messages("deadlock"))
    report = inspect(anywhere, job)
    assert "wait in MPI_Recv for various ranks (various tags, MPI_COMM_WORLD)" in report
    assert rows(report) <= SCREEN_ROWS
    assert rows(job.err) <= 8


def test_who_has_not_initialised_or_has_exited(anywhere):
    job = anywhere.sh(4, '[ "$RANK" = 1 ] && exit; idle')
    report_with(["ranks 0,2-3: have not initialised MPI", "rank 1: has exited"], anywhere, job)


@pmi.both_versions
def test_who_has_not_entered_a_pmi_fence(anywhere, client):
    def body(pmi):
        if pmi.rank == 2:
            gate()
        pmi.barrier()

    job = pmi.speak(anywhere, client, body)
    report_with(["ranks 0-1,3: wait in a fence",
                 "rank 2: is running, and has not entered the fence"], anywhere, job)
    assert pmi.completed(job.release())


@pytest.mark.parametrize("version", pmix.VERSIONS)
def test_who_has_not_entered_a_pmix_fence(anywhere, compiled, version):
    def body(pmix):
        if pmix.rank == 2:
            gate()
        pmix.fence()

    pmix.use(anywhere, compiled, version)
    job = pmix.speak(anywhere, body)
    # libpmix tells of a fence only when a node's ranks are all in it.
    expected = ["ranks 0-1,3: wait in a fence or another PMIx call",
                "rank 2: is running, and has not entered a fence"]
    if "-hosts" in anywhere.command:
        expected = ["ranks 0-1,3: wait in a fence",
                    "rank 2: is running, and has not entered the fence"]
    report_with(expected, anywhere, job)
    assert pmi.completed(job.release())


def test_who_has_not_started(cluster, remote):
    cluster.cut("node3")
    job = remote.sh(4, "idle", options=ALL_NODES)
    report_with(["ranks 0-1,3: have not initialised MPI",
                 "rank 2: has not started; still waiting for node3"], remote, job)


def test_a_silent_node_is_named(remote, cluster):
    job = remote.sh(4, "record rank; gate", options=[*ALL_NODES, "--fanout", 1]).ready()
    proxies = cluster.find("node3", "hydra_proxy")
    for proxy in proxies:
        proxy.signal(signal.SIGSTOP)
    visit = remote.start("--inspect")
    assert visit.wait(8) == 0
    assert states(visit.out) == ["ranks 0-1: have not initialised MPI",
                                 "ranks 2-3: unknown; no answer from node3"]
    for proxy in proxies:
        proxy.signal(signal.SIGCONT)
    assert job.release().wait() == 0


def test_spawned_ranks_that_have_ended_do_not_crowd_out_the_rest(mpiexec):
    def body(client):
        if client.spawned and client.rank == 0:
            return
        for size in [] if client.spawned else [1] * 3 + [2] * 6:
            client.spawn([(size, this_program(), {})])
        gate()

    job = pmi.speak(mpiexec, Pmi1, body, size=1, env={"PATH": "/nowhere"})
    assert job.until(lambda: inspect(mpiexec, job).count(": is running") == 7
                     and "and 6 more ranks" in inspect(mpiexec, job))


@pytest.mark.usefixtures("libpmix")
def test_a_spawn_that_failed_while_its_ranks_were_in_a_fence_is_left_out(mpiexec, home):
    def body(client):
        if client.spawned:
            save("child")
            client.fence()
        client.ask("spawn", 2, *this_program(), {"pmix.host": "localhost,far"})
        save("failed")
        gate()

    once_it_waits = f"until [ -e {home}/job0/child ]; do sleep 0.05; done; sleep 0.3"
    ssh = fake_ssh(home, f"{once_it_waits}; exit 255")
    job = pmix.speak(mpiexec, body, size=1, options=ssh)
    assert job.until(lambda: job.count("failed"))
    report = inspect(mpiexec, job)
    assert "rank 0: is running" in report and "spawned" not in report
    assert job.release().wait() == 0


def test_without_a_tool_it_says_so(mpiexec, stuck, remove_unwinder):
    remove_unwinder(mpiexec)
    job = start_stuck(mpiexec, stuck, "straggler", env={"PATH": "/nowhere"})
    assert stacks(inspect(mpiexec, job)) == [
        "ranks 0-3: no stack: neither eu-stack nor gdb is in the node's PATH"]


def test_a_refusal_of_ptrace_is_explained(remote, stuck):
    job = start_stuck(remote, stuck, "secretive", options=ALL_NODES)
    [line] = stacks(report_with(STRAGGLING, remote, job))
    assert line.startswith("ranks 0-3: no stack: ptrace is refused")


# At the time limit

@pytest.mark.parametrize("options", [[], ["--get-stack-traces"]])
def test_the_time_limit_prints_the_report_first(anywhere, stuck, options):
    job = anywhere.run(4, stuck, "straggler", options=["--timeout", 6, *options])
    assert job.wait() == 124
    assert states(job.err) == STRAGGLING
    assert stacks(job.err)[0] == IN_BARRIER
    assert stacks(job.err)[-1] == "mpiexec: the job ran past its time limit of 6 s"
    assert job.survivors() == []


def test_the_time_limit_shows_whom_another_library_waits_for(remote, compiled):
    job = remote.sh(4, '[ "$RANK" = 2 ] && idle; exec "$1" cycle', compiled("mpich4", "stuck"),
                    options=[*ALL_NODES, "--timeout", 6])
    assert job.wait() == 124
    assert states(job.err) == ["ranks 0-1,3: wait in a fence", "rank 2: has not initialised MPI"]


def test_a_tool_that_hangs_is_bounded(mpiexec, home, remove_unwinder):
    write_program(remove_unwinder(mpiexec), hanging_tool(f"echo >>{home}/runs"))
    job = mpiexec.sh(20, "idle", options=["--timeout", 1])
    assert job.wait(10) == 124
    assert stacks(job.err)[0] == "ranks 0-19: no stack: the time ran out"
    assert (home / "runs").read_text() == "\n" * 8


def test_a_job_that_ends_during_the_report_has_still_timed_out(mpiexec, home, remove_unwinder):
    write_program(remove_unwinder(mpiexec), hanging_tool(f": >{home}/job0/go"))
    job = mpiexec.sh(2, "gate", options=["--timeout", 1])
    assert job.wait() == 124
    assert job.messages() == ["mpiexec: the job ran past its time limit of 1 s"]


# Which job is asked, and who may ask

def test_without_a_pid_the_users_only_job_is_meant(remote):
    visit = remote.start("--inspect")
    assert visit.wait() == 1
    assert visit.messages("you have no job")

    first = remote.sh(4, "record rank; gate", options=ALL_NODES).ready()
    report_with(["ranks 0-3: have not initialised MPI"], remote)

    second = remote.sh(1, "gate")
    hatch_of(second)
    visit = remote.start("--inspect")
    assert visit.wait() == 1
    assert visit.messages(r"you have 2 jobs here; give --inspect one of \d+, \d+")
    assert second.release().wait() == 0
    assert first.release().wait() == 0


# Prints how many bytes it is told at the abstract socket that its argument names.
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
    visit = remote.start("--inspect", pid_on_node(mpiexec_of(job)), node="bob@login")
    assert visit.wait() == 1
    assert visit.messages("only a job's owner")
    knock = [sys.executable, "-c", KNOCK, hatch_of(job)]
    assert cluster.control("exec", "bob@login", *knock) == "0\n"
    assert cluster.control("exec", "alice@login", *knock) != "0\n"
    assert job.release().wait() == 0


def test_idle_visitors_delay_nothing(mpiexec):
    job = mpiexec.sh(2, "record rank; gate").ready()
    address = "\0" + hatch_of(job)
    visitors = [socket.socket(socket.AF_UNIX) for _ in range(40)]
    for visitor in visitors:
        visitor.connect(address)
    assert states(inspect(mpiexec, job)) == ["ranks 0-1: have not initialised MPI"]
    assert job.release().wait(5) == 0
    for visitor in visitors:
        visitor.close()


def test_a_suspended_job_is_not_waited_for(mpiexec):
    job = mpiexec.sh(1, "idle")
    hatch_of(job)
    job.signal(signal.SIGSTOP)
    assert job.until(mpiexec_of(job).stopped)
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
