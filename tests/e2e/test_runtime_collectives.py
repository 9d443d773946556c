"""Collectives under their control variables, with many ranks, and at their limits."""

import signal

import pytest

TREES = ["kary", "knomial_1", "knomial_2"]
ROOTED = ["the_root_changes_at_every_call", "nonblocking_collectives_overlap",
          "a_root_may_run_far_ahead", "a_barrier_waits_for_the_last_rank"]


def variables(**values):
    """mpiexec's options that set these control variables."""
    return [word for name, value in values.items()
            for word in ("-genv", f"MPIR_CVAR_{name}", str(value))]


@pytest.mark.parametrize("size, radix", [(4, 1), (7, 2), (10, 3), (17, 2), (17, 4)])
@pytest.mark.parametrize("tree", range(3), ids=TREES)
def test_trees_of_each_type(cases, tree, size, radix):
    cases.check(size, *ROOTED, options=variables(
        POSIX_NUM_COLLS_THRESHOLD=0, INTRANODE_FLAT_MAX_RANKS=1,
        BCAST_INTRANODE_TREE_TYPE=TREES[tree], BCAST_INTRANODE_TREE_KVAL=radix,
        REDUCE_INTRANODE_TREE_TYPE=TREES[tree], REDUCE_INTRANODE_TREE_KVAL=radix,
        REDUCE_INTRANODE_TREE_TYPE_LARGE=TREES[tree - 1], REDUCE_INTRANODE_TREE_KVAL_LARGE=3))


@pytest.mark.parametrize("threshold, expected", [(8, "flat"), (7, "chain")])
def test_the_size_of_a_reduction_chooses_its_tree(cases, threshold, expected):
    job = cases.bare(3, "the_shape_of_a_reduction_shows_in_its_result", options=variables(
        POSIX_NUM_COLLS_THRESHOLD=0, REDUCE_INTRANODE_MSG_SIZE_THRESHOLD=threshold,
        REDUCE_INTRANODE_TREE_KVAL=2, REDUCE_INTRANODE_TREE_KVAL_LARGE=1))
    assert job.wait() == 0
    assert job.out == expected + "\n"


@pytest.mark.parametrize("size, layout", [(17, "shm"), (12, "mixed")])
def test_many_ranks(cases, size, layout):
    cases.check(size, "moving", "reducing", "mixing", layout=layout)


@pytest.mark.parametrize("size, settings", [
    (6, dict(POSIX_NUM_COLLS_THRESHOLD=-1)),
    (7, dict(POSIX_NUM_COLLS_THRESHOLD=-1, BCAST_LONG_MSG_SIZE=0, REDUCE_SHORT_MSG_SIZE=0,
             ALLREDUCE_SHORT_MSG_SIZE=0, SHM_EAGER_LIMIT=0)),
    (5, dict(POSIX_NUM_COLLS_THRESHOLD=0, INTRANODE_FLAT_MAX_RANKS=1)),
    (4, dict(POSIX_NUM_COLLS_THRESHOLD=0,
             BCAST_INTRANODE_BUFFER_TOTAL_SIZE=4096, BCAST_INTRANODE_NUM_CELLS=1,
             REDUCE_INTRANODE_BUFFER_TOTAL_SIZE=5000, REDUCE_INTRANODE_NUM_CELLS=1)),
    (2, dict(POSIX_NUM_COLLS_THRESHOLD=0,
             BCAST_INTRANODE_BUFFER_TOTAL_SIZE=4096, BCAST_INTRANODE_NUM_CELLS=2,
             REDUCE_INTRANODE_BUFFER_TOTAL_SIZE=5000, REDUCE_INTRANODE_NUM_CELLS=1)),
], ids=["messages", "long-algorithms", "trees", "one-small-cell", "two-share-small-cells"])
def test_other_algorithms(cases, size, settings):
    cases.check(size, "moving", "reducing", "ordering", "mixing", options=variables(**settings))


@pytest.mark.parametrize("settings, first", [
    ({}, 6), (dict(POSIX_NUM_COLLS_THRESHOLD=11), 12), (dict(POSIX_NUM_COLLS_THRESHOLD=-1), 0)])
def test_shared_memory_comes_after_some_collectives(cases, settings, first):
    job = cases.bare(2, "shared_memory_comes_late", options=variables(**settings))
    assert job.wait() == 0
    assert job.out == f"{first}\n"


@pytest.mark.parametrize("size", [3, 4])
def test_shared_memory_passes_to_the_next_communicator_or_goes(cases, size):
    assert cases.bare(size, "shared_memory_passes_to_the_next_communicator_or_goes").wait() == 0


@pytest.mark.parametrize("size", [2, 4])
def test_a_gather_survives_sizes_that_are_far_apart(cases, size):
    assert cases.bare(size, "a_gather_survives_sizes_that_are_far_apart").wait() == 0


def test_reductions_report_sizes_that_are_far_apart(cases):
    assert cases.bare(2, "reductions_report_sizes_that_are_far_apart").wait() == 0


def test_an_alltoall_in_place_reports_sizes_that_are_far_apart(cases):
    assert cases.bare(3, "an_alltoall_in_place_reports_sizes_that_are_far_apart").wait() == 0


def test_thousands_of_busy_communicators(cases):
    assert cases.bare(2, "thousands_of_busy_communicators").wait() == 0


def test_blocks_that_are_larger_than_a_cache(cases):
    job = cases.bare(3, "blocks_that_are_larger_than_a_cache",
                     options=variables(POSIX_NUM_COLLS_THRESHOLD=0))
    assert job.wait() == 0


def test_counts_and_displacements_beyond_an_int(cases):
    job = cases.bare(2, "counts_and_displacements_beyond_an_int",
                     options=variables(POSIX_NUM_COLLS_THRESHOLD=0))
    assert job.wait(100) == 0


@pytest.mark.parametrize("barriers", ["1", "9"], ids=["messages", "flags"])
@pytest.mark.parametrize("layout", ["shm", "mixed"])
def test_collectives_fail_once_a_member_has_died(cases, barriers, layout):
    job = cases.bare(4, "collectives_fail_once_a_member_has_died", barriers, layout=layout,
                     options=["-disable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert job.lines() == ["noticed"] * 3


@pytest.mark.parametrize("hosts", ["a:2,b:1,c:3,d:1,e:2", "a,b,c,d"])
def test_nodes_with_unequal_shares(cases, hosts):
    cases.check(9, "moving", "reducing", "ordering", options=["-launcher", "fork", "-hosts", hosts])


@pytest.mark.parametrize("size, settings", [
    (7, {}),
    (12, dict(INTRANODE_FLAT_MAX_RANKS=8)),
    (6, dict(INTRANODE_FLAT_MAX_RANKS=1, REDUCE_INTRANODE_TREE_TYPE="knomial_2",
             REDUCE_INTRANODE_TREE_KVAL=3)),
], ids=["flat", "trees", "other-trees"])
def test_history_does_not_change_the_bits_of_a_sum(cases, size, settings):
    cases.check(size, "rounding", options=variables(**settings))


def test_the_names_of_jobs_do_not_change_the_bits_of_a_sum(cases):
    job = cases.bare(2, "a_sum_over_spawned_ranks_has_the_same_bits_in_every_run", layout="tcp")
    assert job.wait(100) == 0
