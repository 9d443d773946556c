"""--bcast, on nodes that each have a /var/tmp and a /dev/shm of their own."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.cluster import ALL_NODES, NODES
from harness.launcher import write_program
from harness.runtime import ask
from harness.waiting import eventually

PRIVATE = "/var/tmp/private"
APP = f"{PRIVATE}/app"
CHAIN = ["--bcast", *ALL_NODES, "--fanout", "1"]
COPY = r"/dev/shm/volley-job\.\w+/bcast\.\d/"
TELL = '#!/bin/sh\necho "$PMI_RANK right $0"\n'


def seen_from(cluster, node, path):
    return Path(f"/proc/{cluster.init_of(node).pid}/root{path}")


def put(cluster, node, text=TELL, path=APP, size=None):
    """Gives one node a program. SIZE pads it with a hole."""
    program = write_program(seen_from(cluster, node, path), text)
    if size:
        os.truncate(program, size)
    return program


def put_file(cluster, node, source):
    shutil.copy(source, put(cluster, node))


def leftovers(cluster):
    return [path for node in NODES for path in seen_from(cluster, node, "/dev/shm").iterdir()]


def copies(cluster, node):
    return list(seen_from(cluster, node, "/dev/shm").glob("*/bcast.*/*"))


def outcome(job):
    assert job.wait() == 0
    return [re.sub(COPY, "COPY/", text) for text in job.by_rank()]


def inside(directory):
    return ["sh", "-c", f'cd {directory} && exec "$@"', "sh"]


def test_only_nodes_without_the_same_file_get_a_copy(cluster, remote):
    put(cluster, "login")
    put(cluster, "node2")
    put(cluster, "node3", TELL.replace("right", "wrong"))
    put(cluster, "node4").chmod(0o644)
    job = remote.start(*CHAIN, APP)
    assert outcome(job) == ["right COPY/app", f"right {APP}", "right COPY/app", "right COPY/app"]
    assert job.err == ""
    assert leftovers(cluster) == []

    # Each program goes only where it runs. node2 passes on its own file.
    put(cluster, "login", '#!/bin/sh\necho "$PMI_RANK other $0"\n', f"{PRIVATE}/bin/app")
    job = remote.start(*CHAIN, "--trace", "control", "-n", 1, "app", ":", "-n", 2, APP, ":",
                       "-n", 1, "sh", "-c", "echo 3 shell",
                       env={"PATH": f"{PRIVATE}/bin:/usr/bin:/bin"})
    assert outcome(job) == ["other COPY/app", f"right {APP}", "right COPY/app", "shell"]
    pieces = re.findall(r"to (node\d).* bcast piece program=(\d)", job.err)
    assert sorted(pieces) == [("node1", "0"), ("node3", "1")]


def test_a_working_directory_that_nodes_lack(cluster, remote):
    put(cluster, "login", '#!/bin/sh\necho "$PMI_RANK $(pwd -P)"\n')
    put(cluster, "node2", path=f"{PRIVATE}/unrelated")
    job = remote.start(*CHAIN, "./app", caller=inside(PRIVATE))
    assert outcome(job) == ["/srv/alice", PRIVATE, "/srv/alice", "/srv/alice"]
    assert len(job.messages()) == len(job.messages(f"start in /srv/alice.* lacks {PRIVATE}")) == 1

    job = remote.start(*CHAIN, "-wdir", "/tmp", "./app", caller=inside(PRIVATE))
    assert outcome(job) == ["/tmp"] * 4
    job = remote.start(*CHAIN, "-wdir", PRIVATE, "./app")
    assert job.wait() == 1
    assert job.messages(f"cannot enter {PRIVATE}")


def test_a_large_program_arrives_whole_in_bounded_memory(cluster, remote):
    size = 64 << 20
    program = put(cluster, "login", '#!/bin/sh\necho "$PMI_RANK $(cksum <"$0")"; exec sleep 400\n',
                  size=size)
    with program.open("ab") as file:
        file.write(os.urandom(3_000_001))
    # A sanitizer would keep freed memory.
    settings = {name: f"{value}:quarantine_size_mb=1" if name == "ASAN_OPTIONS" else value
                for name, value in remote.env.items() if name.endswith("SAN_OPTIONS")}
    cluster.set_ssh_variables(settings)
    job = remote.start("--bcast", *ALL_NODES, "--fanout", 2, APP, env=settings)
    assert job.until(lambda: len(job.lines()) == 4)
    assert job.by_rank() == [ask("cksum", program).rsplit(" ", 1)[0]] * 4
    for process in cluster.find(None, "mpiexec") + cluster.find(None, "hydra_proxy"):
        peak = int(re.search(rb"VmHWM:\s*(\d+)", process.read("status"))[1]) << 10
        assert peak < size * 3 // 4


def test_a_slow_transfer_ends_on_an_interrupt_or_if_the_file_is_cut(cluster, remote):
    program = put(cluster, "login", size=200 << 20)
    cluster.as_root("login", "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "80mbit",
                    "burst", "64k", "latency", "50ms")
    job = remote.start(*CHAIN, APP)
    assert job.until(lambda: copies(cluster, "node4"))
    assert job.signal(signal.SIGINT).wait() == 130
    assert (job.out, leftovers(cluster)) == ("", [])

    job = remote.start("--bcast", "-hosts", "node4", APP)
    assert job.until(lambda: copies(cluster, "node4"))
    os.truncate(program, 100)
    assert job.wait() == 1
    assert job.messages(f"{APP} has changed")


def test_a_program_that_is_rewritten_on_the_way_is_not_run(cluster, remote, home):
    program = put(cluster, "login")
    ssh = write_program(home / "late-ssh", '#!/bin/sh\n: >begun\n'
                        'until [ -e go ]; do sleep 0.05; done\nexec ssh "$@"\n')
    job = remote.start("--bcast", "-launcher-exec", ssh, "-hosts", "node1", APP)
    assert job.until(lambda: job.count("begun"))
    program.write_text(TELL.replace("right", "wrong"))
    assert (job.release().wait(), job.out) == (1, "")
    assert job.messages(f"--bcast to node1: {APP} has changed")


def test_copies_are_removed_however_the_job_ends(cluster, remote):
    put(cluster, "login", '#!/bin/sh\necho up; [ "$1" ] || exec sleep 400; exit 3\n')
    assert remote.start(*CHAIN, APP, "fail").wait() == 3
    assert leftovers(cluster) == []
    for kill in [lambda job: job.signal(signal.SIGKILL),
                 lambda job: cluster.kill_proxy("node2", "parent-of-ranks"),
                 lambda job: cluster.kill_proxy("node2", "its-watcher")]:
        job = remote.start(*CHAIN, APP)
        assert job.until(lambda: len(job.lines()) == 4)
        assert all(copies(cluster, node) for node in NODES)
        kill(job)
        assert job.survivors() == []
        assert eventually(lambda: leftovers(cluster) == [])


def test_a_node_that_cannot_take_the_copy_says_why(cluster, remote):
    put(cluster, "login", TELL + "exit\n", size=1 << 20)
    cluster.as_root("node2", "mount", "-o", "remount,size=256k", "tmpfs", "/dev/shm")
    job = remote.start(*CHAIN, APP)
    assert job.wait() == 1
    assert job.messages("to node2: cannot store the 1048576 bytes .* /dev/shm/.*No space left")

    cluster.as_root("node2", "mount", "-o", "remount,size=8m,noexec", "tmpfs", "/dev/shm")
    job = remote.start(*CHAIN, APP)
    assert job.wait() == 126
    assert job.messages("rank 1 on node2: .* /dev/shm/.* is mounted noexec")
    assert leftovers(cluster) == []


def test_a_copy_of_an_mpi_program(cluster, remote, compiled, embedded):
    for library, dialect in ("mpich4", "hydra"), ("ompi4", "openmpi"):
        put_file(cluster, "login", compiled(library, "which_library"))
        job = remote.start(*CHAIN, *embedded, "-v", "-n", 4, "-wdir", "/tmp", "./app",
                           caller=inside(PRIVATE))
        assert outcome(job) == ["6 Volley"] * 4
        assert job.messages(f"dialect: {dialect}")


def test_a_program_may_spawn_itself_on_other_nodes(cluster, remote, compiled):
    put_file(cluster, "login", compiled("volley", "spawn_self"))
    for command in [], [APP]:
        job = remote.start("--bcast", "-hosts", "node1", APP, "node2", *command,
                           caller=inside(PRIVATE))
        assert (job.wait(), job.out) == (0, "child on node2\n")


def test_under_slurm(site):
    put(site.cluster, "login", path="/var/tmp/bcast-app")
    job = site.salloc("-N4").start("--bcast", "--fanout", 2, "/var/tmp/bcast-app")
    assert outcome(job) == ["right COPY/bcast-app"] * 4
    assert not any(copies(site.cluster, node) for node in NODES)


@pytest.mark.parametrize("option", ["--bcast", "--preload-binary", "--transfer"])
def test_mpiexec_must_have_the_program(mpiexec, option):
    job = mpiexec.run(1, "./missing", options=[option])
    assert job.wait() == 2
    assert job.messages("--bcast: cannot run ./missing")
    assert mpiexec.run(1, "./missing", options=[option, "--no-transfer"]).wait() == 127


def test_a_program_that_is_too_large_is_refused_at_once(mpiexec, home):
    os.truncate(write_program(home / "app"), 4 << 30)
    job = mpiexec.run(1, home / "app", options=["--bcast"])
    assert job.wait() == 2
    assert job.messages("must be under 4 GiB")
