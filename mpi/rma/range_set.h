/* range_set: ranges of addresses that do not overlap. It is a splay tree, so a range that was used
 * lately, or its neighbour, is found in a step or two. Even a search changes the tree. */
#pragma once

#include "base/list.h"

#include <stdint.h>

struct address_range {
    uintptr_t low;
    uintptr_t high;
};

struct range_node {
    struct address_range range;
    size_t times; /* for the owner; starts as 0 */
    struct range_node *children[2];
    struct list_link link;
};

/* Starts zeroed. */
struct range_set {
    struct range_node *root;
    struct list nodes; /* in no order */
    size_t count;
    struct list spares;
};

/* The node that holds ADDRESS, or NULL. */
struct range_node *range_set_find(struct range_set *set, uintptr_t address);

/* RANGE is not empty. NULL if it overlaps another. */
struct range_node *range_set_insert(struct range_set *set, struct address_range range);
void range_set_erase(struct range_set *set, struct range_node *node);

/* Empties the set, and frees its memory. */
void range_set_clear(struct range_set *set);
