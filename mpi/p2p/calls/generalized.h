/* generalized: requests for operations that the user carries out. */
#pragma once

#include <mpi.h>

struct request;

struct grequest_callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

/* For a binding that puts its own in their place. NULL if REQUEST is of another class. */
struct grequest_callbacks *grequest_callbacks(const struct request *request);
