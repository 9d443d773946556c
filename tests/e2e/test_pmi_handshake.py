"""How a PMI conversation begins, and what a rank can learn about its job."""

import os
import re
import time

import pytest

from harness.pmi import both_versions, completed, speak
from harness.scenes import bash
from ranks.pmi import Pmi1, Pmi2, Slurm, converse
from ranks.steps import save

MPICH4_LINE_MAX = 1023


def node_of_each_rank(mapping):
    """Intel MPI and MPICH 4 read only plain triples, and Intel MPI does not repeat them."""
    assert re.fullmatch(r"\(vector(,\(\d+,\d+,\d+\))+\)", mapping)
    nodes = []
    for triple in re.findall(r"\((\d+),(\d+),(\d+)\)", mapping):
        first, count, each = map(int, triple)
        nodes += [first + node for node in range(count) for _ in range(each)]
    return nodes


def check_mapping(pmi):
    mapping = pmi.job_attribute("PMI_process_mapping")
    assert len(pmi.got) <= MPICH4_LINE_MAX
    nodes = node_of_each_rank(mapping)
    assert len(nodes) >= pmi.size or set(nodes) == {0}
    nodes = (nodes * pmi.size)[:pmi.size]
    local = [rank for rank in range(pmi.size) if nodes[rank] == nodes[pmi.rank]]
    assert int(os.environ["MPI_LOCALNRANKS"]) == len(local)
    assert int(os.environ["MPI_LOCALRANKID"]) == local.index(pmi.rank)
    pmi.put(f"mapping-{pmi.rank}", mapping)
    pmi.barrier()
    assert pmi.get(f"mapping-{pmi.next}") == mapping


@both_versions
def test_init(launch, client):
    def body(pmi):
        assert pmi.appnum == 0
        assert not pmi.spawned
        if client is Pmi1:
            universe = pmi.do("get_universe_size")["size"]
        else:
            universe = pmi.job_attribute("universeSize") or "-1"
        assert int(universe) == pmi.size
        pmi.put(f"job-{pmi.rank}", pmi.job)
        pmi.barrier()
        assert pmi.get(f"job-{pmi.next}") == pmi.job
        save(f"seen.{pmi.rank}")

    job = speak(launch, client, body)
    assert completed(job)
    assert job.count("seen.[0-3]") == 4


def test_fullinit_has_what_libpmi2_insists_on(launch):
    def body(pmi):
        assert pmi.hello["pmi-version"] == "2"
        assert pmi.hello["pmi-subversion"].isdigit()
        for key in "debugged", "pmiverbose":
            assert pmi.hello.get(key, "FALSE") in ("TRUE", "FALSE")

    assert completed(speak(launch, Slurm, body))


def test_the_limits_suit_real_clients(launch):
    def body(pmi):
        assert len(pmi.job) < pmi.name_max
        assert pmi.key_max >= 50, "MPICH makes keys of up to 49 bytes"
        assert pmi.name_max + min(pmi.key_max, 256) < 738, "MPICH 4 needs room for values"
        assert pmi.value_max >= 256
        assert pmi.value_max % 2 == 0, "MPICH would misplace the segments of a value"

    assert completed(speak(launch, Pmi1, body))


def test_init_again_as_after_mpi_session_finalize(launch):
    def body(pmi):
        job = pmi.job
        for turn in range(3):
            pmi.put(f"turn-{turn}-{pmi.rank}", f"from-{pmi.rank}")
            pmi.barrier()
            assert pmi.get(f"turn-{turn}-{pmi.next}") == f"from-{pmi.next}"
            pmi.start()
            assert pmi.job == job

    assert completed(speak(launch, Pmi1, body))


@both_versions
def test_appnum_counts_segments(launch, client):
    def body(pmi):
        assert pmi.appnum == min(pmi.rank, 1)

    # The second segment runs the same command as the first.
    caller = bash('"$@" : -n 3 "${@: -3}"')
    job = speak(launch, client, body, size=1, caller=caller)
    assert job.wait() == 0
    assert job.count("finished.rank.*") == 4


def test_two_jobs_have_different_names(mpiexec):
    def body(pmi):
        save("name", pmi.job)

    jobs = [speak(mpiexec, Pmi1, body, size=1) for _ in range(2)]
    assert all(map(completed, jobs))
    assert jobs[0].read("name") != jobs[1].read("name")


@both_versions
def test_process_mapping(launch, client):
    assert completed(speak(launch, client, check_mapping))


@pytest.mark.parametrize("hosts", ["a,b", "a:2,b:1", "a,b,a", "a:3,b:3,c:3"])
def test_process_mapping_spells_out_uneven_placements(fake_nodes, hosts):
    assert completed(speak(fake_nodes, Pmi1, check_mapping, size=7, options=["-hosts", hosts]))


def test_a_mapping_too_long_for_mpich4_is_withheld(fake_nodes):
    script = """
        if [ "$PMI_RANK" = 0 ]; then
            ask() { echo "$1" >&"$PMI_FD"; read -r reply <&"$PMI_FD"; }
            ask "cmd=init pmi_version=1 pmi_subversion=1"
            ask cmd=get_my_kvsname
            ask "cmd=get kvsname=${reply##*kvsname=} key=PMI_process_mapping"
            echo "$reply"
            ask cmd=finalize
        fi
    """
    job = fake_nodes.run(300, "bash", "-c", script, options=["-hosts", "a:2,b:1"])
    assert job.wait() == 0
    assert re.fullmatch(r"cmd=get_result rc=-?[1-9]\d*( msg=\S+)?\n", job.out)


@both_versions
@pytest.mark.parametrize("kinds", [None, "system,mpi,cuda:device"])
def test_memory_alloc_kinds(launch, client, kinds):
    def body(pmi):
        assert pmi.job_attribute("PMI_mpi_memory_alloc_kinds") == kinds

    options = ["-memory-alloc-kinds", kinds] if kinds else []
    assert completed(speak(launch, client, body, options=options))


@both_versions
def test_requests_that_arrive_one_byte_at_a_time(launch, client):
    def program(rank):
        class Slow(client):
            def write(self, text):
                for character in text:
                    super().write(character)
                    time.sleep(0.002)

        def body(pmi):
            assert pmi.exchange()

        converse(Slow, body)

    assert completed(launch.py(4, program))


@pytest.mark.parametrize("value, size", [("7", 7), ("SYSTEM", 5), ("infinite", -1)])
def test_the_universe_size(fake_nodes, value, size):
    def first(pmi):
        assert int(pmi.do("get_universe_size")["size"]) == size

    def second(pmi):
        assert int(pmi.job_attribute("universeSize") or "-1") == size

    options = ["-hosts", "a:2,b:3", "-usize", value]
    assert completed(speak(fake_nodes, Pmi1, first, size=1, options=options))
    assert completed(speak(fake_nodes, Pmi2, second, size=1, options=options))


def test_the_initial_error_handler_is_offered(mpiexec):
    def body(pmi):
        assert pmi.get("PMI_mpi_initial_errhandler") == "mpi_errors_return"

    options = ["-initial-errhandler", "MPI_ERRORS_RETURN"]
    assert completed(speak(mpiexec, Pmi1, body, size=1, options=options))
