/* access: one read or write, whose arguments have been checked and whose offset is known. */
#pragma once

#include "mpi/io/file.h"
#include "mpi/io/view/pack_stream.h"

struct io_access {
    struct file *file;
    bool writing;
    MPI_Offset offset;
    struct pack_stream stream;
    struct io_result result;
};

/* independent.c: carries it out alone. */
void access_independently(struct io_access *access);

/* collective.c: carries out a write together with the other ranks. If it has a fault already, they
 * all fail. */
void access_collectively(struct io_access *access);

/* The same in the background. ACCESS must stay until this has completed REQUEST. Under the
 * VCI's lock. */
void access_collectively_begin(struct io_access *access, struct request *request);
