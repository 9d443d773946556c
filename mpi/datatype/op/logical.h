/* logical: what Fortran's .TRUE. is, for each size of LOGICAL. Reductions take all but 0 for true,
 * and give this value. It is 1 until a Fortran layer says otherwise. */
#pragma once

#include <stddef.h>

enum {
    LOGICAL_SIZE_MAX = 16
};

/* SIZE is in bytes, and is a power of two. */
unsigned __int128 logical_true_value(size_t size);
void logical_set_true_value(size_t size, const void *value);
