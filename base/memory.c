#include "base/memory.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* glibc's malloc has a cache for blocks of up to this size, which its calloc does not use. */
enum {
    CACHED_MAX = 1024
};

void *memory_check(void *pointer)
{
    if (!pointer) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        _exit(1);
    }
    return pointer;
}

void *memory_zeroed(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count ? count : 1, size, &total) || total > CACHED_MAX)
        return memory_check(calloc(count ? count : 1, size));
    void *memory = memory_check(malloc(total));
    explicit_bzero(memory, total); /* with memset, the compiler would make a calloc of the two */
    return memory;
}

void *memory_resize(void *array, size_t count, size_t size)
{
    return memory_check(reallocarray(array, count ? count : 1, size));
}

void *memory_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so nobody needs to store it. */
    bool full = (count & (count - 1)) == 0;
    return full ? memory_resize(array, count * 2, size) : array;
}
