"""Puts and gets: no value is ever cut, changed or lost."""

import os
import time

import pytest

from harness.pmi import all_dialects, both_versions, completed, speak
from ranks.pmi import PORT, Pmi1, Pmi2, Slurm, pattern, succeeded
from ranks.steps import gate, save


def round_trip(values):
    """A body in which each rank puts the values, and reads those of the next rank."""
    def body(pmi):
        for index, value in enumerate(values):
            pmi.put(f"hostname[{pmi.rank}]-seg-{index}/3", value)
        pmi.barrier()
        for index, value in enumerate(values):
            assert pmi.get(f"hostname[{pmi.next}]-seg-{index}/3") == value

    return body


@all_dialects
def test_all_to_all(launch, client):
    def body(pmi):
        assert pmi.exchange(keys=2, length=200)

    assert completed(speak(launch, client, body))


@both_versions
def test_punctuation_survives(launch, client):
    assert completed(speak(launch, client, round_trip(["segments=9", PORT, "(a,b)/c:d[3]"])))


def test_spaces_and_backslashes_are_ordinary_in_pmi2(launch):
    assert completed(speak(launch, Pmi2, round_trip(["a b  c=d\\e\\"])))


def test_semicolons_are_doubled_for_libpmi2(launch):
    values = ["a;b", "a;;b", "end;", ";start", "x;rc=1;y"]
    assert completed(speak(launch, Slurm, round_trip(values)))


@both_versions
def test_1200_values_cross_one_barrier(launch, client):
    def body(pmi):
        assert pmi.exchange(keys=300, length=1022)

    assert completed(speak(launch, client, body))


@both_versions
def test_the_longest_key_and_value(launch, client):
    def body(pmi):
        # The limits count a NUL. The keys differ only at their very end.
        keys = [str(rank).rjust(pmi.key_max - 1, "k") for rank in range(pmi.size)]
        pmi.put(keys[pmi.rank], pattern(pmi.rank, pmi.value_max - 1))
        pmi.barrier()
        for rank, key in enumerate(keys):
            assert pmi.get(key) == pattern(rank, pmi.value_max - 1)

    assert completed(speak(launch, client, body))


# Six digits of length cannot announce 1 MiB; 999900 bytes nearly fill the largest PMI-2 frame.
@pytest.mark.parametrize("client, length",
                         [(Pmi1, 5000), (Pmi2, 5000), (Pmi1, 1 << 20), (Pmi2, 999900)])
def test_a_long_value_is_stored_whole(launch, client, length):
    def body(pmi):
        value = pattern("long", length)
        if pmi.rank == 0:
            pmi.put("long", value)
            pmi.put("after", "fine")
        pmi.barrier()
        assert pmi.get("long") == value
        assert pmi.get("after") == "fine"

    assert completed(speak(launch, client, body))


@both_versions
def test_a_key_can_be_put_again(launch, client):
    def body(pmi):
        for value in "old", "new":
            pmi.put(f"key-{pmi.rank}", value)
            pmi.barrier()
            assert pmi.get(f"key-{pmi.next}") == value
            pmi.barrier()

    assert completed(speak(launch, client, body))


@both_versions
def test_40_requests_in_one_write_are_answered_in_order(launch, client):
    def body(pmi):
        pmi.write("".join(pmi.put_request(f"p-{pmi.rank}-{index}", pattern((pmi.rank, index), 30))
                          for index in range(40)))
        for _ in range(40):
            assert succeeded(pmi.receive(pmi.PUT))
        pmi.barrier()
        pmi.write("".join(pmi.get_request(f"p-{pmi.next}-{index}") for index in range(40)))
        for index in range(40):
            assert pmi.value_of(pmi.receive(pmi.GET)) == pattern((pmi.next, index), 30)

    assert completed(speak(launch, client, body))


@both_versions
def test_a_miss_is_answered_without_waiting_for_a_put(launch, client):
    def body(pmi):
        assert pmi.get("absent") is None
        assert pmi.job_attribute("PMI_no_such_attribute") is None
        assert os.path.exists(pmi.job_attribute("PMI_hwloc_xmlfile"))
        pmi.barrier()
        assert pmi.get("absent") is None

    assert completed(speak(launch, client, body))


def test_a_missing_attribute_is_no_error_for_libpmi2(launch):
    def body(pmi):
        assert pmi.do("info-getjobattr", key="absent")["found"] == "FALSE"
        assert pmi.do("info-getnodeattr", key="absent", wait="FALSE")["found"] == "FALSE"

    assert completed(speak(launch, Slurm, body))


def test_an_empty_jobid_means_the_callers_job(launch):
    def body(pmi):
        pmi.put(f"own-{pmi.rank}", f"v{pmi.rank}")
        pmi.do("kvs-fence")
        reply = pmi.ask("kvs-get", jobid="", srcid=-1, key=f"own-{pmi.next}")
        assert pmi.value_of(reply) == f"v{pmi.next}"

    assert completed(speak(launch, Slurm, body))


def test_node_attributes(launch):
    def body(pmi):
        node = os.environ["PMI_HOSTNAME"]
        assert pmi.node_attribute("absent", wait="FALSE") is None
        save(f"asking.{pmi.rank}")
        if os.environ["MPI_LOCALRANKID"] == "0":
            for rank in range(pmi.size):
                gate(f"asking.{rank}")
            time.sleep(0.2)
            pmi.do("info-putnodeattr", key="other", value="decoy")
            pmi.do("info-putnodeattr", key="-bcast-1", value=node)
        assert pmi.node_attribute("-bcast-1", wait="TRUE") == node
        pmi.barrier()
        assert pmi.node_attribute("-bcast-1", wait="FALSE") == node

    assert completed(speak(launch, Pmi2, body, size=8))


def test_one_threads_wait_does_not_hold_up_anothers_put(launch):
    def body(pmi):
        key = f"thread-{pmi.rank}"
        pmi.write(pmi.encode("info-getnodeattr", key=key, wait="TRUE", thrid="0x7f00aa"))
        time.sleep(0.1)
        pmi.write(pmi.encode("info-putnodeattr", key=key, value="v", thrid="0x7f00bb"))
        replies = {reply["thrid"]: reply for reply in (pmi.read(), pmi.read())}
        assert replies["0x7f00aa"]["cmd"] == "info-getnodeattr-response"
        assert replies["0x7f00bb"]["cmd"] == "info-putnodeattr-response"
        assert pmi.value_of(replies["0x7f00aa"]) == "v"
        assert pmi.do("kvs-fence", thrid="0x7f00cc")["thrid"] == "0x7f00cc"

    assert completed(speak(launch, Pmi2, body))


@all_dialects
def test_publish_lookup_unpublish(launch, client):
    def body(pmi):
        def ask(request, **fields):
            if client is Slurm:
                fields["infokeycount"] = 0
            reply = pmi.ask(request, **{pmi.SERVICE: "ocean"}, **fields)
            assert "rc" in reply
            return reply

        field = "value" if client is Slurm else "port"
        if pmi.rank == 0:
            assert succeeded(ask(pmi.PUBLISH, port=PORT))
        pmi.barrier()
        reply = ask(pmi.LOOKUP)
        assert succeeded(reply) and reply[field] == PORT
        pmi.barrier()
        if pmi.rank == 0:
            assert succeeded(ask(pmi.UNPUBLISH))
            assert not succeeded(ask(pmi.UNPUBLISH))
        pmi.barrier()
        reply = ask(pmi.LOOKUP)
        assert not succeeded(reply) or (client is Slurm and field not in reply)

    assert completed(speak(launch, client, body))
