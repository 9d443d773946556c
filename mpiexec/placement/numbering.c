#include "mpiexec/placement/numbering.h"

#include "base/memory.h"

#include <stdlib.h>

/* The ranks of one app that have no number yet. */
struct shares {
    uint32_t *left;  /* by node */
    uint32_t *nodes; /* those with any, in the order of their first ranks */
    size_t count;
};

static void count_shares(struct shares *shares, const struct rankmap *map, uint32_t first,
                         uint32_t size)
{
    for (uint32_t rank = first; rank < first + size; rank++) {
        uint32_t node = rankmap_node_of(map, rank);
        if (shares->left[node]++ == 0)
            shares->nodes[shares->count++] = node;
    }
}

static void number_one_round(struct shares *shares, enum numbering numbering, struct rankmap *map)
{
    size_t kept = 0;
    for (size_t i = 0; i < shares->count; i++) {
        uint32_t node = shares->nodes[i];
        uint32_t taken = numbering == NUMBER_IN_TURN ? 1 : shares->left[node];
        rankmap_append(map, node, taken);
        shares->left[node] -= taken;
        if (shares->left[node] > 0)
            shares->nodes[kept++] = node;
    }
    shares->count = kept;
}

void numbering_apply(enum numbering numbering, struct job_spec *spec)
{
    if (numbering == NUMBER_AS_PLACED)
        return;
    uint32_t node_end = rankmap_node_end(&spec->map);
    struct shares shares = {
        .left = memory_zeroed(node_end, sizeof *shares.left),
        .nodes = memory_zeroed(node_end, sizeof *shares.nodes),
    };
    struct rankmap map = {0};
    for (size_t i = 0; i < spec->app_count; i++) {
        count_shares(&shares, &spec->map, map.size, spec->apps[i].size);
        while (shares.count > 0)
            number_one_round(&shares, numbering, &map);
    }
    rankmap_free(&spec->map);
    spec->map = map;
    free(shares.left);
    free(shares.nodes);
}
