/* memory: allocation that cannot fail. A process that runs out of memory says so and exits;
 * the process that watches it ends the job. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns POINTER, the result of an allocation, unless it is NULL. */
void *memory_check(void *pointer) __attribute__((returns_nonnull));

void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more element in an array of COUNT that only this function has sized. */
void *memory_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
