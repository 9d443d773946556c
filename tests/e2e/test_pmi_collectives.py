"""Barriers, group barriers and the ring."""

import time

from harness.pmi import both_versions, completed, speak
from ranks.pmi import Pmi1, Slurm
from ranks.steps import exists, gate, save


@both_versions
def test_50_barriers_never_open_early(launch, client):
    def body(pmi):
        for turn in range(50):
            late = turn % pmi.size
            if pmi.rank == late:
                time.sleep(0.1 if turn < 4 else 0)
                save(f"entered.{turn}")
            pmi.put(f"b-{turn}-{pmi.rank}", f"v{turn}")
            pmi.barrier()
            assert exists(f"entered.{turn}")
            assert pmi.get(f"b-{turn}-{late}") == f"v{turn}"

    assert completed(speak(launch, client, body))


@both_versions
def test_barriers_with_nothing_new_keep_what_was_shared(launch, client):
    def body(pmi):
        pmi.barrier()
        pmi.put(f"key-{pmi.rank}", "kept")
        for _ in range(5):
            pmi.barrier()
        assert pmi.get(f"key-{pmi.next}") == "kept"

    assert completed(speak(launch, client, body))


def test_a_chain_of_proxies_with_several_ranks_each(fake_nodes):
    def body(pmi):
        assert pmi.exchange(keys=3, length=1000)

    options = ["-hosts", "h[1-6]", "--fanout", "1"]
    assert completed(speak(fake_nodes, Pmi1, body, size=15, options=options))


def test_group_barriers(launch):
    def body(pmi):
        assert pmi.subversion >= 2
        if pmi.rank in (0, 3):
            pmi.put(f"g-{pmi.rank}", f"v{pmi.rank}")
            assert pmi.do("barrier_in", group="0,3:77")["tag"] == "77"
            assert [pmi.get("g-0"), pmi.get("g-3")] == ["v0", "v3"]
            save("group-done")
        gate("group-done")
        for group, tag in ("NODE", "5"), ("WORLD", "2147483647"):
            assert pmi.do("barrier_in", group=f"{group}:{tag}")["tag"] == tag

    assert completed(speak(launch, Pmi1, body))


def test_group_barriers_of_several_threads_overlap(launch):
    def body(pmi):
        tags = ["1", "2", "2"] if pmi.rank % 2 else ["2", "2", "1"]
        for tag in tags:
            pmi.write(pmi.encode("barrier_in", group=f"WORLD:{tag}"))
        assert sorted(pmi.receive("barrier_in")["tag"] for _ in tags) == ["1", "2", "2"]

    assert completed(speak(launch, Pmi1, body))


def test_ring(launch):
    def body(pmi):
        mine = f"v{pmi.rank}"
        reply = pmi.do("ring", **{"ring-count": 1, "ring-left": mine, "ring-right": mine})
        position = int(reply["ring-count"])  # need not be the rank
        pmi.put(f"at-{position}", mine)
        pmi.barrier()
        assert reply["ring-left"] == pmi.get(f"at-{(position - 1) % pmi.size}")
        assert reply["ring-right"] == pmi.get(f"at-{(position + 1) % pmi.size}")

    assert completed(speak(launch, Slurm, body, size=6))
