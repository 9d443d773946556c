/* arena: a window on WORLD of any flavour, and an epoch of any kind on it. */
#pragma once

#include "tests/mpi/queries.h"

enum flavor {
    CREATED,
    ALLOCATED,
    DYNAMIC,
    SHARED, /* across nodes it is another allocated one */
    FLAVOR_COUNT,
};

enum synchronisation {
    BY_FENCE,
    BY_POST,
    BY_LOCK,
    BY_LOCK_ALL,
    SYNCHRONISATION_COUNT,
};

struct arena {
    MPI_Win win;
    void *memory;     /* ours; zeroed */
    MPI_Aint *starts; /* by rank: the displacement of its first byte. The unit is 1 */
};

struct arena arena_create(enum flavor flavor, size_t bytes);

/* The displacement of TARGET's int at INDEX. */
static inline MPI_Aint disp_of(const struct arena *arena, int target, size_t index)
{
    return arena->starts[target] + (MPI_Aint)(index * sizeof(int));
}

/* Opens every target to every rank, after what each has stored in its own memory. */
void arena_open(const struct arena *arena, enum synchronisation how);

/* After it, each rank can load what all have done. */
void arena_close(const struct arena *arena, enum synchronisation how);

bool world_is_on_one_node(void);
