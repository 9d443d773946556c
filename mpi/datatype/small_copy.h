/* small_copy: for so few bytes that calling memcpy would cost more than the copy. */
#pragma once

#include <string.h>

enum {
    SMALL_COPY_MAX = 32
};

/* SIZE is at most SMALL_COPY_MAX. */
static inline void copy_small(char *to, const char *from, size_t size)
{
    if (size >= 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}
