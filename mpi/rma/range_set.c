#include "mpi/rma/range_set.h"

#include "base/memory.h"

#include <stdlib.h>

enum side {
    SIDE_BELOW,
    SIDE_ABOVE,
    SIDE_NEITHER,
};

static enum side side_of(struct address_range range, const struct range_node *node)
{
    if (range.high <= node->range.low)
        return SIDE_BELOW;
    return range.low >= node->range.high ? SIDE_ABOVE : SIDE_NEITHER;
}

/* Returns the new root: a node that overlaps RANGE if there is one, and otherwise a neighbour. On
 * the way down, the nodes that are passed are hung into a tree on either side. */
static inline struct range_node *splay(struct range_node *node, struct address_range range)
{
    struct range_node *passed[2];
    struct range_node **ends[2] = {&passed[SIDE_BELOW], &passed[SIDE_ABOVE]};
    for (enum side side; (side = side_of(range, node)) != SIDE_NEITHER && node->children[side];) {
        struct range_node *child = node->children[side];
        if (side_of(range, child) == side && child->children[side]) {
            node->children[side] = child->children[!side];
            child->children[!side] = node;
            node = child;
        }
        *ends[!side] = node;
        ends[!side] = &node->children[side];
        node = node->children[side];
    }
    for (enum side side = SIDE_BELOW; side <= SIDE_ABOVE; side++) {
        *ends[side] = node->children[side];
        node->children[side] = passed[side];
    }
    return node;
}

/* Brings RANGE's place to the root, and returns on which side of that it lies. */
static inline enum side seek(struct range_set *set, struct address_range range)
{
    if (!set->root)
        return SIDE_ABOVE;
    enum side side = side_of(range, set->root);
    if (side == SIDE_NEITHER || !set->root->children[side])
        return side;
    set->root = splay(set->root, range);
    return side_of(range, set->root);
}

struct range_node *range_set_find(struct range_set *set, uintptr_t address)
{
    struct address_range byte = {address, address + 1};
    return seek(set, byte) == SIDE_NEITHER ? set->root : NULL;
}

struct range_node *range_set_insert(struct range_set *set, struct address_range range)
{
    enum side side = seek(set, range);
    if (side == SIDE_NEITHER)
        return NULL;
    struct range_node *node = LIST_ITEM(set->spares.last, struct range_node, link);
    if (node)
        list_remove(&set->spares, &node->link);
    else
        node = memory_check(malloc(sizeof *node));
    node->range = range;
    node->times = 0;
    node->children[!side] = set->root;
    node->children[side] = set->root ? set->root->children[side] : NULL;
    if (set->root)
        set->root->children[side] = NULL;
    set->root = node;
    list_append(&set->nodes, &node->link);
    set->count++;
    return node;
}

void range_set_erase(struct range_set *set, struct range_node *node)
{
    seek(set, node->range);
    set->root = node->children[SIDE_ABOVE];
    if (node->children[SIDE_BELOW]) {
        set->root = splay(node->children[SIDE_BELOW], node->range);
        set->root->children[SIDE_ABOVE] = node->children[SIDE_ABOVE];
    }
    list_remove(&set->nodes, &node->link);
    list_append(&set->spares, &node->link);
    set->count--;
}

void range_set_clear(struct range_set *set)
{
    LIST_EACH (node, &set->nodes, struct range_node, link)
        free(node);
    LIST_EACH (node, &set->spares, struct range_node, link)
        free(node);
    *set = (struct range_set){0};
}
