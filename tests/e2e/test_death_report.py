"""The one message for a death: its first cause, its victims, and whether memory ran out."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness.cluster import ALL_NODES
from harness.libraries import lean
from harness.needs import require_root
from harness.waiting import allow_for_mistakes, eventually

# A kill is counted for the whole machine, and so for every test that runs at the same time.
pytestmark = pytest.mark.xdist_group("oom")

LIMIT = 200 << 20
GLUTTON = "dd if=/dev/zero of=/dev/null bs=1G count=1"


def casualty(launcher, fate, **how):
    """Rank 5 of 8 meets its fate once all have started."""
    script = f'record rank; if [ "$RANK" = 5 ]; then gate; {fate}; else idle; fi'
    job = launcher.sh(8, script, **how).ready()
    allow_for_mistakes()  # and for the proxies' first look at the counts of kills
    return job.release()


def place_for_cgroup():
    """(where a cgroup for the test can go, within our own limits; its files for a limit)"""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if "memory" in controllers.split(","):
            return Path(f"/sys/fs/cgroup/memory{path}"), {"memory.limit_in_bytes": LIMIT,
                                                          "memory.swappiness": 0}
    return Path(f"/sys/fs/cgroup{path}"), {"memory.max": LIMIT, "memory.swap.max": 0}


@pytest.fixture
def little_memory():
    """The file to which a process id is written to move it into a small memory cgroup. Few
    containers can make one, so this is skipped even in CI."""
    require_root()
    parent, limits = place_for_cgroup()
    cgroup = parent / f"volley-test-{os.getpid()}"
    try:
        cgroup.mkdir()
        for name, value in limits.items():
            (cgroup / name).write_text(str(value))
    except OSError as error:
        if cgroup.exists():
            cgroup.rmdir()
        pytest.skip(f"cannot make a memory cgroup: {error}")
    yield cgroup / "cgroup.procs"
    eventually(lambda: not (cgroup / "cgroup.procs").read_text())
    cgroup.rmdir()


def joining(members):
    """Keywords that start mpiexec in the cgroup."""
    return {"prepare": lambda: members.write_text("0")}


def show_cgroups(cluster, node, members):
    """A node has a /sys of its own, in which the memory hierarchy is not yet mounted."""
    if members.with_name("memory.max").exists():
        script = "mount -t cgroup2 none /sys/fs/cgroup"
    else:
        script = ("mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory; "
                  "mount -t cgroup -o memory none /sys/fs/cgroup/memory")
    cluster.as_root(node, "sh", "-ec", script)


def test_the_cause_is_named_and_its_victims_are_counted(anywhere):
    job = casualty(anywhere, "kill -SEGV $$")
    assert job.wait() == 128 + signal.SIGSEGV
    assert re.fullmatch(r"mpiexec: rank 5 on \S+ was killed by SIGSEGV \(Segmentation fault\); "
                        r"that ended 7 other ranks\n", job.err)


@pytest.mark.parametrize("wrapper, fate, status, words", [
    ([], ["raise", 11], 139, "was killed by SIGSEGV"),
    ([], ["raise", 9], 137, "was killed by SIGKILL"),
    (["sh", "-c", '"$@"; exit', "sh"], ["exit", 3], 3, "exited with status 3"),
    (["sh", "-c", '"$@"; code=$?; sleep 1; exit $code', "sh"], ["exit", 3], 3,
     "exited with status 3"),
], ids=["crash", "kill", "wrapped-exit", "slow-wrapper"])
def test_open_mpis_victims_abort_and_are_not_blamed(remote, compiled, wrapper, fate, status, words):
    job = remote.run(8, *wrapper, compiled("ompi5", "casualty"), *fate, env=lean("ompi5"),
                     options=[*ALL_NODES, "-ppn", "2", "--report", "report"])
    assert job.wait() == status
    assert job.messages(f"^mpiexec: rank 5 on node3 {words}.*; that ended 7 other ranks$")
    ranks = json.loads(job.read("report"))["ranks"]
    assert [rank["rank"] for rank in ranks if not rank["victim"]] == [5]
    assert job.survivors() == []


def test_ranks_that_had_finished_are_no_victims(mpiexec):
    job = mpiexec.sh(4, "record rank; case $RANK in 0) gate; kill -SEGV $$;; 1) idle;; esac")
    finished = job.ready().recorded("rank")[2:]
    assert job.until(lambda: not any(rank.now() for rank in finished))
    allow_for_mistakes()
    assert job.release().wait() == 128 + signal.SIGSEGV
    assert job.messages("; that ended 1 other rank$")


def test_a_lost_node_has_victims(cluster, remote):
    job = remote.sh(8, "record rank; idle", options=ALL_NODES).ready()
    for proxy in cluster.find("node3", "hydra_proxy"):
        proxy.signal(signal.SIGKILL)
    assert job.wait() == 1
    assert job.messages("lost node3: .*; that ended 8 ranks$")


def test_a_plain_sigkill_is_not_blamed_on_memory(anywhere):
    job = casualty(anywhere, "kill -KILL $$")
    assert job.wait() == 128 + signal.SIGKILL
    assert job.messages(r"rank 5 on \S+ was killed by SIGKILL \(Killed\); that ended 7 other")


def test_a_rank_that_runs_out_of_memory(little_memory, mpiexec):
    job = casualty(mpiexec, f"exec {GLUTTON}", options=["--report", "report"],
                   **joining(little_memory))
    assert job.wait() == 128 + signal.SIGKILL
    [message] = job.messages()
    assert re.search("rank 5 on .* SIGKILL .*; out of memory, .*; that ended 7 other", message)
    ranks = json.loads(job.read("report"))["ranks"]
    assert [rank["rank"] for rank in ranks if rank["out_of_memory"]] == [5]
    assert LIMIT / 2 < ranks[5]["peak_memory_bytes"] < LIMIT * 1.5


def test_behind_a_wrapper_script(little_memory, mpiexec):
    job = casualty(mpiexec, f"{GLUTTON}; exit", options=["--abort-on-failure"],
                   **joining(little_memory))
    assert job.wait() == 128 + signal.SIGKILL
    assert job.messages("rank 5 on .* exited with status 137; out of memory")


def test_a_kill_from_before_the_job_explains_nothing(little_memory, mpiexec):
    earlier = mpiexec.run(1, *GLUTTON.split(), **joining(little_memory))
    assert earlier.wait() == 128 + signal.SIGKILL
    job = casualty(mpiexec, "kill -KILL $$", **joining(little_memory))
    assert job.wait() == 128 + signal.SIGKILL
    assert "memory" not in job.err


def test_a_remote_rank_that_runs_out_of_memory(little_memory, cluster, remote):
    show_cgroups(cluster, "node2", little_memory)
    sshd = cluster.as_root("node2", "cat", "/run/sshd.pid").strip()
    cluster.as_root("node2", "sh", "-c", f"echo {sshd} >{little_memory}")
    job = casualty(remote, f"exec {GLUTTON}", options=ALL_NODES)
    assert job.wait() == 128 + signal.SIGKILL
    assert job.messages("rank 5 on node2 .* SIGKILL .*; out of memory, .*; that ended 7 other")


def test_a_node_that_shows_no_cgroup_still_counts_kills(little_memory, cluster, remote):
    job = remote.sh(4, f'record rank; [ "$RANK" = 2 ] || idle; gate; exec {GLUTTON}',
                    options=ALL_NODES).ready()
    for shell in cluster.find("node3", "sh"):
        little_memory.write_text(str(shell.pid))
    allow_for_mistakes()
    assert job.release().wait() == 128 + signal.SIGKILL
    assert job.messages("rank 2 on node3 .*; probably out of memory, .*; that ended 3 other")
