"""A host is one node under any of its names and addresses."""

import shutil

import pytest

from harness.cluster import NODES
from harness.fake_ssh import destinations, fake_ssh
from harness.needs import require, require_root

PLACE = 'echo "$RANK $(hostname) $MPI_LOCALRANKID/$MPI_LOCALNRANKS"'
SPELLINGS = ["node2", "NODE2.cluster.test", "10.77.0.2", "node2-ib", "10.78.0.2", "alpha"]


def add_names(cluster):
    for number, node in enumerate(["login", *NODES]):
        cluster.as_root(node, "sh", "-c", f"ip address add 10.78.0.{number or 9}/16 dev eth0; "
                                          f"echo 10.78.0.{number or 9} {node}-ib >>/etc/hosts")
    cluster.as_root("login", "sh", "-c", "echo 10.77.0.2 alpha >>/etc/hosts")


def test_every_spelling_leads_to_one_node(site):
    """Over ssh, on the host itself, and through Slurm, with each spelling as the first."""
    add_names(site.cluster)
    expected = ["node3 0/1", *(f"node2 {rank}/6" for rank in range(6))]
    for first, (node, allocator) in enumerate([("login", []), ("node2", []), ("login", ["-N4"]),
                                               ("login", []), ("login", ["-N4"]), ("login", [])]):
        site.node, site.allocator = node, []
        if allocator:
            site.salloc(*allocator)
        hosts = ["node3", *SPELLINGS[first:], *SPELLINGS[:first]]
        job = site.sh(7, PLACE, options=["-hosts", ",".join(hosts)])
        assert job.wait() == 0
        assert job.by_rank() == expected


def test_a_rank_file_may_spell_a_host_as_it_likes(site):
    (site.home / "ranks.txt").write_text("rank 0=node1.cluster.test slot=0\nrank 1=node1 slot=0\n")
    job = site.sh(2, PLACE, options=["--rankfile", site.home / "ranks.txt"])
    assert job.wait() == 0
    assert job.by_rank() == ["node1 0/2", "node1 1/2"]


def test_namesakes_and_a_series_behind_one_address_stay_apart(site):
    site.cluster.as_root("login", "sh", "-c",
                         "printf '10.77.0.1 n.east vm1 vm2\\n10.77.0.2 n.west\\n' >>/etc/hosts")
    job = site.sh(5, PLACE, options=["-hosts", "10.77.0.3,vm1,vm2,n.west,n.east"])
    assert job.wait() == 0
    assert job.by_rank() == ["node3 0/1", "node1 0/2", "node1 0/1", "node2 0/1", "node1 1/2"]


@pytest.mark.parametrize("hosts", [["a1", "a2", "gpu-ib1", "gpu-ib2"], ["a1.site", "b.other"]])
def test_an_ordinary_list_needs_no_name_service(mpiexec, home, hosts):
    require_root()
    require(shutil.which("strace"), "needs the package strace")
    trace = ["unshare", "-n", "strace", "-e", "trace=openat,connect", "-o", home / "trace"]

    job = mpiexec.start(*fake_ssh(home), "-hosts", ",".join(hosts), "true", caller=trace,
                        env={"LSAN_OPTIONS": "detect_leaks=0"})
    assert job.wait() == 0
    assert destinations(home) == hosts
    assert "resolv.conf" not in (home / "trace").read_text()
