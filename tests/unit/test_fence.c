#include "tests/unit/fence_tree.h"
#include "tests/unit/random.h"

#define EVERYONE "0123456789"

/* RANKS has a digit for each rank that enters. */
static void enter(struct fence_tree *tree, const char *ranks, const char *members, const char *tag)
{
    for (; *ranks; ranks++)
        assert_true(fence_tree_enter(tree, (uint32_t)(*ranks - '0'), members, tag, 0));
    fence_tree_settle(tree);
}

static void assert_releases(const struct fence_tree *tree, const char *expected)
{
    struct buffer counts = {0};
    for (uint32_t rank = 0; rank < TREE_RANKS; rank++)
        buffer_printf(&counts, "%u", tree->releases[rank]);
    assert_drained(&counts, expected);
}

static void leave(struct fence_tree *tree, uint32_t rank)
{
    job_table_mark_left(&tree->job_table, (struct proc){0, rank});
    for (uint32_t node = 0; node <= TREE_ROOT; node++)
        fences_check_members(tree->nodes[node].fences);
}

TEST(nobody_is_released_before_the_last_rank_arrives)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    enter(&tree, "012346789", "*", "");
    assert_releases(&tree, "0000000000");
    enter(&tree, "5", "*", "");
    assert_releases(&tree, "1111111111");
    fence_tree_close(&tree);
}

TEST(a_put_travels_once_each_way_and_the_next_fence_carries_no_data)
{
    const size_t put_size = 12;
    struct fence_tree tree;
    fence_tree_open(&tree);
    kvs_put(tree.nodes[1].kvs, "k", "v");
    for (size_t round = 1; round <= 2; round++) {
        enter(&tree, EVERYONE, "*", "");
        for (uint32_t id = 0; id < TREE_NODES; id++) {
            assert_string_equal(kvs_get(tree.nodes[id].kvs, "k"), "v");
            assert_int_equal(tree.nodes[id].messages_up, round);
            assert_int_equal(tree.nodes[id].bytes_up, id <= 1 ? put_size : 0);
            assert_int_equal(tree.nodes[id].bytes_down, put_size);
        }
    }
    fence_tree_close(&tree);
}

TEST(a_subset_meets_at_the_lowest_engine_that_reaches_it)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    kvs_put(tree.nodes[1].kvs, "k", "v");
    enter(&tree, "2", "25", "");
    enter(&tree, "5", "52", "");
    assert_releases(&tree, "0010010000");
    assert_string_equal(kvs_get(tree.nodes[2].kvs, "k"), "v");
    assert_int_equal(tree.nodes[0].messages_up, 0);
    fence_tree_close(&tree);
}

TEST(a_fence_within_a_node_moves_nothing)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    kvs_put(tree.nodes[1].kvs, "k", "v");
    enter(&tree, "23", "23", "");
    assert_releases(&tree, "0011000000");
    assert_int_equal(tree.nodes[1].messages_up, 0);
    assert_int_equal(tree.nodes[1].bytes_down, 0);
    fence_tree_close(&tree);
}

TEST(fences_with_different_tags_are_independent)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    enter(&tree, "2", "29", "a");
    enter(&tree, "9", "29", "b");
    assert_releases(&tree, "0000000000");
    enter(&tree, "2", "29", "b");
    assert_releases(&tree, "0010000001");
    fence_tree_close(&tree);
}

TEST(a_member_that_leaves_breaks_the_fence_once)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    enter(&tree, "2", "23", "");
    leave(&tree, 9);
    assert_drained(&tree.absent, "");
    leave(&tree, 3);
    leave(&tree, 8);
    assert_drained(&tree.absent, "3 ");
    fence_tree_close(&tree);
}

TEST(a_member_that_has_left_breaks_only_later_fences)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    enter(&tree, EVERYONE, "*", "");
    leave(&tree, 7);
    assert_drained(&tree.absent, "");
    enter(&tree, "2", "*", "");
    assert_drained(&tree.absent, "7 ");
    fence_tree_close(&tree);
}

TEST(a_reach_that_shrinks_lets_a_waiting_fence_go_up)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    enter(&tree, "01234567", "*", "");
    assert_int_equal(tree.nodes[3].messages_up, 0);
    idset_remove(&tree.nodes[3].reach, 4);
    tree.parents[4] = TREE_ROOT;
    fences_check_reach(tree.nodes[3].fences);
    enter(&tree, "89", "*", "");
    assert_releases(&tree, "1111111111");
    fence_tree_close(&tree);
}

TEST(arrivals_and_releases_that_fit_no_fence_are_refused)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    const char *bad_members[] = {"", "22", "2*", "2z", "34", "9"};
    for (size_t i = 0; i < COUNT_OF(bad_members); i++)
        assert_false(fence_tree_enter(&tree, 2, bad_members[i], "", 0));
    assert_false(fences_release(tree.nodes[0].fences, LITERAL("id"), LITERAL("")));
    fence_tree_close(&tree);
}

TEST(a_refused_arrival_leaves_nobody_waiting)
{
    struct fence_tree tree;
    fence_tree_open(&tree);
    assert_false(fence_tree_enter(&tree, 2, "34", "", 0));
    leave(&tree, 4);
    assert_drained(&tree.absent, "");
    fence_tree_close(&tree);
}

/* No rank is further than the slowest has entered, and each has had its own calls in order. */
static void assert_in_step(const struct fence_tree *tree, const uint32_t *entries)
{
    for (uint32_t rank = 0; rank < TREE_RANKS; rank++) {
        assert_int_equal(tree->last_call[rank], tree->releases[rank]);
        for (uint32_t other = 0; other < TREE_RANKS; other++)
            assert_true(tree->releases[rank] <= entries[other]);
    }
}

PROPERTY(overlapping_rounds_in_any_order_release_everyone_with_every_put)
{
    const uint32_t rounds = 3;
    struct fence_tree tree;
    fence_tree_open(&tree);
    uint32_t entries[TREE_RANKS] = {0};
    struct strings keys = {0};
    while (keys.count < (size_t)rounds * TREE_RANKS) {
        uint32_t rank = random_below(TREE_RANKS);
        if (entries[rank] < rounds) {
            strings_adopt(&keys, text_format("key%zu", keys.count));
            kvs_put(tree.nodes[rank / 2].kvs, keys.items[keys.count - 1], "v");
            assert_true(fence_tree_enter(&tree, rank, "*", "", ++entries[rank]));
        }
        fence_tree_deliver(&tree, random_below(TREE_ROOT + 1));
        assert_in_step(&tree, entries);
    }
    fence_tree_settle(&tree);
    assert_releases(&tree, "3333333333");
    for (size_t i = 0; i < keys.count; i++) {
        for (uint32_t id = 0; id < TREE_NODES; id++)
            assert_non_null(kvs_get(tree.nodes[id].kvs, keys.items[i]));
    }
    strings_free(&keys);
    fence_tree_close(&tree);
}
