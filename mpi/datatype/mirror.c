#include "mpi/datatype/mirror.h"

#include "base/memory.h"
#include "mpi/device/pinned.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    ALIGNMENT = 64,
    /* A buffer is sparse if its span is more than so many times its data, plus the allowance. */
    SPARSE_FACTOR = 4,
    SPARSE_ALLOWANCE = 1 << 20,
    /* A user's function may write the padding after the last element. */
    PADDING_MAX = 4096,
};

struct mirror {
    struct pinned *block;
    MPI_Aint shift;
    struct device_memory memory; /* that holds some part */
    struct payload span;
    bool loads_span; /* in one copy, gaps and all */
    int count;
    struct payload parts[];
};

/* Neighbours become one part, and so one copy. */
static void add_part(struct mirror *mirror, struct payload part)
{
    struct payload *last = mirror->count > 0 ? &mirror->parts[mirror->count - 1] : NULL;
    if (last && !last->type && !part.type && last->base + last->size == part.base &&
        device_memory_holds(&mirror->memory, last->base, last->size + part.size)) {
        last->size += part.size;
        return;
    }
    object_retain(part.type);
    mirror->parts[mirror->count++] = part;
}

static bool find_device(const struct payload *parts, int count, struct device_memory *memory)
{
    for (int i = 0; i < count; i++) {
        struct payload part = payload_locate(parts[i]);
        if (payload_find_device(&part, memory))
            return true;
    }
    return false;
}

/* Sets the span, and returns how many of its bytes are data. */
static size_t measure(struct mirror *mirror)
{
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    size_t data_size = 0;
    for (int i = 0; i < mirror->count; i++) {
        struct payload span = payload_span(&mirror->parts[i]);
        low = MIN(low, (uintptr_t)span.base);
        high = MAX(high, (uintptr_t)span.base + span.size);
        data_size += mirror->parts[i].size;
    }
    mirror->span = payload_bytes(address_add(NULL, (MPI_Aint)low), high - low);
    return data_size;
}

static struct pinned *take_block(const struct mirror *mirror, size_t size, bool is_sparse,
                                 struct device_queue *on_stream)
{
    if (on_stream) {
        struct pinned *block = pinned_take_surely(on_stream, size);
        if (!block)
            error_fatal("cannot pin %zu bytes for a GPU stream: %s", size, device_last_error());
        return block;
    }
    if (is_sparse)
        return pinned_take_sparse(size);
    struct device_queue *queue = device_queue_take(&mirror->memory);
    struct pinned *block = pinned_take(queue, size);
    device_queue_give(queue);
    return block;
}

struct mirror *mirror_create(const struct payload *parts, int count, struct device_queue *on_stream)
{
    struct device_memory memory;
    if (!device_may_be_in_use() || !find_device(parts, count, &memory))
        return NULL;
    struct mirror *mirror = memory_zeroed(1, sizeof *mirror + count * sizeof *parts);
    mirror->memory = memory;
    for (int i = 0; i < count; i++)
        if (parts[i].size > 0)
            add_part(mirror, parts[i]);

    size_t data_size = measure(mirror);
    struct payload span = mirror->span;
    bool is_sparse = span.size > SPARSE_FACTOR * data_size + SPARSE_ALLOWANCE;
    mirror->loads_span = !is_sparse && device_memory_holds(&memory, span.base, span.size);
    size_t misalignment = (uintptr_t)span.base % ALIGNMENT;
    size_t size = misalignment + span.size + (mirror->parts[0].type ? PADDING_MAX : 0);
    mirror->block = take_block(mirror, size, is_sparse, on_stream);
    uintptr_t start = (uintptr_t)mirror->block->memory + misalignment;
    mirror->shift = (MPI_Aint)(start - (uintptr_t)span.base);
    return mirror;
}

struct mirror *mirror_of(const void *buffer, MPI_Count count, struct datatype *type)
{
    struct payload whole = payload_of(buffer, count, type);
    return mirror_create(&whole, 1, NULL);
}

void mirror_destroy(struct mirror *mirror)
{
    if (!mirror)
        return;
    for (int i = 0; i < mirror->count; i++)
        object_release(mirror->parts[i].type);
    pinned_give(mirror->block);
    free(mirror);
}

void *mirror_address(const struct mirror *mirror, const void *address)
{
    return address_add(address, mirror ? mirror->shift : 0);
}

void mirror_enqueue(struct mirror *mirror, struct device_queue *queue,
                    enum copy_direction direction)
{
    if (!mirror)
        return;
    bool is_whole = direction == FROM_DEVICE && mirror->loads_span;
    const struct payload *parts = is_whole ? &mirror->span : mirror->parts;
    int count = is_whole ? 1 : mirror->count;
    for (int i = 0; i < count; i++)
        payload_enqueue_shifted(queue, direction, &parts[i], 0, mirror->shift, parts[i].size);
}

static void copy_and_wait(struct mirror *mirror, enum copy_direction direction)
{
    if (!mirror)
        return;
    struct device_queue *queue = device_queue_take(&mirror->memory);
    mirror_enqueue(mirror, queue, direction);
    device_queue_give(queue);
}

void mirror_load(struct mirror *mirror)
{
    copy_and_wait(mirror, FROM_DEVICE);
}

void mirror_store(struct mirror *mirror)
{
    copy_and_wait(mirror, TO_DEVICE);
}

void mirror_store_range(struct mirror *mirror, size_t offset, size_t length)
{
    if (!mirror)
        return;
    struct device_queue *queue = device_queue_take(&mirror->memory);
    payload_enqueue_shifted(queue, TO_DEVICE, &mirror->parts[0], offset, mirror->shift, length);
    device_queue_give(queue);
}
