/* shared_pointer: the offset that a file's ranks have in common. Rank 0 has the counter. Inside
 * one node it lies in shared memory; across nodes rank 0's service thread answers for it. So no
 * rank waits for another's program, and nothing is left behind however the job ends. */
#pragma once

#include "mpi/io/disk/fault.h"
#include "mpi/object/comm.h"

struct shared_pointer {
    _Atomic MPI_Offset *counter; /* NULL if we have to ask */
    _Atomic MPI_Offset own;      /* the counter, unless that is in shared memory */
    uint64_t page;               /* its offset in the node's memory, or 0 */
    bool is_owner;
    struct comm *service_comm; /* to or from the service VCI */
    struct pointer_server *server;
    pthread_mutex_t mutex; /* so that our threads do not swap replies */
};

/* Rank 0 comes first, with a PAGE of 0; the others then give the `page` that it has got. */
int shared_pointer_open(struct shared_pointer *pointer, struct comm *comm, bool one_node,
                        uint64_t page, struct fault *fault);

/* Once no rank uses it. Accepts a zeroed one. */
void shared_pointer_close(struct shared_pointer *pointer);

/* Moves it on by AMOUNT, and gives where it was. */
int shared_pointer_add(struct shared_pointer *pointer, MPI_Offset amount, MPI_Offset *before,
                       struct fault *fault);
