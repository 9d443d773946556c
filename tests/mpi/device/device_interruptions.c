/* Large device messages from rank 0 to rank 1 that are given up after they have matched. */
#include "tests/mpi/device/gpu.h"

#include <signal.h>
#include <stdio.h>

enum {
    LENGTH = 4 * LARGE
};

/* The more BARRIERS follow the match, the further the message has got. */
static MPI_Request start_message(MPI_Comm comm, void *buffer, int barriers)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Isend(buffer, LENGTH, MPI_BYTE, 1, 0, comm, &request);
    } else if (rank == 1) {
        MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Irecv(buffer, LENGTH, MPI_BYTE, 0, 0, comm, &request);
    }
    for (int i = 0; i < barriers; i++)
        MPI_Barrier(comm);
    return request;
}

static void *own_buffer(void)
{
    return gpu_copy_of(ON_DEVICE, rank == 0 ? noise(0) : zeros(), LENGTH);
}

CASE(a_device_send_that_is_cancelled_too_late_still_arrives, 2)
{
    for (int barriers = 1; barriers <= 8; barriers *= 2) {
        void *buffer = own_buffer();
        MPI_Request request = start_message(WORLD, buffer, barriers);
        MPI_Status status;
        int is_cancelled;
        if (rank == 0)
            MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        CHECK(!is_cancelled);
        if (rank == 1)
            CHECK(gpu_holds(buffer, noise(0), LENGTH));
        gpu_free(buffer);
        MPI_Barrier(WORLD);
    }
}

CASE(a_device_send_whose_request_is_freed_still_arrives, 2)
{
    void *buffer = own_buffer();
    MPI_Request request = start_message(WORLD, buffer, 1);
    if (rank == 0)
        MPI_Request_free(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1)
        CHECK(gpu_holds(buffer, noise(0), LENGTH));
    MPI_Barrier(WORLD);
    gpu_free(buffer);
}

/* The argument is "sender" or "receiver". The survivor must be left with nothing of the driver's.
 * It has a session, since MPI_Finalize would fail at its barrier. */
BARE_CASE(a_rank_dies_during_a_device_message)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm comm = comm_of_set(session, "mpi://WORLD");
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    rank = rank_in(comm);
    void *buffer = own_buffer();
    int casualty = strcmp(case_argument, "sender") == 0 ? 0 : 1;
    MPI_Request request = start_message(comm, buffer, 1);
    if (rank == casualty)
        raise(SIGKILL);

    /* The message may have been quick enough, but no further one can be. */
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS)
        code = MPI_Recv(buffer, LENGTH, MPI_BYTE, casualty, 0, comm, MPI_STATUS_IGNORE);
    CHECK(code != MPI_SUCCESS);
    gpu_free(buffer);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    puts("the survivor got an error, and finalised");
}
