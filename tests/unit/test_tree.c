#include "control/tree.h"
#include "tests/unit/random.h"

static bool transmit(struct node_tree *tree, struct node_tree *copy)
{
    struct buffer packed = {0};
    tree_pack(&packed, tree);
    tree_free(tree);
    bool sound = tree_unpack(buffer_bytes(&packed), copy);
    buffer_free(&packed);
    return sound;
}

TEST(a_tree_survives_packing)
{
    struct node_tree tree = {0};
    struct node_tree copy;
    tree_add(&tree, 2, "a", NULL);
    tree_add(&tree, 9, "b", "bob");
    assert_true(transmit(&tree, &copy));
    assert_int_equal(copy.count, 2);
    assert_null(copy.nodes[0].user);
    assert_int_equal(copy.nodes[1].id, 9);
    assert_string_equal(copy.nodes[1].name, "b");
    assert_string_equal(copy.nodes[1].user, "bob");
    tree_free(&copy);
}

TEST(a_tree_that_is_empty_or_repeats_a_node_is_refused)
{
    struct node_tree tree = {0};
    struct node_tree copy;
    assert_false(transmit(&tree, &copy));
    tree_add(&tree, 2, "a", NULL);
    tree_add(&tree, 2, "b", NULL);
    assert_false(transmit(&tree, &copy));
    assert_int_equal(copy.count, 0);
}

TEST(a_branch_gains_a_level_when_the_last_is_full)
{
    assert_int_equal(tree_height(1, 32), 1);
    assert_int_equal(tree_height(33, 32), 2);
    assert_int_equal(tree_height(34, 32), 3);
    assert_int_equal(tree_height(5, 1), 5);
}

PROPERTY(branches_are_even_and_hold_every_node_once)
{
    uint32_t count = 1 + random_below(50);
    uint32_t branches = 1 + random_below(count);
    struct node_tree tree = {0};
    for (uint32_t id = 0; id < count; id++)
        tree_add(&tree, id, "n", NULL);
    uint32_t next = 0;
    for (uint32_t index = 0; index < branches; index++) {
        struct node_tree branch = tree_branch(&tree, branches, index);
        assert_in_range(branch.count, count / branches, count / branches + 1);
        for (size_t i = 0; i < branch.count; i++)
            assert_int_equal(branch.nodes[i].id, next++);
        tree_free(&branch);
    }
    assert_int_equal(next, count);
    tree_free(&tree);
}
