/* Stands in front of glibc's allocator and charges every block to the running meter. That also
 * catches what libc allocates for its callers, as in strdup. */
#include "bench/scale/meter.h"

#include <malloc.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *ptr, size_t size) __asm__("__libc_realloc");
void libc_free(void *ptr) __asm__("__libc_free");

/* With the word that the allocator keeps before each block. */
static int64_t cost_of(void *block)
{
    return block ? (int64_t)(malloc_usable_size(block) + sizeof(size_t)) : 0;
}

void *malloc(size_t size)
{
    void *block = libc_malloc(size);
    meter_charge(cost_of(block));
    return block;
}

void *calloc(size_t nmemb, size_t size)
{
    void *block = libc_calloc(nmemb, size);
    meter_charge(cost_of(block));
    return block;
}

void *realloc(void *ptr, size_t size)
{
    int64_t before = cost_of(ptr);
    void *block = libc_realloc(ptr, size);
    if (block || size == 0)
        meter_charge(cost_of(block) - before);
    return block;
}

void free(void *ptr)
{
    meter_charge(-cost_of(ptr));
    libc_free(ptr);
}
