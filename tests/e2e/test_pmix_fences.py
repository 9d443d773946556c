"""PMIx fences and direct modex."""

import os
import time

import pytest

from harness.fake_ssh import fake_ssh
from harness.pmi import completed
from harness.pmix import speak
from harness.runtime import sanitizers_of
from harness.waiting import allow_for_mistakes
from ranks.pmix import COLLECT, NOT_FOUND, ON_THIS_NODE, TIMED_OUT, Pmix
from ranks.steps import exists, gate, save

pytestmark = pytest.mark.usefixtures("libpmix")


def test_a_collecting_fence_brings_all_data_to_each_node(launch):
    def body(pmix):
        pmix.put_card()
        pmix.fence(COLLECT)
        assert pmix.has_cards(range(6), ON_THIS_NODE)
        pmix.do("put", {"second": pmix.rank})
        pmix.fence(COLLECT)
        assert pmix.get(pmix.proc(5), "second", ON_THIS_NODE) == 5

    assert completed(speak(launch, body, size=6))


def test_a_barrier_waits_for_all_and_data_is_fetched_on_demand(launch):
    def body(pmix):
        if pmix.rank == 3:
            allow_for_mistakes()
            save("last")
        pmix.put_card()
        pmix.fence()
        assert exists("last")
        assert pmix.has_cards(range(6))
        pmix.fence()

    assert completed(speak(launch, body, size=6))


def test_fences_over_subsets(launch):
    def body(pmix):
        pmix.put_card()
        for ranks in [0, 1, 4], [2, 3, 5], [0, 5], [1, 2, 3, 4], [2]:
            if pmix.rank in ranks:
                pmix.fence(*map(pmix.proc, ranks), COLLECT)
                assert pmix.has_cards(ranks, ON_THIS_NODE)

    assert completed(speak(launch, body, size=6))


def test_a_subset_may_wait_while_other_ranks_finish(launch):
    def body(pmix):
        if pmix.rank == 1:
            gate(f"finished.rank.{pmix.job}.2")
            gate(f"finished.rank.{pmix.job}.3")
            time.sleep(5)  # Longer than a proxy takes to decide that its ranks are stuck.
        if pmix.rank < 2:
            pmix.fence(pmix.proc(0), pmix.proc(1))

    job = speak(launch, body)
    assert completed(job)
    assert job.messages() == []


def test_a_get_needs_no_fence(launch):
    def body(pmix):
        pmix.put_card()
        assert pmix.has_cards(range(4))
        pmix.fence()

    assert completed(speak(launch, body))


def test_a_get_waits_for_a_rank_that_has_not_connected(launch):
    def program(rank):
        if rank == 3:
            gate("asking")
            allow_for_mistakes()
        pmix = Pmix().start()
        pmix.put_card()
        save("asking")
        assert pmix.has_cards([3])
        pmix.fence()
        pmix.finish()

    assert completed(launch.py(4, program))


def test_a_get_waits_for_a_node_that_is_still_starting(mpiexec, home):
    def body(pmix):
        pmix.put_card()
        save("../asking")
        assert pmix.has_cards([3])
        pmix.fence()

    late = f'[ "$destination" = d ] || proxy; until [ -e {home}/asking ]; do sleep 0.05; done'
    launcher = fake_ssh(home, f"{late}; sleep 0.5; proxy")
    assert completed(speak(mpiexec, body, options=[*launcher, "-hosts", "a,b,c,d", "--fanout", 2]))


def test_a_get_finds_what_a_rank_committed_before_it_left(launch):
    def body(pmix):
        pmix.put_card()
        if pmix.rank == 0:
            gate(f"finished.rank.{pmix.job}.3")
            allow_for_mistakes()
            assert pmix.has_cards([3])

    assert completed(speak(launch, body))


def test_a_get_fails_if_the_rank_left_without_committing(launch):
    def body(pmix):
        if pmix.rank == 0:
            gate(f"finished.rank.{pmix.job}.3")
            assert pmix.status("get", pmix.proc(3), "card") in (NOT_FOUND, TIMED_OUT)

    assert completed(speak(launch, body))


@pytest.mark.parametrize("connects", [False, True], ids=["never-connected", "finalised"])
def test_a_fence_with_a_rank_that_has_left_does_not_hang(launch, connects):
    def program(rank):
        if rank == 1:
            if connects:
                Pmix().start().finish()
            save("left")
            return
        pmix = Pmix().start()
        gate("left")
        pmix.ask("fence")
        pmix.finish()

    job = launch.py(4, program)
    assert job.wait() == 1
    assert job.messages("rank 1 on .* wait for it")
    assert job.survivors() == []


def test_only_a_collecting_fence_carries_what_was_put(mpiexec, home):
    def traffic(length, collects):
        def body(pmix):
            pmix.do("put", {"noise": os.urandom(length // 2).hex()})
            pmix.fence({"pmix.collect": collects})

        log = home / f"traffic-{length}-{collects}"
        launcher = fake_ssh(home, f"tee -a {log} | proxy | tee -a {log}")
        assert completed(speak(mpiexec, body, options=[*launcher, "-hosts", "a,b,c,d"]))
        return log.stat().st_size

    baseline = traffic(10, collects=False)
    assert traffic(100_000, collects=False) < baseline + 2000
    assert traffic(100_000, collects=True) > baseline + 200_000


def test_the_proxy_frees_what_a_collecting_fence_hands_it(fake_nodes, prefix, libpmix):
    """Before 6, libpmix itself loses copies of a card. The two proxies would lose two more."""
    lost_by_libpmix = {"pmix4": 6, "pmix5": 4}[libpmix]

    def body(pmix):
        pmix.do("put", {"card": os.urandom(64 << 10).hex()})
        for stage, fences in ("warm", 20), ("done", 200):
            for _ in range(fences):
                pmix.fence(COLLECT)
            save(f"{stage}.{pmix.rank}")
            gate(f"after-{stage}")

    job = speak(fake_nodes, body, size=2, options=["-hosts", "a,b"])
    memory = []
    for stage in "warm", "done":
        assert job.until(lambda: job.count(f"{stage}.*") == 2)
        proxies = [one for one in job.alive() if one.name == "hydra_proxy"]
        assert len(proxies) >= 2
        memory.append(sum(proxy.memory for proxy in proxies))
        job.release(f"after-{stage}")
    assert completed(job)
    # A sanitizer's allocator grows by rules of its own.
    most = (lost_by_libpmix + 1) * 200 * (128 << 10)
    assert sanitizers_of(prefix) or memory[1] - memory[0] < most
