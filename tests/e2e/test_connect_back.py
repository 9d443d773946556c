"""Proxies that call mpiexec over TCP: who is let in, where the secret goes, which path is used."""

import contextlib
import os
import signal
import socket
import stat
import subprocess

import pytest

from harness import schedulers
from harness.cluster import LOGIN_ADDRESS, NODES, SCRIPT
from harness.launcher import write_program
from harness.scenes import REPORTING, bash
from harness.site import HOSTNAME, proxy_command, value_of
from ranks.steps import exists, gate, save

SECRET_SIZE = 32
PORTS = range(20000, 20004)
PORT_RANGE = {"MPIEXEC_PORT_RANGE": f"{PORTS[0]}:{PORTS[-1]}"}


def held_job(site, *options, script=REPORTING):
    """A job on four nodes whose mpiexec listens, but whose srun has not started."""
    job = site.salloc("-N4").sh(4, script, options=[*site.held_srun(), *options])
    return job, proxy_command(job)


def assert_it_runs(job):
    assert job.release("launch").release().wait() == 0
    assert job.by_rank() == NODES
    assert job.err == ""


def run_proxy(site, login, command, *variables):
    """A proxy that Slurm has not started, and that claims to be node1's."""
    return site.run_as(login, "env", "SLURMD_NODENAME=node1", *variables, *command, text=True)


def unmunge(site, login, command):
    """The payload of a proxy's credential, which that node will not decode again."""
    credential = value_of("--munge", command).encode()
    return site.run_as(login, "unmunge", "-m", "/dev/null", input=credential, check=True).stdout


def without_munged(cluster, *nodes):
    for node in nodes:
        cluster.as_root(node, "find", "/run/munge", "-type", "s", "-delete")


def port_of(command):
    return int(value_of("--connect", command).split(",")[0])


@contextlib.contextmanager
def beside(site, job, login, program):
    """Runs PROGRAM as USER@NODE, in the job's directory. It ends when the job is released."""
    with subprocess.Popen([SCRIPT, "exec", login, *site.ship(program, job)],
                          env={**site.env, "PMI_RANK": "0"}) as process:
        try:
            assert job.until(lambda: job.count("beside"))
            yield
        finally:
            job.release()
    assert process.returncode == 0


def put_address_first(cluster, node, address):
    own = LOGIN_ADDRESS if node == "login" else f"10.77.0.{NODES.index(node) + 1}"
    cluster.as_root(node, "sh", "-ec", f"""
        ip address add {address}/32 dev eth0
        ip address del {own}/16 dev eth0
        ip address add {own}/16 dev eth0""")


def peers(cluster, node):
    return {address for _, (address, _) in cluster.connections(node)}


# Who is let in

def test_a_credential_that_was_used_before_fails_the_launch(site, with_munge):
    job, command = held_job(site)
    unmunge(site, "alice@node1", command)
    assert job.release("launch").wait() == 1
    assert job.messages("node1")
    assert "replayed" in job.err.lower()
    assert "--no-munge" not in job.err
    assert job.survivors() == []


def test_a_replayed_command_does_not_join_the_job(site, with_munge):
    job, command = held_job(site)
    job.release("launch").ready()
    again = run_proxy(site, "alice@node1", command)
    assert again.returncode == 1
    assert "replayed" in again.stderr.lower()
    run_proxy(site, "alice@login", command)  # There munge has not seen the credential.
    assert_it_runs(job)


def test_another_user_cannot_use_our_credential_or_use_it_up(site, with_munge):
    job, command = held_job(site)
    stolen = run_proxy(site, "bob@node1", command)
    assert stolen.returncode == 1
    assert "unauthorized" in stolen.stderr.lower()
    assert_it_runs(job)


def test_a_proxy_refuses_another_users_credential(site, with_munge):
    job, command = held_job(site)
    place = command.index("--munge") + 1
    payload = unmunge(site, "alice@login", command)
    command[place] = site.run_as("bob@login", "munge", input=payload, check=True).stdout.strip()
    refused = run_proxy(site, "alice@node1", command)
    assert refused.returncode == 1
    assert "another user" in refused.stderr
    assert_it_runs(job)


