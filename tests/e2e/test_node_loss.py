"""Nodes that fall silent, behind ssh and under srun: a lost one ends the job, a slow one not."""

import signal
import time

import pytest

from harness.cluster import ALL_NODES, NODES
from harness.scenes import REPORTING, WITH_DESCENDANTS, bash
from harness.site import proxy_command
from harness.terminal import CTRL_Z, SUSPENDABLE, job_control

TIMEOUT = 3  # seconds
IMPATIENT = ["--node-timeout", TIMEOUT]
CHAIN = ["--fanout", 1]


@pytest.fixture(params=["ssh", "srun"])
def nodes(request, site):
    if request.param == "srun":
        return site.salloc("-N4")
    site.command += ALL_NODES
    return site


def ranks_are_stopped(cluster):
    return all(any(shell.stopped() for shell in cluster.find(node, "sh")) for node in NODES)


def outlast_the_timeout():
    time.sleep(TIMEOUT * 1.5)


def assert_nothing_is_lost(job):
    assert job.release().wait() == 0
    assert job.by_rank() == NODES
    assert job.survivors() == []


def test_a_node_that_never_answers_srun(site):
    job = site.salloc("-N4").sh(4, "idle", options=[*site.held_srun(), "--launch-timeout", 8])
    proxy_command(job)
    site.cluster.cut("node3")
    assert job.release("launch").wait() == 1
    assert job.messages("node3")
    assert job.survivors() == []


@pytest.mark.parametrize("shape", [[], CHAIN], ids=["leaf", "inner"])
def test_a_cut_node_is_named_and_both_sides_clean_up(nodes, shape):
    job = nodes.sh(4, WITH_DESCENDANTS, options=IMPATIENT + shape).ready()
    nodes.cluster.cut("node3")
    assert job.wait() == 1
    assert "node3" in job.messages()[-1]
    # sshd keeps a process of the user's until TCP gives up.
    sshd = {"sshd on node3", "sshd on node4"}
    assert set(job.survivors(sparing=sshd)) <= sshd


def test_a_node_that_dies(nodes):
    job = nodes.sh(4, WITH_DESCENDANTS, options=IMPATIENT).ready()
    nodes.cluster.crash("node3")
    assert job.wait() == 1
    assert job.messages("node3")
    assert job.survivors() == []


def test_a_cut_and_mended_node_is_named_and_loses_nothing(nodes):
    # It is named after 9 s. TCP next tries again 12.6 s after the first packet that it lost.
    job = nodes.sh(4, REPORTING + "; : >done.$RANK", options=["--node-timeout", 18]).ready()
    nodes.cluster.cut("node3")
    job.release()
    assert job.until(lambda: job.count("done.*") == 4 and job.messages("node3"))
    nodes.cluster.mend("node3")
    assert_nothing_is_lost(job)


def test_scontrol_suspend_outlasts_the_timeout(site, allocate):
    job = allocate("-N4").sh(4, REPORTING, options=[*IMPATIENT, "--fanout", 2]).ready()
    proxies = site.cluster.find(None, "hydra_proxy")
    number = site.cluster.job_id()
    site.cluster.ask("login", "scontrol", "suspend", number)
    assert job.until(lambda: all(proxy.stopped() for proxy in proxies))
    assert job.until(lambda: ranks_are_stopped(site.cluster))
    outlast_the_timeout()
    site.cluster.ask("login", "scontrol", "resume", number)
    assert_nothing_is_lost(job)


def test_scontrol_suspend_of_a_job_that_uses_ssh(site):
    """Slurm stops mpiexec and its ssh clients, but knows nothing of the other nodes' proxies."""
    job = site.sbatch("-N4").sh(4, REPORTING, options=[*IMPATIENT, "-launcher", "ssh"]).ready()
    [mpiexec] = site.cluster.find(None, "mpiexec")
    number = site.cluster.job_id()
    site.cluster.ask("login", "scontrol", "suspend", number)
    assert job.until(mpiexec.stopped)
    outlast_the_timeout()
    site.cluster.ask("login", "scontrol", "resume", number)
    assert_nothing_is_lost(job)


def test_ctrl_z_outlasts_the_timeout(nodes, streams):
    keyboard, device = streams.terminal()
    how = job_control(device, SUSPENDABLE)
    # salloc leaves SIGTSTP ignored, which an interactive shell undoes.
    how["caller"] = ["env", "--default-signal=TSTP", *how["caller"]]
    job = nodes.sh(4, REPORTING, options=IMPATIENT, **how).ready()
    keyboard.write(CTRL_Z)
    assert job.until(lambda: job.count("suspended") and ranks_are_stopped(nodes.cluster))
    outlast_the_timeout()
    assert_nothing_is_lost(job.release("fg"))


def test_a_proxy_whose_kernel_answers_is_named_but_not_given_up(nodes):
    job = nodes.sh(4, REPORTING, options=IMPATIENT).ready()
    proxies = nodes.cluster.find("node2", "hydra_proxy")
    for proxy in proxies:
        proxy.signal(signal.SIGSTOP)
    outlast_the_timeout()
    assert job.until(lambda: job.messages("node2"))
    for proxy in proxies:
        proxy.signal(signal.SIGCONT)
    assert_nothing_is_lost(job)


def test_an_mpiexec_that_is_stopped_without_notice_keeps_its_job_over_ssh(site):
    shell = bash('"$@"; exit $?')  # since nsenter stops when its child does
    job = site.sh(4, REPORTING, options=[*IMPATIENT, *ALL_NODES], caller=shell).ready()
    mpiexec = site.signal_mpiexec(signal.SIGSTOP)
    outlast_the_timeout()
    mpiexec.signal(signal.SIGCONT)
    assert_nothing_is_lost(job)


@pytest.mark.parametrize("which", ["parent-of-ranks", "its-watcher"])
def test_a_killed_inner_proxy_under_srun(site, which):
    job = site.salloc("-N4").sh(4, WITH_DESCENDANTS, options=CHAIN).ready()
    site.cluster.kill_proxy("node2", which)
    assert job.wait() == 1
    assert job.messages("node2")
    assert job.survivors() == []
