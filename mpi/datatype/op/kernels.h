/* kernels: the loops of the predefined operations. They take buffers of any alignment, and write
 * no padding. They are found by a switch, since a table would have to be relocated at load. */
#pragma once

#include "mpi/datatype/op/op.h"

#define KERNEL_KEY(code, representation) ((code)*REPRESENTATION_COUNT + (representation))

/* The first has the integers of up to 64 bits, float and double, and what is made of two of those
 * with no padding, in the widest instructions that are usable. The last has all that the first
 * lacks, and the second is faster for some of those. Each gives NULL for what it lacks. */
op_kernel *vector_kernel(enum op_code code, enum representation representation);
op_kernel *masked_kernel(enum op_code code, enum representation representation);
op_kernel *scalar_kernel(enum op_code code, enum representation representation);