def test_a_credential_is_good_for_one_address(site, with_munge):
    job, command = held_job(site)
    command[command.index("--connect") + 1] = "20000,127.0.0.1"
    refused = run_proxy(site, "alice@login", command)
    assert refused.returncode == 1
    assert "another address" in refused.stderr
    assert_it_runs(job)


def test_a_proxy_with_another_secret_does_not_take_a_nodes_place(site):
    job, command = held_job(site, "--no-munge")
    impostor = run_proxy(site, "bob@node1", command, f"VOLLEY_SECRET={'00' * SECRET_SIZE}")
    assert impostor.returncode == 1
    assert "secret" in impostor.stderr
    assert_it_runs(job)


def test_garbage_and_silence_on_the_port_do_no_harm(site):
    job, command = held_job(site)
    address = LOGIN_ADDRESS, port_of(command)

    def stranger(rank):
        openings = [b"", b"v", b"volley/1", b"volley/1" + os.urandom(32), b"\xff" * 4096,
                    b"volley/1" + os.urandom(4096), b"GET / HTTP/1.0\r\n\r\n"]
        connections = []
        for opening in openings * 60:
            connections.append(socket.create_connection(address))
            connections[-1].sendall(opening)
        save("beside")
        gate()

    with beside(site, job, "bob@node4", stranger):
        job.release("launch").ready()
    assert_it_runs(job)


def test_a_stranger_gets_no_answer(site):
    job, command = held_job(site)
    address = LOGIN_ADDRESS, port_of(command)

    def stranger(rank):
        with socket.create_connection(address) as connection:
            connection.sendall(b"volley/1" + os.urandom(64))
            save("beside", connection.recv(1024).hex())

    with beside(site, job, "bob@node4", stranger):
        job.release("launch").ready()
    assert job.read("beside").strip() == b""
    assert_it_runs(job)


def test_a_flood_of_strangers_does_not_push_out_a_slow_proxy(site):
    job, command = held_job(site)
    address = LOGIN_ADDRESS, port_of(command)
    # Until the flood has gone on for a while, node1 does not hear mpiexec's half of the handshake.
    site.cluster.firewall("node1", f"tcp sport {address[1]} tcp flags & psh == psh drop")

    def stranger(rank):
        connections = [socket.create_connection(address) for _ in range(600)]
        for connection in connections:
            connection.sendall(b"v")
        with contextlib.suppress(ConnectionResetError):
            connections[0].recv(1)  # until mpiexec has had to make room
        save("beside")

    job.release("launch")
    [first_try] = job.until(lambda: site.cluster.connections("node1"))
    with beside(site, job, "bob@node4", stranger):
        site.cluster.as_root("node1", "nft", "delete table inet site")
        job.ready()
        assert site.cluster.connections("node1") == [first_try]
    assert_it_runs(job)


# Where the secret goes

def assert_secret_is_hidden(job, secret):
    """SECRET is in hexadecimal. The ranks have saved their environments, and are running."""
    assert len(secret) == 2 * SECRET_SIZE
    for process in job.alive():
        assert secret.encode() not in process.read("cmdline")
    for rank in range(job.size):
        environment = job.read(f"env.{rank}").decode()
        assert "PMI_RANK" in environment
        assert secret not in environment
        assert "VOLLEY_SECRET" not in environment


def test_with_munge_the_secret_is_only_in_the_credential(site, with_munge):
    job, command = held_job(site, script=f'env >"env.$RANK"; {REPORTING}')
    payload = unmunge(site, "alice@login", command)
    assert b"VOLLEY_SECRET" not in job.read("srun.env")
    assert site.cluster.secret_files() == []
    assert_secret_is_hidden(job.release("launch").ready(), payload[:SECRET_SIZE].hex())
    assert_it_runs(job)


def test_without_munge_the_secret_is_in_the_steps_environment(site):
    job, command = held_job(site, "--no-munge", script=f'env >"env.$RANK"; {REPORTING}')
    secret = job.read("srun.env").decode().partition("VOLLEY_SECRET=")[2].partition("\n")[0]
    assert "--munge" not in command
    assert site.cluster.secret_files() == []
    assert_secret_is_hidden(job.release("launch").ready(), secret)
    assert_it_runs(job)


