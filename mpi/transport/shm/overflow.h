/* overflow: the part of a node's shared memory that does not fit its file under `ulimit -f`. It is
 * System V memory, which that limit does not count. Segments are made when needed, each twice as
 * large as the last, and the kernel frees them with the last rank that has used them. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    OVERFLOW_SEGMENTS = 24,
    /* An offset has its segment's number, from 1, above this bit. */
    OVERFLOW_SHIFT = 56,
};

/* In the node's shared memory. Starts zeroed. */
struct overflow {
    _Atomic uint64_t unused;           /* an offset */
    atomic_int ids[OVERFLOW_SEGMENTS]; /* plus 1 */
};

static inline bool overflow_has(uint64_t offset)
{
    return offset >> OVERFLOW_SHIFT;
}

/* As in shm_segment.h. Offsets are multiples of a page, as are the sizes to allocate and free. */
uint64_t overflow_allocate(struct overflow *overflow, size_t size, struct error *err);
void *overflow_map(struct overflow *overflow, uint64_t offset, size_t size, struct error *err);
bool overflow_free(struct overflow *overflow, uint64_t offset, size_t size);
