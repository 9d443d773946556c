/* call: a read or a write as the user asked for it, and the three forms in which one can run. */
#pragma once

#include "mpi/io/file.h"

enum positioning {
    AT_OFFSET,
    AT_OWN_POINTER,
    AT_SHARED_POINTER,
    IN_RANK_ORDER,
};

enum io_kind {
    READ,
    WRITE,
    WRITE_COLLECTIVE,
};

struct io_call {
    struct file *file;
    enum io_kind kind;
    enum positioning positioning;
    MPI_Offset offset; /* in etypes */
    const void *buffer;
    MPI_Count count;
    struct datatype *type;
};

int call_run(struct io_call call, MPI_Status *status);

/* It is the request that tells how the access ended, even if that is over on return. */
int call_start(struct io_call call, struct request **request);

/* A split collective tells at the end how it went. A small one does its work at the beginning. */
int call_begin_split(struct io_call call);
int call_end_split(struct file *file, enum split split, MPI_Status *status);
