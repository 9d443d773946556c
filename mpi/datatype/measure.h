/* measure: a derived type's size, bounds and contents, from its blocks.
 *
 * The bounds are the standard's: markers where there are some, and otherwise those of the data,
 * with the extent rounded up to the strictest alignment, whichever constructor made the type. */
#pragma once

#include "mpi/datatype/derived.h"

/* Fills in TYPE from its `blocks`. BOUNDS may be NULL. Fails if a number overflows. */
int datatype_measure(struct datatype *type, const struct bounds *bounds);

/* The error for a type whose numbers overflow. */
int refuse_huge_type(void);
