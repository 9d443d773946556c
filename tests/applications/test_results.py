"""Each application gives its own library's results on ours."""

import pytest
from applications import APPLICATIONS

from test_applications import test_on_four_nodes, test_on_one_node  # noqa: F401

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(params=APPLICATIONS)
def name(request):
    return request.param
