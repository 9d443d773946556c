"""PMIx spawn, connect and groups."""

import os

import pytest

from harness.pmi import completed
from harness.pmix import speak
from ranks.pmix import COLLECT, SUCCESS, WILDCARD
from ranks.steps import save, this_program

pytestmark = pytest.mark.usefixtures("libpmix")


def test_spawn_connect_and_disconnect(launch):
    def body(pmix):
        pmix.put_card()
        if pmix.spawned:
            assert pmix.size == 3
            assert pmix.get(pmix.all, "pmix.spawned")
            other, parent_rank = pmix.get(pmix.all, "pmix.parent")
            assert parent_rank == 1
            both = [(other, WILDCARD), pmix.all]
        else:
            if pmix.rank == 1:
                [children] = pmix.do("spawn", 3, *this_program())
                pmix.do("publish", {"children": children})
            other = pmix.do("lookup", "children", {"pmix.wait": True})[0]
            both = [pmix.all, (other, WILDCARD)]
        pmix.do("connect", *both)
        assert pmix.get((other, WILDCARD), "pmix.job.size") == 7 - pmix.size
        pmix.fence(*both, COLLECT)
        assert pmix.get((other, 2), "card") == "card of 2"
        pmix.do("disconnect", *both)

    assert completed(speak(launch, body), children=3)


def test_spawn_on_chosen_hosts_in_a_directory(fake_nodes, home):
    def body(pmix):
        if pmix.spawned:
            assert os.getcwd() == home
            assert pmix.get(pmix.me, "pmix.hname") == ["b", "new"][pmix.rank]
            pmix.fence()
        elif pmix.rank == 0:
            pmix.do("spawn", 2, *this_program(), {"pmix.host": "b,new", "pmix.wdir": home})

    assert completed(speak(fake_nodes, body, size=2, options=["-hosts", "a,b"]), children=2)


def test_a_missing_program_fails_the_spawn(launch):
    def body(pmix):
        if pmix.rank == 0 and not pmix.spawned:
            assert pmix.status("spawn", 1, "absent-solver") != SUCCESS
            pmix.do("spawn", 2, *this_program())
        pmix.fence()

    job = speak(launch, body)
    assert completed(job, children=2)
    assert job.messages("cannot spawn: .*absent-solver")


def test_each_group_gets_a_context_id_of_its_own(launch):
    groups = {"low": [0, 1, 2], "high": [3, 4, 5], "ends": [0, 4], "all": [0, 1, 2, 3, 4, 5]}

    def body(pmix):
        for name, ranks in groups.items():
            if pmix.rank in ranks:
                [results] = pmix.do("construct", name, *map(pmix.proc, ranks),
                                    {"pmix.grp.actxid": True})
                save(f"id.{name}", f"{results['pmix.grp.ctxid']}\n")
                pmix.do("destruct", name)

    job = speak(launch, body, size=6)
    assert completed(job)
    ids = [set(job.read(f"id.{name}").split()) for name in groups]
    assert [len(seen) for seen in ids] == [1] * len(groups)
    assert len(set.union(*ids)) == len(groups)
