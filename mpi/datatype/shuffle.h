/* shuffle: packs and unpacks short blocks that lie close together, several at a time, with the
 * masked instructions of AVX-512. The gaps are neither read nor written. */
#pragma once

#include "mpi/datatype/datatype.h"

/* Below this many blocks, preparing costs more than it saves. */
enum {
    SHUFFLE_LEAST_COUNT = 256
};

/* Both return how many of the COUNT blocks they did, from the first on. That may be none. */
size_t shuffle_pack(const char *memory, MPI_Aint stride, size_t length, size_t count, char *packed);
size_t shuffle_unpack(char *memory, MPI_Aint stride, size_t length, size_t count,
                      const char *packed);
