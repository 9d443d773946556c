#include "mpi/device/ipc_cache.h"

#include "base/list.h"
#include "base/memory.h"
#include "mpi/util/cvars.h"

#include <pthread.h>
#include <stdlib.h>

struct ipc_entry {
    struct list_link link;
    int peer;
    struct ipc_allocation allocation;
    struct device_mapping mapping;
    int users;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list entries; /* the one that was used longest ago comes first */
static int entry_count;

bool ipc_describe(const struct device_memory *memory, struct ipc_allocation *allocation)
{
    allocation->id = memory->id;
    allocation->start = (uintptr_t)memory->start;
    allocation->size = memory->size;
    return memory->is_shareable && device_export(memory, &allocation->handle);
}

static void close_entry(struct ipc_entry *entry)
{
    list_remove(&entries, &entry->link);
    entry_count--;
    device_unmap(&entry->mapping);
    free(entry);
}

static void shrink_to(int count)
{
    LIST_EACH (entry, &entries, struct ipc_entry, link)
        if (entry_count > count && entry->users == 0)
            close_entry(entry);
}

static bool has_replaced(const struct ipc_allocation *fresh, const struct ipc_allocation *old)
{
    return fresh->id != old->id && fresh->start < old->start + old->size &&
           old->start < fresh->start + fresh->size;
}

/* The driver opens no allocation while an older one at any of its addresses is open. */
static struct ipc_entry *open_entry(int peer, const struct ipc_allocation *allocation,
                                    struct device_queue *queue)
{
    LIST_EACH (old, &entries, struct ipc_entry, link)
        if (old->peer == peer && old->users == 0 && has_replaced(allocation, &old->allocation))
            close_entry(old);
    shrink_to(cvars.gpu_ipc_cache_size - 1);
    struct device_mapping mapping;
    if (!device_import(&mapping, queue, &allocation->handle)) {
        /* Small allocations share a page, so a freed neighbour may be in the way too. */
        shrink_to(0);
        if (!device_import(&mapping, queue, &allocation->handle))
            return NULL;
    }
    struct ipc_entry *entry = memory_zeroed(1, sizeof *entry);
    *entry = (struct ipc_entry){.peer = peer, .allocation = *allocation, .mapping = mapping};
    list_append(&entries, &entry->link);
    entry_count++;
    return entry;
}

static struct ipc_entry *find_entry(int peer, uint64_t id, const struct device_queue *queue)
{
    LIST_EACH (entry, &entries, struct ipc_entry, link)
        if (entry->peer == peer && entry->allocation.id == id &&
            device_mapping_suits(&entry->mapping, queue))
            return entry;
    return NULL;
}

struct ipc_entry *ipc_cache_open(int peer, const struct ipc_allocation *allocation,
                                 struct device_queue *queue)
{
    pthread_mutex_lock(&mutex);
    struct ipc_entry *entry = find_entry(peer, allocation->id, queue);
    if (!entry)
        entry = open_entry(peer, allocation, queue);
    if (entry) {
        entry->users++;
        list_remove(&entries, &entry->link);
        list_append(&entries, &entry->link);
    }
    pthread_mutex_unlock(&mutex);
    return entry;
}

char *ipc_entry_translate(const struct ipc_entry *entry, uint64_t address)
{
    return entry->mapping.start + (address - entry->allocation.start);
}

void ipc_cache_release(struct ipc_entry *entry)
{
    if (!entry)
        return;
    pthread_mutex_lock(&mutex);
    entry->users--;
    shrink_to(cvars.gpu_ipc_cache_size);
    pthread_mutex_unlock(&mutex);
}

void ipc_cache_clear(void)
{
    pthread_mutex_lock(&mutex);
    shrink_to(0);
    pthread_mutex_unlock(&mutex);
}
