/* comm_create: makes communicators from a parent or from a group. */
#pragma once

#include "mpi/object/comm.h"

/* As comm_allocate, on the default VCI. If it spans jobs, it keeps them connected. */
struct comm *comm_create(const struct comm *parent, struct group *group, struct group *remote,
                         uint64_t context);

/* MPI_Comm_create_from_group without hints. Leaves *NEWCOMM alone unless GROUP has us. */
int comm_create_for_group(struct group *group, const char *stringtag, struct errhandler *handler,
                          struct comm **newcomm);

/* MPI_Comm_dup without the slots' `dup` hooks, and so without streams. */
int comm_duplicate(struct comm *comm, struct comm **newcomm);

/* MPI_Comm_split with a wider colour. A negative one gives NULL. */
int comm_split(struct comm *comm, int64_t color, int key, struct comm **newcomm);
