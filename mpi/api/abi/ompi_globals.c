/* The globals of Open MPI's ABI. Only their addresses and sizes matter. This file is compiled
 * without sanitizers, which would add to the sizes. */
#include "mpi/api/abi/conversions.h"

#define DEFINE(kind, type, global, number, in_fortran) type global;
ABI_PREDEFINED(DEFINE)
