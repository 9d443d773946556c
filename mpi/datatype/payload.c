/* payload_copy: copies between two buffers, of which either or both may have a datatype with
 * gaps. */
#include "mpi/datatype/device_payload.h"
#include "mpi/datatype/runs.h"

enum {
    BOUNCE_SIZE = 8192, /* small enough to stay in the first-level cache */
    LONG_RUN = 1024,    /* worth a seek in the other dataloop */
};

/* Copies straight from OFFSET on for as long as FROM has long runs, and returns where that ends. */
static size_t copy_long_runs(const struct payload *to, const struct payload *from, size_t offset,
                             size_t size)
{
    struct runs runs;
    struct contiguous_run run;
    runs_begin(&runs, from->type, offset, size - offset);
    for (bool first = true; runs_next(&runs, &run) && (first || run.length >= LONG_RUN);
         first = false) {
        payload_write(to, offset, address_add(from->base, run.displacement), run.length);
        offset += run.length;
    }
    runs_end(&runs);
    return offset;
}

static void copy_scattered(const struct payload *to, const struct payload *from, size_t size)
{
    _Alignas(64) char bounce[BOUNCE_SIZE];
    for (size_t offset = 0; offset < size;) {
        if (size - offset > BOUNCE_SIZE)
            offset = copy_long_runs(to, from, offset, size);
        size_t length = size - offset < BOUNCE_SIZE ? size - offset : BOUNCE_SIZE;
        payload_read(from, offset, bounce, length);
        payload_write(to, offset, bounce, length);
        offset += length;
    }
}

void payload_copy(const struct payload *to, const struct payload *from)
{
    size_t size = to->size < from->size ? to->size : from->size;
    if (!from->type)
        payload_write(to, 0, from->base, size);
    else if (!to->type)
        payload_read(from, 0, to->base, size);
    else if (!device_may_be_in_use() || !device_payload_copy(to, from, size))
        copy_scattered(to, from, size);
}
