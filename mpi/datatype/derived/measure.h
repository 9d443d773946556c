/* measure: a derived type's size, bounds and contents, from its blocks.
 *
 * Markers set a bound where there are some, and otherwise the bounds of the older types do. A
 * struct's extent is then rounded up to its strictest alignment. The standard's formula would
 * round every type, which differs only for misaligned data; but other libraries do not, and
 * programs rely on that, mpi4py among them. */
#pragma once

#include "mpi/datatype/derived/derived.h"

/* Fills in the zeroed TYPE from its `blocks`. BOUNDS may be NULL. Fails if a number overflows. */
int datatype_measure(struct datatype *type, const struct bounds *bounds);

/* The error for a type whose numbers overflow. */
static inline int refuse_huge_type(void)
{
    return fail(MPI_ERR_ARG, "the size or a bound of the new datatype would not fit in 64 bits");
}
