/* table: a hash table from bytes to pointers. It copies keys, and owns no value. */
#pragma once

#include "base/buffer.h"

/* Starts zeroed. */
struct table {
    struct table_entry **buckets;
    size_t bucket_count;
    size_t count;
};

/* A key made of a variable, which must have no padding. */
#define KEY_OF(variable) ((struct bytes){(const char *)&(variable), sizeof(variable)})

void *table_get(const struct table *table, struct bytes key);

/* Both return the value that KEY had, or NULL. */
void *table_put(struct table *table, struct bytes key, void *value);
void *table_remove(struct table *table, struct bytes key);

/* Empties the table, passing each value to RELEASE unless that is NULL. */
void table_free(struct table *table, void (*release)(void *value));
