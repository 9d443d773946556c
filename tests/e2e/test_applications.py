"""Real applications give their own library's results on ours. These are the quick ones;
scripts/check-applications has all."""

import pytest

from harness.applications import check_application
from harness.cluster import ALL_NODES


@pytest.fixture(params=["lammps", "hpcc", "mumps", "mpi4py"])
def name(request):
    return request.param


def test_on_one_node(mpiexec, prefix, embedded, name):
    mpiexec.command += embedded
    check_application(name, mpiexec, 2, prefix)


def test_on_four_nodes(site, prefix, embedded, name):
    site.command += [*ALL_NODES, *embedded]
    check_application(name, site, 4, prefix)
