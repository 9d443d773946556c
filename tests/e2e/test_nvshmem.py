"""NVSHMEM's own PMI-1, PMI-2 and PMIx clients, which need no GPU: a runtime that is not MPI."""

import subprocess

import pytest

from harness.libraries import PROGRAMS, libpmix5, peer, pmix_flags


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """It exports a function that the PMIx plug-in needs."""
    program = tmp_path_factory.mktemp("nvshmem") / "nvshmem_bootstrap"
    subprocess.run(["gcc", "-rdynamic", PROGRAMS / "nvshmem_bootstrap.c", "-o", program, "-ldl",
                    *pmix_flags("--cflags", "--libs")], check=True)
    return program


def plugin(name):
    return peer("nvshmem") / f"lib/nvshmem_bootstrap_{name}.so.3"


@pytest.mark.parametrize("hosts", ["a", "a:2,b:2"])
@pytest.mark.parametrize("name", ["pmi", "pmi2", "pmix"])
def test_the_collectives(fake_nodes, driver, name, hosts):
    job = fake_nodes.run(4, driver, plugin(name), options=["-hosts", hosts])
    assert job.wait() == 0
    assert job.by_rank() == ["4"] * 4
    assert job.err == ""


def test_the_collectives_with_libpmix_5_as_the_server(fake_nodes, driver):
    options = ["-hosts", "a:2,b:2", "--pmix-library", libpmix5()]
    job = fake_nodes.run(4, driver, plugin("pmix"), options=options)
    assert job.wait() == 0
    assert job.by_rank() == ["4"] * 4


@pytest.mark.parametrize("name, status", [("pmi", 7), ("pmi2", 1), ("pmix", 7)])
def test_a_global_exit_ends_the_job(fake_nodes, driver, name, status):
    """PMI-2's abort carries no status."""
    job = fake_nodes.run(4, driver, plugin(name), "exit", options=["-hosts", "a:2,b:2"])
    assert job.wait() == status
    assert job.out == ""
    assert job.survivors() == []
