"""Each application gives its own library's results on ours."""

import pytest
from applications import APPLICATIONS

from harness.applications import check_application
from harness.cluster import ALL_NODES

pytestmark = pytest.mark.timeout(600)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_on_one_node(mpiexec, prefix, embedded, name):
    mpiexec.command += embedded
    check_application(name, mpiexec, 2, prefix)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_on_four_nodes(site, prefix, embedded, name):
    site.command += [*ALL_NODES, *embedded]
    check_application(name, site, 4, prefix)
