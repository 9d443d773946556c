/* derived: creates, commits and frees derived types. */
#pragma once

#include "mpi/datatype/blocks.h"
#include "mpi/datatype/derived/contents.h"

/* Explicit bounds, which replace those that the blocks would give. */
struct bounds {
    MPI_Aint lb;
    MPI_Aint extent;
};

/* Takes over CONTENTS, also when it fails. The arrays of BLOCKS must belong to CONTENTS. BOUNDS may
 * be NULL, and so may CONTENTS if the user will never see the type. */
int datatype_create(struct contents *contents, const struct type_blocks *blocks,
                    const struct bounds *bounds, struct datatype **type);

/* A handle that the user has to free, unless the type is predefined. */
MPI_Datatype datatype_hand_out(struct datatype *type);
