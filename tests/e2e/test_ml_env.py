"""--ml-env, with ranks that use the variables as PyTorch and JAX do. tests/applications has the
real ones."""

import socket

import pytest

from harness.launcher import write_program

ON_LOOPBACK = ["--ml-env", "-iface", "lo"]

# Rank 0 listens for each framework, on every address, and the others call it.
MEET = """#!/usr/bin/python3 -IS
import os, socket, time
env = os.environ
rank, size = int(env["RANK"]), int(env["WORLD_SIZE"])
assert "OMPI_MCA_orte_hnp_uri" in env
assert (rank, size) == (int(env["OMPI_COMM_WORLD_RANK"]), int(env["OMPI_COMM_WORLD_SIZE"]))
servers = [(env["MASTER_ADDR"], env["MASTER_PORT"]), env["JAX_COORDINATOR_ADDRESS"].rsplit(":", 1)]

def call(address):
    while True:
        try:
            return socket.create_connection(address)
        except ConnectionRefusedError:
            time.sleep(0.01)

if rank == 0:
    for listener in [socket.create_server(("", int(port))) for _, port in servers]:
        for _ in range(1, size):
            listener.accept()[0].sendall(env["TORCHELASTIC_RUN_ID"].encode())
else:
    for address in servers:
        assert call(tuple(address)).recv(100).decode() == env["TORCHELASTIC_RUN_ID"]
print(rank, env["MASTER_ADDR"])
"""
PORTS = 'echo "$MASTER_PORT ${JAX_COORDINATOR_ADDRESS##*:}"'


def show(launcher, size, names, *options, **how):
    """The values of those variables in each rank."""
    text = " ".join(f"${name}" for name in ["PMI_RANK", *names.split()])
    job = launcher.run(size, "sh", "-c", f"echo {text}", options=[*ON_LOOPBACK, *options], **how)
    assert job.wait() == 0
    return job.by_rank()


def hold_ports(launcher, *options, **how):
    """Starts a job that stays, and returns it with its two ports."""
    job = launcher.sh(1, f"{PORTS}; gate", options=[*ON_LOOPBACK, *options], **how)
    assert job.until(lambda: job.out)
    return job, [int(port) for port in job.out.split()]


@pytest.fixture
def meet(home):
    return write_program(home / "meet", MEET)


def test_each_rank_has_what_torchrun_promises(fake_nodes):
    names = ("RANK ROLE_RANK WORLD_SIZE ROLE_WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK "
             "GROUP_WORLD_SIZE TORCHELASTIC_RESTART_COUNT TORCHELASTIC_MAX_RESTARTS "
             "TORCHELASTIC_USE_AGENT_STORE OMPI_COMM_WORLD_LOCAL_RANK")
    stale = {"RANK": "9", "TORCHELASTIC_USE_AGENT_STORE": "True"}
    options = ["-hosts", "a,b,c", "-rankmap", "2,0,2", "--fanout", 1]
    assert show(fake_nodes, 3, names, *options, env=stale) == [
        "0 0 3 3 0 2 0 2 0 0 False 0",
        "1 1 3 3 0 1 1 2 0 0 False 0",
        "2 2 3 3 1 2 0 2 0 0 False 1",
    ]


def test_nothing_is_set_without_the_option(mpiexec):
    job = mpiexec.run(2, "sh", "-c", "echo $PMI_RANK $RANK $MASTER_PORT $OMP_NUM_THREADS")
    assert job.wait() == 0
    assert job.by_rank() == ["", ""]


def test_ranks_that_share_a_node_get_one_thread_unless_you_say(fake_nodes):
    hosts = ["-hosts", "a:2,b"]
    assert show(fake_nodes, 3, "OMP_NUM_THREADS", *hosts) == ["1", "1", ""]
    assert show(fake_nodes, 3, "OMP_NUM_THREADS", *hosts, env={"OMP_NUM_THREADS": "4"}) == ["4"] * 3


