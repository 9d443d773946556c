#include "job/rankmap.h"

#include "base/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* One past the last of its nodes. */
static uint32_t end_node(const struct rank_block *block)
{
    return block->first_node + block->node_count;
}

static void add_block(struct rankmap *map, struct rank_block block)
{
    const struct rank_block *last = map->block_count ? &map->blocks[map->block_count - 1] : NULL;
    bool goes_up = last && end_node(last) <= block.first_node;
    block.sweep = goes_up ? last->sweep : (uint32_t)map->block_count;
    block.first_rank = map->size;
    map->blocks = memory_grow(map->blocks, map->block_count, sizeof block);
    map->blocks[map->block_count++] = block;
    map->size += block.node_count * block.ranks_each;
}

/* If the last ranks are on NODE, takes them out of the map and returns how many they were. */
static uint32_t take_back(struct rankmap *map, uint32_t node)
{
    if (map->block_count == 0)
        return 0;
    struct rank_block *last = &map->blocks[map->block_count - 1];
    if (end_node(last) != node + 1)
        return 0;
    map->size -= last->ranks_each;
    if (--last->node_count == 0)
        map->block_count--;
    return last->ranks_each;
}

void rankmap_append(struct rankmap *map, uint32_t node, uint32_t count)
{
    count += take_back(map, node);
    struct rank_block *last = map->block_count ? &map->blocks[map->block_count - 1] : NULL;
    if (last && end_node(last) == node && last->ranks_each == count) {
        last->node_count++;
        map->size += count;
    } else {
        add_block(map,
                  (struct rank_block){.first_node = node, .node_count = 1, .ranks_each = count});
    }
}

void rankmap_free(struct rankmap *map)
{
    free(map->blocks);
    *map = (struct rankmap){0};
}

uint32_t rankmap_node_of(const struct rankmap *map, uint32_t rank)
{
    size_t low = 0;
    size_t high = map->block_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (map->blocks[middle].first_rank <= rank)
            low = middle;
        else
            high = middle;
    }
    const struct rank_block *block = &map->blocks[low];
    return block->first_node + (rank - block->first_rank) / block->ranks_each;
}

/* In the sweep that ends before block END, the first rank on NODE or a higher one; if there is
 * none, the rank after the sweep. Uneven slots make a block of each node, hence the search. */
static uint32_t first_rank_from(const struct rankmap *map, size_t end, uint32_t node)
{
    size_t low = map->blocks[end - 1].sweep;
    size_t high = end;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (map->blocks[middle].first_node <= node)
            low = middle;
        else
            high = middle;
    }
    const struct rank_block *block = &map->blocks[low];
    uint32_t nodes_before = node > block->first_node ? node - block->first_node : 0;
    return block->first_rank + MIN(nodes_before, block->node_count) * block->ranks_each;
}

uint32_t rankmap_count_on(const struct rankmap *map, const struct idset *nodes)
{
    uint32_t count = 0;
    for (size_t end = map->block_count; end > 0; end = map->blocks[end - 1].sweep) {
        for (size_t i = 0; i < nodes->count; i++) {
            struct id_range range = nodes->items[i];
            count +=
                first_rank_from(map, end, range.last + 1) - first_rank_from(map, end, range.first);
        }
    }
    return count;
}

uint32_t *rankmap_ranks_on(const struct rankmap *map, uint32_t node, uint32_t *count)
{
    *count = rankmap_count_on(map, &(struct idset){&(struct id_range){node, node}, 1});
    uint32_t *ranks = memory_zeroed(*count, sizeof *ranks);
    uint32_t unfilled = *count;
    for (size_t end = map->block_count; end > 0; end = map->blocks[end - 1].sweep) {
        uint32_t first = first_rank_from(map, end, node);
        for (uint32_t rank = first_rank_from(map, end, node + 1); rank > first; rank--)
            ranks[--unfilled] = rank - 1;
    }
    return ranks;
}

uint32_t rankmap_node_end(const struct rankmap *map)
{
    uint32_t end = 0;
    for (size_t i = 0; i < map->block_count; i++)
        end = MAX(end, end_node(&map->blocks[i]));
    return end;
}

/* Copies MAP with its nodes numbered in order of appearance, stopping after MAX_BLOCKS. */
static struct rankmap renumber(const struct rankmap *map, size_t max_blocks)
{
    uint32_t end = rankmap_node_end(map);
    uint32_t *ordinals = memory_zeroed(end, sizeof *ordinals); /* from 1; 0 is not yet seen */
    uint32_t seen = 0;
    struct rankmap dense = {0};
    for (size_t i = 0; i < map->block_count && dense.block_count <= max_blocks; i++) {
        const struct rank_block *block = &map->blocks[i];
        for (uint32_t node = block->first_node; node < end_node(block); node++) {
            if (ordinals[node] == 0)
                ordinals[node] = ++seen;
            rankmap_append(&dense, ordinals[node] - 1, block->ranks_each);
        }
    }
    free(ordinals);
    return dense;
}

/* Plain triples that cover every rank: MPICH 4.0 and Intel MPI crash on the newer forms, and
 * Intel MPI does not repeat a short mapping. */
char *rankmap_to_text(const struct rankmap *map, size_t max_len)
{
    struct rankmap dense = renumber(map, max_len);
    struct buffer text = {0};
    buffer_printf(&text, "(vector");
    for (size_t i = 0; i < dense.block_count; i++) {
        const struct rank_block *block = &dense.blocks[i];
        buffer_printf(&text, ",(%u,%u,%u)", block->first_node, block->node_count,
                      block->ranks_each);
    }
    buffer_printf(&text, ")");
    rankmap_free(&dense);
    if (text.len <= max_len)
        return buffer_take(&text);
    buffer_free(&text);
    return NULL;
}

void rankmap_pack(struct buffer *out, const struct rankmap *map)
{
    pack_u32(out, (uint32_t)map->block_count);
    for (size_t i = 0; i < map->block_count; i++) {
        pack_u32(out, map->blocks[i].first_node);
        pack_u32(out, map->blocks[i].node_count);
        pack_u32(out, map->blocks[i].ranks_each);
    }
}

void rankmap_unpack(struct unpack *in, struct rankmap *map)
{
    uint32_t count = unpack_count(in, 3 * sizeof(uint32_t));
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        struct rank_block block = {0};
        block.first_node = unpack_at_most(in, NODES_MAX);
        block.node_count = unpack_at_most(in, NODES_MAX - block.first_node);
        block.ranks_each = unpack_at_most(in, NODE_RANKS_MAX);
        uint64_t ranks = (uint64_t)block.node_count * block.ranks_each;
        in->failed |= ranks == 0 || ranks > RANKS_MAX - map->size;
        if (!in->failed)
            add_block(map, block);
    }
}