def test_without_munged_the_secret_is_in_a_private_file_until_all_have_called(site):
    without_munged(site.cluster, *NODES)
    held = write_program(site.home / "held", "#!/bin/sh\n: >held\n"
                         'until [ -e launch ]; do sleep 0.05; done\nexec pbs_tmrsh "$@"\n')
    job = schedulers.open_pbs(site, NODES).sh(4, f'env >"env.$RANK"; {REPORTING}',
                                              options=["-launcher", "pbs", "-launcher-exec", held])
    assert job.until(lambda: job.count("held"))
    [file] = site.cluster.secret_files()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    secret = file.read_text().strip()
    assert_secret_is_hidden(job.release("launch").ready(), secret)
    assert site.cluster.secret_files() == []
    assert_it_runs(job)


def test_a_failed_launch_leaves_no_secret_file(site):
    options = ["--no-munge", "-launcher", "lsf", "-launcher-exec", "/bin/false"]
    job = schedulers.lsf(site, NODES[:2]).sh(2, "idle", options=options)
    assert job.wait() == 1
    assert job.messages("node2")
    assert site.cluster.secret_files() == []


@pytest.mark.parametrize("with_its_group", [False, True])
def test_nor_does_an_mpiexec_that_is_killed_during_the_launch(site, with_its_group):
    held = write_program(site.home / "held", "#!/bin/sh\n: >held\nexec sleep 400\n")
    options = ["--no-munge", "-launcher", "lsf", "-launcher-exec", held]
    job = schedulers.lsf(site, NODES[:2]).sh(2, "idle", options=options)
    assert job.until(lambda: job.count("held"))
    assert len(site.cluster.secret_files()) == 1
    if with_its_group:
        os.killpg(job.child.pid, signal.SIGKILL)
    else:
        site.signal_mpiexec(signal.SIGKILL)
    assert job.survivors() == []
    assert site.cluster.secret_files() == []


def test_a_secret_file_that_cannot_be_made_is_explained(site):
    job = schedulers.lsf(site, NODES[:2]).sh(2, "idle", options=["--no-munge"],
                                             caller=["env", "HOME=/nowhere"])
    assert job.wait() == 1
    assert job.messages(r"needs a file in \$HOME: cannot create /nowhere/.*: No such file")
    assert job.survivors() == []


def test_a_node_without_munged_is_named(site, with_munge):
    without_munged(site.cluster, "node2")
    job = schedulers.lsf(site, NODES[:2]).sh(2, "idle")
    assert job.wait() == 1
    assert job.messages("node2")
    assert "--no-munge" in job.err


def test_a_munged_that_does_not_work_is_asked_for_one_node_only(site, with_munge):
    """libmunge waits between its tries, so asking for each node would use up the launch's time."""
    def broken_munged(rank):
        with socket.socket(socket.AF_UNIX) as server:
            server.bind("/run/munge/munge.socket.2")
            os.chmod("/run/munge/munge.socket.2", 0o777)
            server.listen()
            server.settimeout(0.05)
            save("beside")
            while not exists("go"):
                with contextlib.suppress(TimeoutError), server.accept()[0]:
                    save("calls", "call")

    def calls_for(size):
        without_munged(site.cluster, "node1")
        job = site.sh(size, REPORTING, options=["-launcher", "lsf"],
                      caller=bash('until [ -e beside ]; do sleep 0.05; done; exec "$@"'))
        with beside(site, job, "root@node1", broken_munged):
            job.ready()
        assert job.wait() == 0
        return job.read("calls").count(b"call")

    schedulers.lsf(site, NODES)
    assert calls_for(4) == calls_for(2) > 0


# Which path is used

def test_inner_proxies_call_their_children_within_the_port_range(site):
    job = site.salloc("-N4").sh(4, REPORTING, options=["--fanout", 1], env=PORT_RANGE).ready()
    assert job.until(lambda: peers(site.cluster, "node3") == {"10.77.0.2", "10.77.0.4"})
    for node in NODES:
        for (_, own_port), (_, other_port) in site.cluster.connections(node):
            assert own_port in PORTS or other_port in PORTS
    assert_it_runs(job)


