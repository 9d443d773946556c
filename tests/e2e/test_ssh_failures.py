"""Nodes that cannot be reached or are lost: the job fails, says where, and leaves nothing."""

import signal

import pytest

from harness.cluster import ALL_NODES, NODES
from harness.scenes import WITH_DESCENDANTS, signal_name

CHAIN = [*ALL_NODES, "--fanout", "1"]


def busy_job(remote, options=CHAIN):
    return remote.sh(8, WITH_DESCENDANTS, options=options).ready()


def test_a_host_that_never_answers(cluster, remote):
    cluster.cut("node3")
    job = remote.sh(2, "idle", options=["-hosts", "login,node3", "--launch-timeout", "2"])
    assert job.wait() == 1
    assert job.messages("node3")
    assert job.survivors() == []


def test_sigint_while_a_host_does_not_answer(cluster, remote):
    cluster.cut("node3")
    job = remote.sh(4, "record rank; idle", options=[*ALL_NODES, "--launch-timeout", "1000"])
    assert job.until(lambda: cluster.find("node1", "hydra_proxy"))
    assert job.signal(signal.SIGINT).wait() == 128 + signal.SIGINT
    assert job.survivors() == []


@pytest.mark.parametrize("host, reason", [("node9", "resolve"), ("bob@node3", "Permission denied")])
def test_ssh_says_why_it_failed(remote, host, reason):
    job = remote.sh(3, "idle", options=["-hosts", f"node1,node2,{host}", "--fanout", "1"])
    assert job.wait() == 1
    assert job.messages(host.rpartition("@")[2])
    assert reason in job.err
    assert job.survivors() == []


def test_an_unknown_host_key_is_an_error_and_not_a_prompt(cluster, remote, streams):
    cluster.as_root("login", "rm", "/etc/ssh/ssh_known_hosts")
    _, device = streams.terminal()
    job = remote.sh(1, "idle", options=["-hosts", "node1"], terminal=device)
    assert job.wait() == 1
    assert "Host key verification failed" in job.err


def test_a_node_without_the_installation(cluster, remote, prefix):
    cluster.as_root("node2", "mount", "-t", "tmpfs", "tmpfs", str(prefix))
    job = remote.sh(4, "idle", options=ALL_NODES)
    assert job.wait() == 1
    assert job.messages("node2")
    assert "hydra_proxy" in job.err
    assert job.survivors() == []


def test_a_node_without_the_working_directory(cluster, remote):
    cluster.as_root("login", "mkdir", "/var/tmp/only-here")
    job = remote.start("-hosts", "node1", "-wdir", "/var/tmp/only-here", "true")
    assert job.wait() == 1
    assert job.messages("node1.*only-here")


@pytest.mark.parametrize("node", ["login", "node2"])
def test_a_killed_ssh(cluster, remote, node):
    job = busy_job(remote)
    [ssh] = cluster.find(node, "ssh")
    ssh.signal(signal.SIGKILL)
    assert job.wait() == 1
    assert job.messages(r"node\d")
    assert job.survivors() == []


@pytest.mark.parametrize("node", ["node1", "node4"])
@pytest.mark.parametrize("which", ["parent-of-ranks", "its-watcher"])
def test_a_killed_proxy(cluster, remote, node, which):
    job = busy_job(remote)
    cluster.kill_proxy(node, which)
    assert job.wait() == 1
    assert job.messages(node)
    assert job.survivors() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=signal_name)
def test_a_signal_to_mpiexec(remote, number):
    job = busy_job(remote).signal(number)
    assert job.wait() == 128 + number
    assert job.survivors() == []


def test_a_remote_crash(remote):
    script = 'record rank; [ "$RANK" = 6 ] || idle; gate; kill -SEGV $$'
    job = remote.sh(8, script, options=CHAIN).ready().release()
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.messages("rank 6 on node3")
    assert job.survivors() == []


def test_a_short_network_outage_is_survived(cluster, remote):
    script = "record rank; gate; hostname; : >done.$RANK"
    job = remote.sh(4, script, options=ALL_NODES).ready()
    cluster.cut("node2")
    job.release()
    assert job.until(lambda: job.count("done.*") == 4)
    cluster.mend("node2")
    assert job.wait() == 0
    assert job.lines() == NODES
