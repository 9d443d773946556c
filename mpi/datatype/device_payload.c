#include "mpi/datatype/device_payload.h"

#include "mpi/datatype/runs.h"
#include "mpi/device/pinned.h"

#include <sys/param.h>

enum {
    PAGE_SHIFT = 12,
    BOUNCE_SIZE = 4 << 20,
    /* From so many elements of up to this size on, one copy moves a field of all of them. */
    FIELDWISE_COUNT_MIN = 16,
    FIELDWISE_SIZE_MAX = 256,
};

/* A type of this extent is taken to hold absolute addresses, as one for MPI_BOTTOM does. */
#define SCATTERED_EXTENT ((MPI_Aint)1 << 30)

struct datatype device_bytes = {
    .size = 1,
    .extent = 1,
    .true_extent = 1,
    .committed = true,
    .dense = true,
};

static _Thread_local bool assumes_host;

void payload_assume_host(bool is_assumed)
{
    assumes_host = is_assumed;
}

bool device_payload_is_at(const void *address)
{
    struct device_memory ignored;
    return !assumes_host && device_query(address, &ignored);
}

struct payload payload_span(const struct payload *payload)
{
    const struct datatype *type = payload->type;
    if (!type)
        return *payload;
    MPI_Aint others = (MPI_Aint)((payload->size - 1) / (size_t)type->size) * type->extent;
    return payload_bytes(address_add(payload->base, type->true_lb + MIN(others, 0)),
                         (size_t)(type->true_extent + MAX(others, -others)));
}

/* Each run may lie in another kind of memory, but a page has only one. */
static bool find_device_in_runs(const struct payload *payload, size_t offset, size_t length,
                                struct device_memory *memory)
{
    struct runs runs;
    struct contiguous_run run;
    uintptr_t host_page = 0;
    bool is_found = false;
    runs_begin(&runs, payload->type, offset, length);
    while (!is_found && runs_next(&runs, &run)) {
        const char *address = address_add(payload->base, run.displacement);
        uintptr_t page = (uintptr_t)address >> PAGE_SHIFT;
        is_found = page != host_page && device_query(address, memory);
        host_page = page;
    }
    runs_end(&runs);
    return is_found;
}

static bool find_device(const struct payload *payload, size_t offset, size_t length,
                        struct device_memory *memory)
{
    const struct datatype *type = payload->type;
    if (!type || length == 0 || !device_has_driver())
        return false;
    if (type == &device_bytes)
        return device_query(payload->base + offset, memory);
    if (!payload->base || type->true_extent >= SCATTERED_EXTENT)
        return find_device_in_runs(payload, offset, length, memory);
    struct payload span = payload_span(payload);
    return device_query(span.base, memory) || device_query(span.base + span.size - 1, memory);
}

bool payload_find_device(const struct payload *payload, struct device_memory *memory)
{
    return device_may_be_in_use() && find_device(payload, 0, payload->size, memory);
}

struct device_queue *payload_take_queue(const struct payload *payload)
{
    struct device_memory memory;
    return payload_find_device(payload, &memory) ? device_queue_take(&memory) : NULL;
}

/* Copying runs. */

struct run_copier {
    struct device_queue *queue;
    enum copy_direction direction;
    const struct payload *payload;
    char *packed; /* of the next run; NULL if the counterparts are shifted */
    MPI_Aint shift;
    struct device_memory allocation; /* the last that was looked up */
};

/* The driver copies rows only within one allocation. */
static bool can_copy_as_rows(struct run_copier *copier, struct spaced_runs runs)
{
    if (runs.stride > DEVICE_PITCH_MAX)
        return false;
    const char *first = address_add(copier->payload->base, runs.displacement);
    size_t size = (runs.count - 1) * runs.stride + runs.length;
    return device_memory_holds(&copier->allocation, first, size) ||
           (device_query(first, &copier->allocation) &&
            device_memory_holds(&copier->allocation, first, size));
}

/* Packed, the runs begin PITCH bytes apart. */
static void copy_rows(const struct run_copier *copier, struct spaced_runs runs, size_t pitch)
{
    char *device = address_add(copier->payload->base, runs.displacement);
    char *host = copier->packed ? copier->packed : address_add(device, copier->shift);
    size_t host_pitch = copier->packed ? pitch : runs.stride;
    struct device_copy copy = {host, device, runs.length, runs.count, host_pitch, runs.stride};
    if (copier->direction == TO_DEVICE)
        copy = (struct device_copy){device, host, runs.length, runs.count, runs.stride, host_pitch};
    device_queue_copy(copier->queue, copy);
}

static void skip_packed(struct run_copier *copier, size_t length)
{
    if (copier->packed)
        copier->packed += length;
}

static void copy_spaced(struct run_copier *copier, struct spaced_runs runs)
{
    size_t count = runs.count;
    if (count > 1 && !can_copy_as_rows(copier, runs))
        runs.count = 1;
    for (size_t done = 0; done < count; done += runs.count) {
        copy_rows(copier, runs, runs.length);
        skip_packed(copier, runs.count * runs.length);
        runs.displacement += (MPI_Aint)runs.stride;
    }
}

