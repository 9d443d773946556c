"""What a PMIx client can learn about its job: keys, process sets and queries."""

import os
import socket

import pytest

from harness.pmi import completed
from harness.pmix import speak
from ranks.pmix import NOT_FOUND, NOT_SUPPORTED, converse

pytestmark = pytest.mark.usefixtures("libpmix")


def hosts(launch, size):
    """The host of each rank, under the `launch` fixture."""
    names = "abcd" if "-hosts" in launch.command else [socket.gethostname()]
    return [names[rank % len(names)] for rank in range(size)]


def two_programs(launch, body, first=(), second=()):
    """Ranks 0 and 1 are one program, and ranks 2 to 5 another. Each has its own options."""
    def main(_):
        converse(body)

    job = launch.new_job()
    job.size = 6
    program = launch.ship(main, job)
    return launch.start("-n", 2, *first, *program, "ocean", ":",
                        "-n", 4, *second, *program, "ice", job=job)


@pytest.mark.parametrize("options", [[], ["--pmix-eager"]], ids=["lazy", "eager"])
def test_job_node_and_rank_keys(launch, libpmix, options):
    names = hosts(launch, 6)

    def body(pmix):
        assert pmix.version.startswith(f"OpenPMIx {libpmix[-1]}.")
        assert pmix.get(pmix.all, "pmix.job.size") == 6
        assert pmix.get(pmix.all, "pmix.univ.size") == 6
        assert pmix.get(pmix.all, "pmix.num.nodes") == len(set(names))
        assert pmix.get(pmix.all, "pmix.jobid") == pmix.job
        assert os.path.isdir(pmix.get(pmix.all, "pmix.nsdir"))

        peers = [rank for rank in range(6) if names[rank] == names[pmix.rank]]
        assert pmix.get(pmix.all, "pmix.local.size") == len(peers)
        assert pmix.get(pmix.all, "pmix.lpeers") == ",".join(map(str, peers))
        assert pmix.get(pmix.all, "pmix.lldr") == peers[0]
        assert pmix.get(pmix.me, "pmix.nrank") == peers.index(pmix.rank)
        assert pmix.get(pmix.me, "pmix.grank") == pmix.rank
        for rank, name in enumerate(names):
            assert pmix.get(pmix.proc(rank), "pmix.hname") == name
            # A 4.2.2 client never finds another node's id, under Open MPI's mpirun either.
            if libpmix == "pmix5" or rank in peers:
                assert pmix.get(pmix.proc(rank), "pmix.nodeid") == names.index(name)
            assert pmix.get(pmix.proc(rank), "pmix.lrank") == names[:rank].count(name)
        pmix.fence()

    assert completed(speak(launch, body, size=6, options=options))


def test_app_keys(launch):
    def body(pmix):
        assert pmix.get(pmix.all, "pmix.job.napps") == 2
        assert pmix.get(pmix.me, "pmix.apprank") == [0, 1, 0, 1, 2, 3][pmix.rank]
        appnums = [pmix.get(pmix.proc(rank), "pmix.appnum") for rank in range(6)]
        assert appnums == [0, 0, 1, 1, 1, 1]
        for appnum, size, leader, argument in (0, 2, 0, "ocean"), (1, 4, 2, "ice"):
            of_app = {"pmix.app.info": True, "pmix.appnum": appnum}
            assert pmix.get(pmix.all, "pmix.app.size", of_app) == size
            assert pmix.get(pmix.all, "pmix.aldr", of_app) == leader
            assert pmix.get(pmix.all, "pmix.app.argv", of_app).endswith(argument)
        pmix.fence()

    assert completed(two_programs(launch, body))


def test_the_hosts_of_ranks_in_a_job_of_two_programs(launch):
    names = hosts(launch, 6)

    def body(pmix):
        assert [pmix.get(pmix.proc(rank), "pmix.hname") for rank in range(6)] == names
        pmix.fence()

    assert completed(two_programs(launch, body))


def test_process_sets(launch):
    def body(pmix):
        def query(key, *qualifiers):
            return pmix.do("query", key, *qualifiers)[0][key]

        assert query("pmix.qry.psetnum") == 3
        assert sorted(query("pmix.qry.psets").split(",")) == ["earth", "ice", "ocean"]
        for name, ranks in ("ocean", range(2)), ("ice", range(2, 6)), ("earth", range(6)):
            members = query("pmix.qry.pmems", {"pmix.pset.nm": name})
            assert members == [[pmix.job, rank] for rank in ranks]
        assert pmix.status("query", "pmix.qry.pmems", {"pmix.pset.nm": "mars"}) == NOT_FOUND
        assert pmix.get(pmix.proc(0), "pmix.pset.nms") == ["ocean", "earth"]
        assert pmix.get(pmix.proc(5), "pmix.pset.nms") == ["ice", "earth"]
        pmix.fence()

    assert completed(two_programs(launch, body, first=["--pset", "ocean", "--pset", "earth"],
                                  second=["--pset", "ice", "--pset", "earth"]))


def test_a_rank_knows_its_first_process_set(launch):
    def body(pmix):
        assert pmix.get(pmix.me, "pmix.pset.nm") == ("ocean" if pmix.rank < 2 else "ice")

    assert completed(two_programs(launch, body, ["--pset", "ocean"], ["--pset", "ice"]))


def test_queries(launch):
    def body(pmix):
        [answers] = pmix.do("query", "pmix.qry.ns", "pmix.qry.psetnum")
        assert answers == {"pmix.qry.ns": pmix.job, "pmix.qry.psetnum": 0}
        assert pmix.status("query", "no.such.question") == NOT_SUPPORTED

    assert completed(speak(launch, body))


def test_a_bound_rank_knows_its_cpus(mpiexec):
    def body(pmix):
        [cpu] = os.sched_getaffinity(0)
        assert pmix.get(pmix.me, "pmix.cpuset") == f"hwloc:{cpu}"
        assert "HT" in pmix.get(pmix.me, "pmix.locstr")

    assert completed(speak(mpiexec, body, size=1, options=["-bind-to", "hwthread"]))
