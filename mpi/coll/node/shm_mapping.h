/* shm_mapping: a process's mappings of the memory of shared regions. Making one takes system calls
 * and page faults, which cost as much as a thousand small collectives. So the last few that were
 * given up stay mapped, and serve the next teams of the same size. */
#pragma once

#include "mpi/transport/shm/shm_segment.h"

/* The start of that memory. */
struct shm_mapping_head {
    _Alignas(CACHE_LINE) atomic_int holders; /* the processes that have it mapped */
    atomic_int users;                        /* the members that have not given it up */
};

struct shm_mapping {
    struct shm_mapping_head *head; /* NULL if it could not be had */
    uint64_t offset;
    uint64_t size;
};

/* For the first member of a team. The memory is zeroed, or as an earlier team has left it. */
struct shm_mapping shm_mapping_choose(size_t size, int member_count);

/* Whether that would have to map new memory, though more is in use than could be kept. */
bool shm_mapping_is_costly(size_t size);

/* For the other members, while the first still has it. */
struct shm_mapping shm_mapping_join(uint64_t offset, size_t size);

/* Gives it up, if all members have had it. */
void shm_mapping_retire(struct shm_mapping mapping);

/* Gives it up, if some could not. MAY_FREE: nobody will join any more. */
void shm_mapping_drop(struct shm_mapping mapping, bool may_free);
