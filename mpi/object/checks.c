#include "mpi/object/checks.h"

bool library_has_started;

static const struct {
    const char *noun;
    const char *null;
    int class;
} kinds[OBJECT_KIND_COUNT] = {
    [OBJECT_COMM] = {"a communicator", "MPI_COMM_NULL", MPI_ERR_COMM},
    [OBJECT_DATATYPE] = {"a datatype", "MPI_DATATYPE_NULL", MPI_ERR_TYPE},
    [OBJECT_ERRHANDLER] = {"an error handler", "MPI_ERRHANDLER_NULL", MPI_ERR_ERRHANDLER},
    [OBJECT_FILE] = {"a file", "MPI_FILE_NULL", MPI_ERR_FILE},
    [OBJECT_GROUP] = {"a group", "MPI_GROUP_NULL", MPI_ERR_GROUP},
    [OBJECT_INFO] = {"an info object", "MPI_INFO_NULL", MPI_ERR_INFO},
    [OBJECT_MESSAGE] = {"a message", "MPI_MESSAGE_NULL", MPI_ERR_REQUEST},
    [OBJECT_OP] = {"an operation", "MPI_OP_NULL", MPI_ERR_OP},
    [OBJECT_REQUEST] = {"a request", "MPI_REQUEST_NULL", MPI_ERR_REQUEST},
    [OBJECT_SESSION] = {"a session", "MPI_SESSION_NULL", MPI_ERR_SESSION},
    [OBJECT_STREAM] = {"a stream", "MPIX_STREAM_NULL", MPI_ERR_ARG},
    [OBJECT_WIN] = {"a window", "MPI_WIN_NULL", MPI_ERR_WIN},
};

int refuse_handle(enum object_kind kind, const char *name, bool is_null)
{
    int class = kinds[kind].class;
    if (is_null)
        return fail(class, "%s is %s", name, kinds[kind].null);
    if (kind == OBJECT_COMM && !OBJECT_FIND(OBJECT_COMM, MPI_COMM_WORLD))
        return fail(class, "%s is not valid before MPI_Init or after MPI_Finalize", name);
    return fail(class, "%s is not %s, or has been freed", name, kinds[kind].noun);
}

int refuse_rank(int class, int rank, const char *name, const struct comm *comm)
{
    return fail(class, "%s is %d, but the %s has ranks 0 to %d", name, abi_rank_out(rank),
                comm_is_inter(comm) ? "remote group" : "communicator", comm->peers->size - 1);
}
