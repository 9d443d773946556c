"""Inside a node, broadcasts and reductions use the trees that their control variables name."""

import pytest

# The parents of ranks 1 to 16, by type and radix.
PARENTS = {
    ("kary", 2): "0 0 1 1 2 2 3 3 4 4 5 5 6 6 7 7",
    ("knomial_1", 3): "0 0 0 3 3 0 6 6 0 9 9 9 12 12 9 15",
    ("knomial_2", 4): "0 0 0 0 1 2 3 0 1 2 3 0 1 2 3 0",
}
TREES = list(PARENTS)


@pytest.mark.parametrize("turn", range(len(TREES)))
def test_each_variable_shapes_its_own_tree(cases, turn):
    short, long, bcast = TREES[turn:] + TREES[:turn]
    settings = {
        "REDUCE_INTRANODE_MSG_SIZE_THRESHOLD": 99 * 4,  # the bytes of the short reduction
        "REDUCE_INTRANODE_TREE_TYPE": short[0],
        "REDUCE_INTRANODE_TREE_KVAL": short[1],
        "REDUCE_INTRANODE_TREE_TYPE_LARGE": long[0],
        "REDUCE_INTRANODE_TREE_KVAL_LARGE": long[1],
        "BCAST_INTRANODE_TREE_TYPE": bcast[0],
        "BCAST_INTRANODE_TREE_KVAL": bcast[1],
    }
    env = {f"MPIR_CVAR_{name}": str(value) for name, value in settings.items()}
    job = cases.bare(17, "print_the_trees", env=env)
    assert job.wait(100) == 0
    assert job.out.splitlines() == [
        f"short MPI_Reduce: {PARENTS[short]}",
        f"short MPI_Ireduce: {PARENTS[short]}",
        f"long MPI_Reduce: {PARENTS[long]}",
        f"long MPI_Ireduce: {PARENTS[long]}",
        f"MPI_Ibcast: {PARENTS[bcast]}",
    ]
