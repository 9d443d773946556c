/* external32: the standard's portable form of data: big-endian, IEEE, and without padding.
 *
 * A long has 4 bytes there and a wchar_t 2. A value that does not fit is an error, where
 * the standard would let it change in silence. A long double is IEEE binary128. */
#pragma once

#include "mpi/datatype/datatype.h"

/* For the message about a value that does not fit. */
#define EXTERNAL32_WIDTHS "external32 has 4 bytes for a long and 2 for a wchar_t"

/* COUNT elements of the committed TYPE take COUNT times its `external_size` bytes. Packing
 * returns whether every value fits. */
bool external32_pack(struct datatype *type, const void *buffer, MPI_Count count, void *to);
void external32_unpack(struct datatype *type, void *buffer, MPI_Count count, const void *from);
