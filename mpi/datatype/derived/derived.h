/* derived: creates, commits and frees derived types. */
#pragma once

#include "mpi/datatype/blocks.h"
#include "mpi/datatype/dataloop.h"
#include "mpi/datatype/derived/contents.h"

/* Explicit bounds, which replace those that the blocks would give. */
struct bounds {
    MPI_Aint lb;
    MPI_Aint extent;
};

/* One allocation, since programs make a type for a single message. */
struct derived {
    struct datatype type;
    struct type_blocks blocks;
    struct contents contents;
    struct dataloop dataloop;
    struct derived *next_to_free;
    bool is_small;
    MPI_Count room[]; /* for the arrays of `contents`, and then for the dataloop */
};

/* A constructor calls this, fills in `contents` and the zeroed `blocks`, and calls derived_finish.
 * The counts are those of the numbers and the types that it will record, and of the blocks that
 * have a displacement of their own. The arrays of `blocks` must be those of `contents`. */
struct derived *derived_begin(int combiner, bool large, MPI_Count value_count, MPI_Count type_count,
                              MPI_Count listed_count);

/* In place of derived_finish, after a failure. */
void derived_discard(struct derived *derived);

/* Discards DERIVED if it fails. BOUNDS may be NULL. */
int derived_finish(struct derived *derived, const struct bounds *bounds, struct datatype **type);

/* For a type that the user will never see. Copies the arrays of BLOCKS. */
int datatype_create(const struct type_blocks *blocks, const struct bounds *bounds,
                    struct datatype **type);

/* Any thread may call this at any time. */
void datatype_commit(struct datatype *type);

/* A handle that the user has to free, unless the type is predefined. */
MPI_Datatype datatype_hand_out(struct datatype *type);
