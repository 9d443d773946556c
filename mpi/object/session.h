/* session: one use of MPI, apart from the world model and from other sessions. */
#pragma once

#include "mpi/object/object.h"

struct session {
    struct object object;
    void *buffer; /* from MPI_Session_attach_buffer */
    char *memory_kinds;
    bool finalized; /* its groups and communicators may keep it alive */
};
