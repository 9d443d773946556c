#include "mpi/wireup/mapping.h"

#include "base/text.h"

#include <limits.h>

struct block {
    uint32_t first_node;
    uint32_t nodes;
    uint32_t ranks_each;
};

/* Takes ",(0,4,2)" from the front of *REST. */
static bool take_block(struct bytes *rest, struct block *block)
{
    if (!bytes_equal(bytes_split(rest, '('), bytes_of(",")))
        return false;
    return bytes_to_number(bytes_split(rest, ','), INT_MAX, &block->first_node) &&
           bytes_to_number(bytes_split(rest, ','), INT_MAX, &block->nodes) &&
           bytes_to_number(bytes_split(rest, ')'), INT_MAX, &block->ranks_each) &&
           block->nodes > 0 && block->ranks_each > 0;
}

bool mapping_parse(const char *text, int size, int *node_of)
{
    const char *blocks = text_after(text, "(vector");
    if (!blocks)
        return false;
    struct bytes rest = bytes_of(blocks);
    int placed = 0;
    do {
        struct block block;
        if (!take_block(&rest, &block))
            return false;
        uint64_t count = (uint64_t)block.nodes * block.ranks_each;
        for (uint64_t i = 0; i < count && placed < size; i++) {
            uint64_t node = block.first_node + i / block.ranks_each;
            if (node >= (uint64_t)size)
                return false;
            node_of[placed++] = (int)node;
        }
    } while (!bytes_equal(rest, bytes_of(")")));
    for (int rank = placed; rank < size; rank++)
        node_of[rank] = node_of[rank - placed];
    return true;
}