static void copy_in_order(struct run_copier *copier, size_t offset, size_t length)
{
    struct runs runs;
    struct spaced_runs spaced;
    runs_begin(&runs, copier->payload->type, offset, length);
    for (runs_next_spaced(&runs, &spaced); spaced.count > 0; runs_next_spaced(&runs, &spaced))
        copy_spaced(copier, spaced);
    runs_end(&runs);
}

/* COUNT whole elements from FIRST on. */
static void copy_by_fields(struct run_copier *copier, size_t first, size_t count)
{
    const struct datatype *type = copier->payload->type;
    size_t size = (size_t)type->size;
    struct runs runs;
    struct contiguous_run field;
    runs_begin(&runs, type, first * size, size);
    while (runs_next(&runs, &field)) {
        struct spaced_runs column = {field.displacement, field.length, (size_t)type->extent, count};
        copy_rows(copier, column, size);
        skip_packed(copier, field.length);
    }
    runs_end(&runs);
    skip_packed(copier, (count - 1) * size);
}

static bool suits_fields(struct run_copier *copier, size_t first, size_t count)
{
    const struct datatype *type = copier->payload->type;
    if (type->size > FIELDWISE_SIZE_MAX || type->extent < type->true_extent)
        return false;
    struct spaced_runs elements = {type->true_lb + (MPI_Aint)first * type->extent,
                                   (size_t)type->true_extent, (size_t)type->extent, count};
    return can_copy_as_rows(copier, elements);
}

static void copy_runs(struct run_copier *copier, size_t offset, size_t length)
{
    const struct datatype *type = copier->payload->type;
    if (!type || type == &device_bytes) {
        copy_rows(copier, (struct spaced_runs){(MPI_Aint)offset, length, .count = 1}, length);
        return;
    }
    size_t size = (size_t)type->size;
    size_t first = (offset + size - 1) / size;
    size_t end = (offset + length) / size;
    if (end < first + FIELDWISE_COUNT_MIN || !suits_fields(copier, first, end - first)) {
        copy_in_order(copier, offset, length);
        return;
    }
    copy_in_order(copier, offset, first * size - offset);
    copy_by_fields(copier, first, end - first);
    copy_in_order(copier, end * size, offset + length - end * size);
}

void payload_enqueue_copy(struct device_queue *queue, enum copy_direction direction,
                          const struct payload *payload, size_t offset, char *packed, size_t length)
{
    struct run_copier copier = {.queue = queue, .direction = direction, .payload = payload};
    copier.packed = packed;
    if (length > 0)
        copy_runs(&copier, offset, length);
}

void payload_enqueue_shifted(struct device_queue *queue, enum copy_direction direction,
                             const struct payload *payload, size_t offset, MPI_Aint shift,
                             size_t length)
{
    struct run_copier copier = {queue, direction, payload, .shift = shift};
    if (length > 0)
        copy_runs(&copier, offset, length);
}

/* Copies that wait. */

struct pinned *payload_pack_pinned(const struct payload *payload)
{
    struct device_queue *queue = payload_take_queue(payload);
    struct pinned *block = pinned_take(queue, payload->size);
    payload_enqueue_copy(queue, FROM_DEVICE, payload, 0, block->memory, payload->size);
    device_queue_give(queue);
    return block;
}

bool device_payload_move(enum copy_direction direction, const struct datatype *type,
                         const void *buffer, size_t offset, char *packed, size_t length)
{
    struct payload payload = {(char *)buffer, (struct datatype *)type, offset + length};
    struct device_memory memory;
    if (!find_device(&payload, offset, length, &memory))
        return false;
    struct device_queue *queue = device_queue_take(&memory);
    payload_enqueue_copy(queue, direction, &payload, offset, packed, length);
    device_queue_give(queue);
    return true;
}

bool device_payload_copy(const struct payload *to, const struct payload *from, size_t size)
{
    struct device_memory memory;
    if (!find_device(to, 0, size, &memory) && !find_device(from, 0, size, &memory))
        return false;
    struct device_queue *queue = device_queue_take(&memory);
    if (to->type == &device_bytes && from->type == &device_bytes) {
        payload_enqueue_copy(queue, FROM_DEVICE, from, 0, to->base, size);
        device_queue_give(queue);
        return true;
    }
    struct pinned *bounce = pinned_take(queue, MIN(size, BOUNCE_SIZE));
    device_queue_give(queue);
    for (size_t offset = 0; offset < size; offset += BOUNCE_SIZE) {
        size_t length = MIN(size - offset, BOUNCE_SIZE);
        payload_read(from, offset, bounce->memory, length);
        payload_write(to, offset, bounce->memory, length);
    }
    pinned_give(bounce);
    return true;
}
