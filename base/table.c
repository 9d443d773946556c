#include "base/table.h"

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct table_entry {
    struct table_entry *next;
    void *value;
    size_t key_len;
    char key[];
};

/* FNV-1a, with the well-mixed high half folded into the bits that choose the bucket. */
static size_t hash(struct bytes key)
{
    uint64_t state = 0xcbf29ce484222325;
    for (size_t i = 0; i < key.len; i++)
        state = (state ^ (unsigned char)key.data[i]) * 0x100000001b3;
    return (size_t)(state ^ state >> 32);
}

static struct bytes key_of(const struct table_entry *entry)
{
    return (struct bytes){entry->key, entry->key_len};
}

/* Returns the link that points at KEY's entry, or the NULL one that would. */
static struct table_entry **find(const struct table *table, struct bytes key)
{
    struct table_entry **link = &table->buckets[hash(key) & (table->bucket_count - 1)];
    while (*link && !bytes_equal(key_of(*link), key))
        link = &(*link)->next;
    return link;
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->bucket_count = old.bucket_count ? 2 * old.bucket_count : 16;
    table->buckets = memory_zeroed(table->bucket_count, sizeof *table->buckets);
    for (size_t i = 0; i < old.bucket_count; i++) {
        while (old.buckets[i]) {
            struct table_entry *entry = old.buckets[i];
            old.buckets[i] = entry->next;
            entry->next = NULL;
            *find(table, key_of(entry)) = entry;
        }
    }
    free(old.buckets);
}

void *table_get(const struct table *table, struct bytes key)
{
    struct table_entry *entry = table->count ? *find(table, key) : NULL;
    return entry ? entry->value : NULL;
}

void *table_put(struct table *table, struct bytes key, void *value)
{
    if (table->count == table->bucket_count)
        grow(table);
    struct table_entry **link = find(table, key);
    if (!*link) {
        *link = memory_zeroed(1, sizeof **link + key.len);
        (*link)->key_len = key.len;
        memcpy((*link)->key, key.data, key.len);
        table->count++;
    }
    void *old = (*link)->value;
    (*link)->value = value;
    return old;
}

void *table_remove(struct table *table, struct bytes key)
{
    struct table_entry **link = table->count ? find(table, key) : NULL;
    if (!link || !*link)
        return NULL;
    struct table_entry *entry = *link;
    void *value = entry->value;
    *link = entry->next;
    free(entry);
    table->count--;
    return value;
}

void table_free(struct table *table, void (*release)(void *value))
{
    for (size_t i = 0; i < table->bucket_count; i++) {
        while (table->buckets[i]) {
            struct table_entry *entry = table->buckets[i];
            table->buckets[i] = entry->next;
            if (release)
                release(entry->value);
            free(entry);
        }
    }
    free(table->buckets);
    *table = (struct table){0};
}
