/* own_memory: memory that the program takes for its own, but that we have put in the node's file so
 * that other ranks can map it. A forked child would share it too, so it gets a private version. */
#pragma once

#include "base/list.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct own_memory {
    struct list_link link;
    char *base; /* on a page boundary */
    size_t size;
    uint64_t offset;      /* in the node's file; 0 if it is not listed, as in a forked child */
    char *copy;           /* during a fork */
    atomic_bool is_spare; /* the program has freed it, so a forked child gets no copy */
};

/* Lists the pages that hold SIZE bytes from BASE, which is mapped from OFFSET. */
void own_memory_add(struct own_memory *memory, char *base, size_t size, uint64_t offset);

/* Before it is unmapped. Accepts one that is not listed. */
void own_memory_remove(struct own_memory *memory);

/* Where these bytes lie in the node's file, or 0 unless they all do. */
uint64_t own_memory_find(const void *base, size_t size);
