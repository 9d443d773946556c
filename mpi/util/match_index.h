/* match_index: a hash table of lists, with which matching searches a long queue. */
#pragma once

#include "base/list.h"

#include <stdint.h>

struct match_key {
    uint64_t context;
    uint64_t rest;
};

/* Starts zeroed. */
struct match_index {
    struct match_entry *entries;
    size_t capacity; /* a power of two, or 0 */
    size_t count;    /* of keys */
};

void match_index_append(struct match_index *index, struct match_key key, struct list_link *link);
void match_index_remove(struct match_index *index, struct match_key key, struct list_link *link);

/* The first link in KEY's list, or NULL. */
struct list_link *match_index_first(const struct match_index *index, struct match_key key);
