#include "job/nodeset.h"
#include "tests/unit/random.h"

enum {
    NODES = 40
};

static void assert_same_members(const struct nodeset *set, const bool *model)
{
    size_t runs = 0;
    for (uint32_t node = 0; node < NODES; node++) {
        assert_int_equal(nodeset_contains(set, node), model[node]);
        runs += model[node] && (node == 0 || !model[node - 1]);
    }
    assert_int_equal(set->range_count, runs);
}

PROPERTY(a_node_set_behaves_like_flags_and_keeps_the_fewest_ranges)
{
    bool model[NODES];
    struct nodeset set = {0};
    for (uint32_t node = 0; node < NODES; node++) {
        model[node] = random_below(4) > 0;
        if (model[node])
            nodeset_append(&set, node);
    }
    for (int step = 0; step < NODES; step++) {
        assert_same_members(&set, model);
        uint32_t node = random_below(NODES);
        model[node] = false;
        nodeset_remove(&set, node);
    }
    nodeset_free(&set);
}
