/* access: one read or write, whose arguments have been checked and whose offset is known. */
#pragma once

#include "mpi/io/file.h"
#include "mpi/io/flow.h"

struct access {
    struct file *file;
    bool writing;
    MPI_Offset offset;
    struct flow flow;
    struct result result;
};

/* independent.c: carries it out alone. */
void access_independently(struct access *access);

/* collective.c: carries out a write together with the other ranks. If it has a fault already, they
 * all fail. */
void access_collectively(struct access *access);

/* The same in the background. ACCESS must stay until this has completed REQUEST. Under the
 * channel's lock. */
void access_collectively_begin(struct access *access, struct request *request);
