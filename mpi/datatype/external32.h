/* external32: the standard's portable form of data: big-endian, IEEE, and without padding.
 *
 * A long has 4 bytes there and a wchar_t 2. As the standard advises, a value that does not fit
 * keeps its low bytes and its sign. A long double is IEEE binary128. */
#pragma once

#include "mpi/datatype/datatype.h"

/* COUNT elements of the committed TYPE take COUNT times its `external_size` bytes. */
void external32_pack(struct datatype *type, const void *buffer, MPI_Count count, void *to);
void external32_unpack(struct datatype *type, void *buffer, MPI_Count count, const void *from);
