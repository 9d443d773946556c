#include "job/nodeset.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void insert(struct nodeset *set, size_t index, struct node_range range)
{
    set->ranges = memory_grow(set->ranges, set->range_count, sizeof range);
    memmove(set->ranges + index + 1, set->ranges + index,
            (set->range_count - index) * sizeof range);
    set->ranges[index] = range;
    set->range_count++;
}

void nodeset_append(struct nodeset *set, uint32_t node)
{
    if (set->range_count > 0 && set->ranges[set->range_count - 1].end == node)
        set->ranges[set->range_count - 1].end++;
    else
        insert(set, set->range_count, (struct node_range){node, node + 1});
}

/* The index of the first range that ends after NODE. */
static size_t find(const struct nodeset *set, uint32_t node)
{
    size_t low = 0;
    size_t high = set->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->ranges[middle].end <= node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool nodeset_contains(const struct nodeset *set, uint32_t node)
{
    size_t index = find(set, node);
    return index < set->range_count && set->ranges[index].first <= node;
}

uint32_t nodeset_count(const struct nodeset *set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < set->range_count; i++)
        count += set->ranges[i].end - set->ranges[i].first;
    return count;
}

void nodeset_remove(struct nodeset *set, uint32_t node)
{
    if (!nodeset_contains(set, node))
        return;
    size_t index = find(set, node);
    struct node_range *range = &set->ranges[index];
    if (range->first + 1 == range->end) {
        set->range_count--;
        memmove(range, range + 1, (set->range_count - index) * sizeof *range);
    } else if (node == range->first) {
        range->first++;
    } else if (node + 1 == range->end) {
        range->end--;
    } else {
        struct node_range upper = {node + 1, range->end};
        range->end = node;
        insert(set, index + 1, upper);
    }
}

void nodeset_free(struct nodeset *set)
{
    free(set->ranges);
    *set = (struct nodeset){0};
}
