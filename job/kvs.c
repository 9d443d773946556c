#include "job/kvs.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct kvs_entry {
    char *value;
    uint64_t serial; /* of the put, counted from 1; 0 once the whole job has been sent it */
    char key[];
};

struct kvs {
    struct table entries;
    struct kvs_entry **unshared; /* those with a serial */
    size_t unshared_count;
    uint64_t last_serial;
    uint64_t last_exported;
    struct table sent_to; /* for each set of recipients, the last serial that it was sent */
};

struct kvs *kvs_create(void)
{
    return memory_zeroed(1, sizeof(struct kvs));
}

static void free_entry(void *value)
{
    struct kvs_entry *entry = value;
    free(entry->value);
    free(entry);
}

void kvs_destroy(struct kvs *kvs)
{
    if (!kvs)
        return;
    table_free(&kvs->entries, free_entry);
    table_free(&kvs->sent_to, free);
    free(kvs->unshared);
    free(kvs);
}

const char *kvs_get(const struct kvs *kvs, const char *key)
{
    const struct kvs_entry *entry = table_get(&kvs->entries, bytes_of(key));
    return entry ? entry->value : NULL;
}

static struct kvs_entry *entry_for(struct kvs *kvs, const char *key)
{
    struct bytes name = bytes_of(key);
    struct kvs_entry *entry = table_get(&kvs->entries, name);
    if (!entry) {
        entry = memory_zeroed(1, sizeof *entry + name.len + 1);
        memcpy(entry->key, name.data, name.len);
        table_put(&kvs->entries, name, entry);
    }
    return entry;
}

void kvs_put(struct kvs *kvs, const char *key, const char *value)
{
    struct kvs_entry *entry = entry_for(kvs, key);
    text_replace(&entry->value, value);
    if (entry->serial == 0) {
        kvs->unshared = memory_grow(kvs->unshared, kvs->unshared_count, sizeof *kvs->unshared);
        kvs->unshared[kvs->unshared_count++] = entry;
    }
    entry->serial = ++kvs->last_serial;
}

void kvs_learn(struct kvs *kvs, const char *key, const char *value)
{
    struct kvs_entry *entry = entry_for(kvs, key);
    if (entry->serial <= kvs->last_exported)
        text_replace(&entry->value, value);
}

static void export_after(const struct kvs *kvs, uint64_t serial, struct buffer *out)
{
    for (size_t i = 0; i < kvs->unshared_count; i++) {
        const struct kvs_entry *entry = kvs->unshared[i];
        if (entry->serial > serial) {
            pack_text(out, entry->key);
            pack_text(out, entry->value);
        }
    }
}

static void export_to_all(struct kvs *kvs, struct buffer *out)
{
    export_after(kvs, 0, out);
    while (kvs->unshared_count > 0)
        kvs->unshared[--kvs->unshared_count]->serial = 0;
    table_free(&kvs->sent_to, free);
}

void kvs_export(struct kvs *kvs, struct bytes recipients, struct buffer *out)
{
    if (kvs->unshared_count == 0)
        return;
    kvs->last_exported = kvs->last_serial;
    if (recipients.len == 0) {
        export_to_all(kvs, out);
        return;
    }
    uint64_t *sent = table_get(&kvs->sent_to, recipients);
    if (!sent) {
        sent = memory_zeroed(1, sizeof *sent);
        table_put(&kvs->sent_to, recipients, sent);
    }
    export_after(kvs, *sent, out);
    *sent = kvs->last_serial;
}

bool kvs_import(struct kvs *kvs, struct bytes exported)
{
    struct unpack in = {.rest = exported};
    while (in.rest.len > 0) {
        const char *key = unpack_text(&in);
        const char *value = unpack_text(&in);
        if (in.failed)
            return false;
        kvs_learn(kvs, key, value);
    }
    return true;
}
