/* shared_pointer: the offset that a file's ranks have in common. Rank 0 has the counter. Inside
 * one node it lies in shared memory; across nodes rank 0's service thread answers for it. So no
 * rank waits for another's program, and nothing is left behind however the job ends. */
#pragma once

#include "mpi/io/disk/fault.h"
#include "mpi/object/comm.h"

/* There are two counters, so that rank 0 can set the next while other ranks still use the first. */
struct shared_pointer {
    _Atomic MPI_Offset *_Atomic counters; /* NULL until we map them, or if we have to ask */
    _Atomic MPI_Offset own[2];            /* the counters, unless those are in shared memory */
    int current;
    uint64_t page; /* their offset in the node's memory, or 0 */
    bool is_owner;
    struct comm *service_comm; /* to or from the service VCI */
    struct pointer_server *server;
    pthread_mutex_t mutex; /* so that our threads do not swap replies, or map twice */
};

/* Rank 0 comes first, with a PAGE of 0; the others then give the `page` that it has got. */
int shared_pointer_open(struct shared_pointer *pointer, struct comm *comm, bool one_node,
                        uint64_t page, struct fault *fault);

/* Once no rank uses it. Accepts a zeroed one. */
void shared_pointer_close(struct shared_pointer *pointer);

/* For rank 0. */
static inline _Atomic MPI_Offset *shared_pointer_counter(const struct shared_pointer *pointer)
{
    return &pointer->counters[pointer->current];
}

/* Sets it with a single agreement: rank 0 prepares the OFFSET before that, and all ranks switch to
 * it afterwards. */
static inline void shared_pointer_prepare(struct shared_pointer *pointer, MPI_Offset offset)
{
    pointer->counters[!pointer->current] = offset;
}

static inline void shared_pointer_switch(struct shared_pointer *pointer)
{
    pointer->current = !pointer->current;
}

/* Moves it on by AMOUNT, and gives where it was. */
int shared_pointer_add(struct shared_pointer *pointer, MPI_Offset amount, MPI_Offset *before,
                       struct fault *fault);