@pytest.mark.parametrize("verdict", ["reject with tcp reset", "drop"], ids=["reject", "drop"])
def test_mpiexec_takes_over_where_nodes_cannot_call_each_other(site, verdict):
    for node in NODES:
        site.cluster.firewall(node, f"tcp dport {PORTS[0]}-{PORTS[-1]} {verdict}")
    job = site.salloc("-N4").sh(4, REPORTING, options=["--fanout", 2], env=PORT_RANGE).ready()
    assert [peers(site.cluster, node) for node in NODES] == [{LOGIN_ADDRESS}] * 4
    assert job.release().wait() == 0
    assert job.by_rank() == NODES


def test_a_port_range_that_is_used_up(site):
    one_port = {"MPIEXEC_PORT_RANGE": f"{PORTS[0]}:{PORTS[0]}"}
    first = site.salloc("-N4").sh(4, REPORTING, options=site.held_srun(), env=one_port)
    proxy_command(first)
    second = site.run(4, *HOSTNAME, env=one_port)
    assert second.wait() == 1
    assert second.messages("MPIEXEC_PORT_RANGE")
    assert_it_runs(first)


def test_a_firewall_in_front_of_mpiexec_is_explained(site):
    site.cluster.firewall("login", f"tcp dport {PORTS[0]}-{PORTS[-1]} reject with tcp reset")
    job = site.salloc("-N2").sh(2, "idle", env=PORT_RANGE)
    assert job.wait() == 1
    assert "MPIEXEC_PORT_RANGE" in job.err
    assert job.survivors() == []


def test_an_unreachable_first_address_is_passed_over(site):
    unreachable = "10.77.9.9"
    site.cluster.firewall("login", f"ip daddr {unreachable} drop")
    put_address_first(site.cluster, "login", unreachable)
    job, command = held_job(site)
    assert value_of("--connect", command).split(",")[1:] == [unreachable, LOGIN_ADDRESS]
    assert_it_runs(job)


def test_an_address_that_every_node_has_leads_nobody_astray(site, allocate):
    """As a container bridge's does. With a port range, our own listeners answer there."""
    for node in "login", *NODES:
        put_address_first(site.cluster, node, "10.77.9.9")
    job = allocate("-N4").sh(4, REPORTING, options=["--fanout", 1], env=PORT_RANGE)
    assert_it_runs(job)


def test_too_few_descriptors_for_the_nodes_is_said_at_once(site):
    hosts = ["-hosts", "n[1-200]", "-launcher", "slurm", "-launcher-exec", "/bin/true"]
    job = site.run(200, *HOSTNAME, options=hosts, caller=["prlimit", "--nofile=128"])
    assert job.wait() == 1
    assert job.messages("ulimit -Hn")


def test_iface_chooses_the_network(site):
    for number, node in enumerate(["login", *NODES], start=100):
        site.cluster.as_root(node, "ip", "address", "add", f"10.78.0.{number}/24", "dev", "eth0",
                             "label", "eth0:fast")
    options = ["-iface", "eth0:fast", "--fanout", 2]
    job = site.salloc("-N4").sh(4, REPORTING, options=options).ready()
    for node in NODES:
        assert {address.rpartition(".")[0] for address in peers(site.cluster, node)} == {"10.78.0"}
    assert_it_runs(job)


def test_an_unknown_iface_is_named(site):
    job = site.salloc("-N2").run(2, *HOSTNAME, options=["-iface", "absent0"])
    assert job.wait() == 1
    assert job.messages("absent0")
    assert job.out == ""


def test_a_network_with_only_ipv6(site):
    for number, node in enumerate(NODES, start=1):
        site.cluster.as_root(node, "sh", "-ec", f"""
            ip -4 address flush dev eth0
            ip address add fd77::{number}/64 dev eth0 nodad""")
    site.cluster.as_root("login", "sed", "-i", r"s/^10\.77\.0\./fd77::/", "/etc/hosts")
    job = schedulers.lsf(site, NODES).sh(4, REPORTING, options=["--fanout", 1]).ready()
    assert job.until(lambda: peers(site.cluster, "node3") == {"fd77::2", "fd77::4"})
    assert_it_runs(job)
