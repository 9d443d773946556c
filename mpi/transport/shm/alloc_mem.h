/* alloc_mem: the memory that the library allocates for the user. A large block from MPI_Alloc_mem
 * lies in the node's file, so that the node's other ranks can map a window that is made on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct info;

/* What mpi_minimum_memory_alignment asks for, and at least a cache line. INFO may be NULL. */
int allocation_alignment(struct info *info, size_t *alignment);

/* The node's file would take any size, and a process would die once it touched too much. */
bool allocation_fits_machine(size_t size);
