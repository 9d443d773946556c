"""Starting jobs over the real OpenSSH client, as an ordinary user."""

import random
import shutil

import pytest

from harness.cluster import ALL_NODES, LOGIN_ADDRESS, NODES
from harness.launcher import write_program
from harness.needs import heavy
from harness.processes import parse_environment
from harness.scenes import AWKWARD, LARGE
from harness.streams import MB

TREE = [*ALL_NODES, "--fanout", "2"]
SHOW_HOST = 'echo "$RANK $(hostname)"'
SHOW_CLIENT = 'echo "$RANK ${SSH_CONNECTION%% *}"'

any_login_shell = pytest.mark.parametrize("shell", ["bash", "tcsh"])


def write_rc_files(cluster, text):
    for name in ".bashrc", ".cshrc":
        (cluster.home_of("alice") / name).write_text(text)


@any_login_shell
def test_ranks_run_on_their_nodes(cluster, remote, shell):
    cluster.set_login_shell(shell)
    job = remote.sh(8, SHOW_HOST, options=ALL_NODES)
    assert job.wait() == 0
    assert job.by_rank() == NODES * 2
    assert job.err == ""
    assert job.survivors() == []


@any_login_shell
def test_noisy_rc_files(cluster, remote, shell):
    cluster.set_login_shell(shell)
    write_rc_files(cluster, "echo Welcome\nseq 2000\nls /absent\nprintf 'no newline'\n")
    job = remote.sh(4, SHOW_HOST, options=TREE)
    assert job.wait() == 0
    assert job.by_rank() == NODES


@any_login_shell
def test_awkward_paths_and_arguments(cluster, remote, copy_prefix, home, shell):
    cluster.set_login_shell(shell)
    moved = copy_prefix("it's my \"$tools\" !too")
    remote.command[0] = moved / "bin/mpiexec"
    directory = home / "my  project's `runs`"
    write_program(directory / "my solver", '#!/bin/sh\nprintf "%s\\0" "$(pwd -P)" "$@"\n')
    arguments = [*AWKWARD, LARGE, LARGE]
    job = remote.start("--fanout", 1, "-n", 1, "-host", "node1", "true", ":",
                       "-n", 1, "-host", "node2", "./my solver", *arguments, cwd=directory)
    assert job.wait() == 0
    assert job.out.split("\0")[:-1] == [str(directory), *arguments]


def test_user_at_host(cluster, remote):
    shutil.copy(cluster.home_of("alice") / ".ssh/id_ed25519.pub",
                cluster.home_of("bob") / ".ssh/authorized_keys")
    job = remote.sh(3, 'echo "$RANK $(id -un)@$(hostname)"',
                    options=["-hosts", "node1,bob@node2,node3", "--fanout", "1"])
    assert job.wait() == 0
    assert job.by_rank() == ["alice@node1", "bob@node2", "alice@node3"]


def test_the_launch_node_is_not_reached_by_ssh(remote):
    job = remote.sh(4, SHOW_CLIENT, options=ALL_NODES, node="node2")
    assert job.wait() == 0
    assert [bool(client) for client in job.by_rank()] == [True, False, True, True]


def test_proxies_start_their_own_children(remote):
    job = remote.sh(4, SHOW_CLIENT, options=TREE)
    assert job.wait() == 0
    assert all(job.by_rank())
    assert job.by_rank().count(LOGIN_ADDRESS) <= 2


@pytest.mark.parametrize("verdict", ["reject with tcp reset", "drop"], ids=["refused", "dropped"])
def test_nodes_that_may_not_ssh_to_each_other(cluster, remote, verdict):
    for node in NODES:
        cluster.firewall(node, f"tcp dport 22 ip saddr != {LOGIN_ADDRESS} {verdict}")
    job = remote.sh(4, SHOW_CLIENT, options=[*ALL_NODES, "--fanout", "1"])
    assert job.wait() == 0
    assert job.by_rank() == [LOGIN_ADDRESS] * 4
    assert job.survivors() == []


def test_stdin_reaches_a_remote_rank_0_and_comes_back(remote, streams, home):
    data = b"\n~.\n\x04" + random.Random(3).randbytes(8 * MB)
    (home / "input").write_bytes(data)
    job = remote.run(4, "cat", options=TREE, stdin=streams.open(home / "input", "rb"))
    assert job.wait() == 0
    unchanged = job.read("out") == data
    assert unchanged


def test_variables_travel_unless_they_describe_a_node(cluster, remote):
    write_rc_files(cluster, "export CUDA_VISIBLE_DEVICES=of-the-node ORDINARY=of-the-node\n")
    of_a_node = ["CUDA_VISIBLE_DEVICES", "HOSTNAME", "SLURMD_NODENAME", "SSH_CONNECTION",
                 "SSH_TTY", "KRB5CCNAME"]
    named = ["SSH_AUTH_SOCK", "SLURM_NODEID"]
    travelling = [*named, "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "ORDINARY"]
    job = remote.sh(4, "cat /proc/$$/environ >environment.$RANK",
                    env=dict.fromkeys([*of_a_node, *travelling], "of-login"),
                    options=[*TREE, "-x", named[0], "-genv", named[1], "of-login"])
    assert job.wait() == 0
    for rank in range(4):
        environment = parse_environment(job.read(f"environment.{rank}"))
        assert [name for name in of_a_node if environment.get(name) == "of-login"] == []
        assert environment["CUDA_VISIBLE_DEVICES"] == "of-the-node"
        assert [environment[name] for name in travelling] == ["of-login"] * 5


def test_a_daemon_outlives_a_success_without_holding_ssh_open(remote):
    script = """
        setsid sh -c ': >"detached.$PMI_RANK"; exec tail -f /dev/null' <&- >/dev/null 2>&1 &
        gate "detached.$RANK"
    """
    job = remote.sh(4, script, options=TREE)
    assert job.wait() == 0
    daemons = [f"tail on {node}" for node in NODES]
    assert job.survivors(sparing=daemons) == daemons


@heavy
@pytest.mark.parametrize("cluster", [128], indirect=True)
def test_128_nodes(cluster, remote):
    job = remote.sh(128, SHOW_HOST, options=["-hosts", "node[1-128]", "--launch-timeout", "240"])
    assert job.wait(seconds=240) == 0
    assert job.by_rank() == cluster.nodes
    assert job.survivors() == []
