#include "job/rankmap.h"
#include "tests/unit/random.h"

enum {
    NODES = 4,
    RANKS = 60,
};

/* NODES has a digit for each rank. EXPECTED is "none" if there is to be no mapping. */
static void assert_mapping(const char *nodes, size_t max_len, const char *expected)
{
    struct rankmap map = {0};
    for (; *nodes; nodes++)
        rankmap_append(&map, (uint32_t)(*nodes - '0'), 1);
    char *text = rankmap_to_text(&map, max_len);
    assert_string_equal(text ? text : "none", expected);
    free(text);
    rankmap_free(&map);
}

TEST(a_mapping_spells_out_every_rank_in_triples)
{
    assert_mapping("001122", 100, "(vector,(0,3,2))");
    assert_mapping("0101", 100, "(vector,(0,2,1),(0,2,1))");
    assert_mapping("00111", 100, "(vector,(0,1,2),(1,1,3))");
}

TEST(a_mapping_numbers_nodes_in_order_of_appearance)
{
    assert_mapping("7733", 100, "(vector,(0,2,2))");
}

TEST(a_mapping_that_is_too_long_is_left_out_and_never_cut)
{
    assert_mapping("01", 16, "(vector,(0,2,1))");
    assert_mapping("01", 15, "none");
}

TEST(a_regular_placement_takes_one_block_at_any_size)
{
    struct rankmap map = {0};
    for (uint32_t node = 0; node < 10000; node++)
        rankmap_append(&map, node, 128);
    assert_int_equal(map.block_count, 1);
    assert_int_equal(rankmap_node_of(&map, 1279999), 9999);
    rankmap_free(&map);
}

TEST(an_empty_or_oversized_block_is_refused)
{
    const uint32_t blocks[][3] = {
        {0, 0, 1}, {0, 1, 0}, {NODES_MAX, 1, 1}, {0, 1, NODE_RANKS_MAX + 1}, {0, NODES_MAX, 4096}};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        struct buffer packed = {0};
        pack_u32(&packed, 1);
        for (size_t k = 0; k < 3; k++)
            pack_u32(&packed, blocks[i][k]);
        struct unpack in = {.rest = buffer_bytes(&packed)};
        struct rankmap map = {0};
        rankmap_unpack(&in, &map);
        assert_true(in.failed);
        buffer_free(&packed);
    }
}

static void assert_ranks_on(const struct rankmap *map, const uint32_t *model, uint32_t node)
{
    uint32_t expected[RANKS];
    uint32_t expected_count = 0;
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        assert_int_equal(rankmap_node_of(map, rank), model[rank]);
        if (model[rank] == node)
            expected[expected_count++] = rank;
    }
    uint32_t count;
    uint32_t *ranks = rankmap_ranks_on(map, node, &count);
    assert_int_equal(count, expected_count);
    assert_memory_equal(ranks, expected, count * sizeof *ranks);
    free(ranks);
    struct idset alone = {&(struct id_range){node, node}, 1};
    assert_int_equal(rankmap_count_on(map, &alone), expected_count);
}

static void assert_count_on_some(const struct rankmap *map, const uint32_t *model)
{
    struct idset some = {0};
    for (uint32_t node = 0; node <= NODES; node++) {
        if (random_below(2))
            idset_add(&some, node);
    }
    uint32_t expected = 0;
    for (uint32_t rank = 0; rank < RANKS; rank++)
        expected += idset_has(&some, model[rank]);
    assert_int_equal(rankmap_count_on(map, &some), expected);
    idset_free(&some);
}

PROPERTY(a_map_behaves_like_an_array_before_and_after_packing)
{
    uint32_t model[RANKS];
    struct rankmap map = {0};
    for (uint32_t rank = 0; rank < RANKS;) {
        uint32_t node = random_below(NODES);
        uint32_t count = rank + 1 < RANKS ? 1 + random_below(2) : 1;
        rankmap_append(&map, node, count);
        for (; count > 0; count--)
            model[rank++] = node;
    }
    struct buffer packed = {0};
    rankmap_pack(&packed, &map);
    struct unpack in = {.rest = buffer_bytes(&packed)};
    struct rankmap copy = {0};
    rankmap_unpack(&in, &copy);
    assert_true(unpack_finished(&in));
    assert_int_equal(copy.size, RANKS);
    for (uint32_t node = 0; node <= NODES; node++) {
        assert_ranks_on(&map, model, node);
        assert_ranks_on(&copy, model, node);
    }
    assert_count_on_some(&map, model);
    assert_count_on_some(&copy, model);
    buffer_free(&packed);
    rankmap_free(&map);
    rankmap_free(&copy);
}
