/* alignment: of the memory that the library allocates for the user. */
#pragma once

#include <stddef.h>

struct info;

/* What mpi_minimum_memory_alignment asks for, and at least a cache line. INFO may be NULL. */
int alignment_from_info(struct info *info, size_t *alignment);
