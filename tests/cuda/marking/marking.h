/* marking: a PMPI layer that makes a program's buffers look like device memory, where they lie. A
 * load or a store by the library faults, and nothing has to be copied back. generate.py writes the
 * wrappers. */
#pragma once

#include <mpi.h>

void *marked(const void *buffer);
