"""Ranks that reach the PMI server through PMI_PORT, and singletons that start a server."""

import contextlib
import os
import socket

import pytest

from harness.needs import NOBODY, require_root
from harness.waiting import DEADLINE
from ranks.pmi import Closed, Pmi1, pattern
from ranks.steps import save

PMI_PORT = ["-pmi-port"]


def dial():
    host, _, port = os.environ["PMI_PORT"].rpartition(":")
    assert host in ("127.0.0.1", "localhost")
    return socket.create_connection(("127.0.0.1", int(port))).detach()


def claim(identity):
    """A client that has introduced itself with this PMI_ID."""
    pmi = Pmi1(dial(), 0, 1)
    pmi.write(f"cmd=initack pmiid={identity}\n")
    assert pmi.read()["cmd"] == "initack"
    settings = {**pmi.read(), **pmi.read(), **pmi.read()}
    assert settings["debug"] == "0"
    return Pmi1(pmi.descriptor, int(settings["rank"]), int(settings["size"]))


def is_refused(identity):
    try:
        claim(identity)
    except Closed:
        return True
    return False


def wire_up():
    pmi = claim(os.environ["PMI_ID"])
    pmi.start()
    assert pmi.size == 4
    assert pmi.exchange()
    return pmi


def finish(pmi):
    pmi.do("finalize")
    save(f"done.{pmi.rank}")


def succeeded_on_all_ranks(job):
    return job.wait() == 0 and job.count("done.[0-3]") == 4


def test_pmi_port(launch):
    def program(rank):
        assert "PMI_FD" not in os.environ
        finish(wire_up())

    assert succeeded_on_all_ranks(launch.py(4, program, options=PMI_PORT))


def test_another_user_is_refused(launch):
    def program(rank):
        if os.fork() == 0:
            os.setuid(NOBODY)
            os._exit(0 if is_refused(os.environ["PMI_ID"]) else 1)
        assert os.wait()[1] == 0
        finish(wire_up())

    require_root()
    assert succeeded_on_all_ranks(launch.py(4, program, options=PMI_PORT))


def test_false_claims_are_refused(launch):
    def program(rank):
        assert is_refused(99999)
        assert is_refused(-1)
        pmi = wire_up()
        assert is_refused(os.environ["PMI_ID"])
        finish(pmi)

    assert succeeded_on_all_ranks(launch.py(4, program, options=PMI_PORT))


def test_stray_connections_do_not_disturb_the_job(launch):
    def program(rank):
        silent = dial()
        os.close(dial())
        os.write(dial(), b"GET / HTTP/1.0\r\n\r\n")
        finish(wire_up())
        os.close(silent)

    assert succeeded_on_all_ranks(launch.py(4, program, options=PMI_PORT))


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE)
        yield server


def serve_singleton(mpiexec, port):
    return mpiexec.start("-pmi_args", port, "default_interface", "default_key", os.getpid())


@contextlib.contextmanager
def singleton(listener):
    """This process as the singleton: its connection, after the greeting."""
    with listener.accept()[0] as connection:
        pmi = Pmi1(connection.fileno(), 0, 1)
        assert pmi.read() == {"cmd": "singinit", "authtype": "none"}
        pmi.write("cmd=singinit pmi_version=1 pmi_subversion=1 stdio=yes authtype=none\n")
        info = pmi.read()
        assert (info["cmd"], info["versionok"], info["stdio"]) == ("singinit_info", "yes", "no")
        pmi.job = info["kvsname"]
        yield pmi


@pytest.mark.parametrize("sends_init", [True, False], ids=["mpich", "intel"])
def test_a_singleton_can_spawn(mpiexec, listener, sends_init):
    job = serve_singleton(mpiexec, listener.getsockname()[1])
    with singleton(listener) as pmi:
        if sends_init:
            pmi.start()
        pmi.put("key", pattern(0, 40))
        pmi.barrier()
        assert pmi.get("key") == pattern(0, 40)
        pmi.spawn([(2, ["printenv", "PMI_SIZE"], {})])
        pmi.do("finalize")
    assert job.wait() == 0
    assert job.lines() == ["2", "2"]


def test_the_children_of_a_singleton_that_vanishes_are_ended(mpiexec, listener):
    job = serve_singleton(mpiexec, listener.getsockname()[1])
    with singleton(listener) as pmi:
        pmi.start()
        pmi.spawn([(2, ["sleep", "400"], {})])
    assert job.wait() == 1
    assert job.survivors() == []


def test_a_singleton_that_does_not_listen(mpiexec):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        job = serve_singleton(mpiexec, unheard.getsockname()[1])
        assert job.wait() == 1
    assert job.messages()
