/* Handles that have been freed, or that are of another kind. */
#include "tests/mpi/queries.h"

enum {
    /* Enough for indices to be used again, and for a request to move to other indices. */
    SUCCESSORS = 5000
};

CASE(a_stale_request_is_none_of_its_successors, 1)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Request stale = request;
    for (int i = 0; i < 10 * SUCCESSORS; i++) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
        CHECK(request != stale);
        if (i == 0)
            CHECK_REFUSED(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "freed");
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CASE(a_stale_object_is_none_of_its_successors, 1)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Comm stale_comm = comm;
    MPI_Datatype stale_type = type;
    for (int i = 0; i < SUCCESSORS; i++) {
        MPI_Comm_free(&comm);
        MPI_Type_free(&type);
        MPI_Comm_dup(WORLD, &comm);
        MPI_Type_contiguous(2, MPI_INT, &type);
        CHECK(comm != stale_comm && type != stale_type);
    }
    CHECK_REFUSED(MPI_Comm_free(&stale_comm), MPI_ERR_COMM, "freed");
    CHECK_REFUSED(MPI_Type_free(&stale_type), MPI_ERR_TYPE, "freed");
    MPI_Datatype foreign = MPI_Type_fromint(MPI_Comm_toint(comm));
    CHECK_REFUSED(MPI_Type_free(&foreign), MPI_ERR_TYPE, "not a datatype");
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
}

CASE(many_requests_at_once_have_handles_of_their_own, 1)
{
    int *values = case_allocate(SUCCESSORS, sizeof *values);
    MPI_Request *requests = case_allocate(SUCCESSORS, sizeof *requests);
    for (int i = 0; i < SUCCESSORS; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < SUCCESSORS; i++) {
        MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[i], i);
    }
}

CASE(a_request_that_is_freed_while_it_runs_is_stale_at_once, 1)
{
    MPI_Request request;
    MPI_Issend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Request stale = request;
    MPI_Request_free(&request);
    CHECK_REFUSED(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "freed");
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
}

CASE(a_second_free_leaves_alone_what_a_communicator_holds, 1)
{
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    MPI_Group stale_group = group;
    MPI_Group_free(&group);
    CHECK_REFUSED(MPI_Group_free(&stale_group), MPI_ERR_GROUP, "freed");

    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(ignore_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler stale_handler = handler;
    MPI_Errhandler_free(&handler);
    CHECK_REFUSED(MPI_Errhandler_free(&stale_handler), MPI_ERR_ERRHANDLER, "freed");
    MPI_Comm_free(&comm);
}
