"""Local objects: the cases that need a job of their own."""

import pytest


@pytest.mark.parametrize("size, name", [(1, "no_cost_grows_with_the_number_of_objects"),
                                        (1, "freed_heap_buffers_keep_their_pages"),
                                        (1, "the_blocks_of_a_lone_rank_keep_their_pages"),
                                        (2, "freed_blocks_are_kept_within_a_limit"),
                                        (2, "fewer_blocks_are_kept_under_a_limit_on_memory")])
def test_bare(cases, size, name):
    job = cases.bare(size, name)
    assert job.wait(60) == 0
    assert job.err == ""
