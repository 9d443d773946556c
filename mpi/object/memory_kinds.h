/* memory_kinds: the kinds of memory that buffers may lie in, as lists such as "mpi,system". */
#pragma once

#include <stdbool.h>

#define MEMORY_KINDS_KEY "mpi_memory_alloc_kinds"
#define ASSERTED_KINDS_KEY "mpi_assert_memory_alloc_kinds"

/* The kinds that are always there, and those of REQUESTED that we support. With NULL it is the
 * launcher that requests, which must be open. The caller frees the result. */
char *memory_kinds_grant(const char *requested);

bool memory_kinds_are_supported(const char *kinds);
