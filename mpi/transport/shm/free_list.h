/* free_list: the parts of the node's file that this process has freed, and so may use again. Any
 * thread may call, under any lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void free_list_add(uint64_t offset, size_t size);

/* The offset of SIZE bytes that were free, or 0. */
uint64_t free_list_take(size_t size);