def test_a_rank_that_fails_ends_the_others(mpiexec):
    job = mpiexec.sh(2, '[ "$RANK" = 0 ] && idle; exit 3', options=ON_LOOPBACK)
    assert job.wait() == 3
    job = mpiexec.sh(2, '[ "$RANK" = 0 ] || exit 3; sleep 0.3; echo finished',
                     options=["--no-abort-on-failure", *ON_LOOPBACK])
    assert (job.wait(), job.out) == (3, "finished\n")


def test_a_port_is_reserved_and_a_server_can_still_listen(mpiexec):
    job, ports = hold_ports(mpiexec)
    for port in ports:
        with socket.socket() as other, pytest.raises(OSError, match="in use"):
            other.bind(("127.0.0.1", port))
        socket.create_server(("127.0.0.1", port)).close()
    assert job.release().wait() == 0


def test_jobs_share_out_a_range_of_ports(remote):
    options = ["--port-range", "5000:5004"]
    first, second = (hold_ports(remote, *options) for _ in range(2))
    assert (first[1], second[1]) == ([5004, 5003], [5002, 5001])
    third = remote.run(1, "true", options=[*ON_LOOPBACK, *options])
    assert third.wait() == 1
    assert third.messages("cannot reserve a port of 5000:5004 .*in use")
    assert first[0].release().wait() == 0
    assert hold_ports(remote, *options)[1] == [5004, 5003]


def test_your_own_port_is_obeyed_but_never_shared(remote, meet):
    env = {"MASTER_PORT": "29500", "JAX_COORDINATOR_PORT": "1234"}
    for _ in range(2):  # the second time, the first one's connections linger
        assert remote.run(2, meet, options=["--ml-env"], env=env).wait() == 0
    assert hold_ports(remote, env=env)[1] == [29500, 1234]
    job = remote.run(1, "echo", "ran", options=["--ml-env", "-genv", "MASTER_PORT", 29500])
    assert (job.wait(), job.out) == (1, "")
    assert job.messages("port 29500: .*in use; unset MASTER_PORT")


def test_your_own_address_is_obeyed(mpiexec):
    env = {"MASTER_ADDR": "::1", "JAX_COORDINATOR_PORT": ""}
    [text] = show(mpiexec, 1, "MASTER_ADDR JAX_COORDINATOR_ADDRESS", env=env)
    assert text.startswith("::1 [::1]:")


@pytest.mark.parametrize("options, message", [
    ("-genv MASTER_PORT http", "MASTER_PORT: 'http' is not a port"),
    ("-iface none0", "no network interface none0"),
])
def test_a_bad_setting_is_named(mpiexec, options, message):
    job = mpiexec.run(1, "echo", "ran", options=["--ml-env", *options.split()])
    assert (job.wait(), job.out) == (1, "")
    assert job.messages(message)


def test_the_address_is_one_that_each_node_can_reach(cluster, remote, meet):
    def addresses(*options):
        job = remote.run(3, meet, options=["--ml-env", "--fanout", 1, *options], node="node1")
        assert job.wait() == 0
        return job.by_rank()

    hosts = ["-hosts", "localhost,node2,node3"]
    assert addresses(*hosts) == ["10.77.0.1"] * 3

    # Ahead of the real address: one that every node has, and one that leads nowhere.
    for node in "node1", "node2", "node3":
        own = f"10.77.0.{node[-1]}/16 dev eth0"
        cluster.as_root(node, "sh", "-ec", f"ip address del {own}; "
                        "ip address add 172.17.0.1/16 dev eth0; "
                        f"ip address add 192.168.{node[-1]}.1/24 dev eth0; ip address add {own}; "
                        f"ip address add 10.88.0.{node[-1]}/24 dev eth0 label eth0:fast")
    assert addresses(*hosts)[1:] == ["10.77.0.1"] * 2
    assert addresses(*hosts, "-iface", "eth0:fast") == ["10.88.0.1"] * 3

    job = remote.run(3, meet, options=["--ml-env", *hosts], env={"MASTER_ADDR": "localhost"})
    assert job.wait() == 1
    assert job.messages("MASTER_ADDR is localhost, but rank 0 is on another node")


def test_in_an_allocation(site, meet):
    job = site.salloc("-N2", "-n4").start("--ml-env", meet)
    assert job.wait() == 0
    assert job.by_rank() == ["10.77.0.1"] * 4
