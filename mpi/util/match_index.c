/* Open addressing with linear probing. An entry is vacant if its list is empty. Entries can be
 * moved, since no link points to its list. */
#include "mpi/util/match_index.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>

enum {
    CAPACITY_MIN = 64,
    /* A larger table is freed once it is empty. */
    CAPACITY_KEPT = 1 << 15,
};

struct match_entry {
    struct match_key key;
    struct list list;
};

static size_t home_of(const struct match_index *index, struct match_key key)
{
    return hash_scramble(key.context * 0x9e3779b97f4a7c15 + key.rest) & (index->capacity - 1);
}

/* KEY's entry, or the vacant one that it would get. */
static inline struct match_entry *entry_for(const struct match_index *index, struct match_key key)
{
    for (size_t place = home_of(index, key);; place = (place + 1) & (index->capacity - 1)) {
        struct match_entry *entry = &index->entries[place];
        if (!entry->list.first ||
            (entry->key.rest == key.rest && entry->key.context == key.context))
            return entry;
    }
}

static void grow(struct match_index *index)
{
    struct match_index old = *index;
    index->capacity = old.capacity ? 2 * old.capacity : CAPACITY_MIN;
    index->entries = memory_zeroed(index->capacity, sizeof *index->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].list.first)
            *entry_for(index, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

void match_index_append(struct match_index *index, struct match_key key, struct list_link *link)
{
    if (2 * index->count >= index->capacity)
        grow(index);
    struct match_entry *entry = entry_for(index, key);
    if (!entry->list.first) {
        entry->key = key;
        index->count++;
    }
    list_append(&entry->list, link);
}

/* Moves up each later entry whose search would otherwise stop at the vacant one. */
static void close_gap(struct match_index *index, size_t gap)
{
    size_t mask = index->capacity - 1;
    for (size_t place = (gap + 1) & mask; index->entries[place].list.first;
         place = (place + 1) & mask) {
        struct match_entry *entry = &index->entries[place];
        size_t from_home = (place - home_of(index, entry->key)) & mask;
        if (from_home >= ((place - gap) & mask)) {
            index->entries[gap] = *entry;
            entry->list = (struct list){0};
            gap = place;
        }
    }
}

void match_index_remove(struct match_index *index, struct match_key key, struct list_link *link)
{
    struct match_entry *entry = entry_for(index, key);
    list_remove(&entry->list, link);
    if (entry->list.first)
        return;
    close_gap(index, entry - index->entries);
    if (--index->count == 0 && index->capacity > CAPACITY_KEPT) {
        free(index->entries);
        *index = (struct match_index){0};
    }
}

struct list_link *match_index_first(const struct match_index *index, struct match_key key)
{
    return index->count > 0 ? entry_for(index, key)->list.first : NULL;
}
