/* Wrong arguments, and ranks that disagree or die. */
#include "tests/mpi/coll/trial.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

CASE(collectives_refuse_aliased_buffers, 1)
{
    int *data = case_allocate(size, sizeof *data);
    MPI_Request request;
    CHECK_FAILS(MPI_Allreduce(data, data, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK(strstr(case_error_text, "MPI_IN_PLACE"));
    CHECK_FAILS(MPI_Scan(data, data, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Alltoall(data, 1, MPI_INT, data, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allgather(data + rank, 1, MPI_INT, data, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Gather_init(data + rank, 1, MPI_INT, data, 1, MPI_INT, rank, WORLD,
                                MPI_INFO_NULL, &request),
                MPI_ERR_BUFFER);
    CHECK(request == MPI_REQUEST_NULL);
}

CASE(collectives_name_a_wrong_argument, 1)
{
    int *out = case_allocate(size, sizeof *out);
    int *in = case_allocate(size, sizeof *in);
    int *counts = case_allocate(size, sizeof *counts);
    CHECK_FAILS(MPI_Allgather(out, -1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK(strstr(case_error_text, "sendcount"));
    CHECK_FAILS(MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_DATATYPE_NULL, WORLD), MPI_ERR_TYPE);
    CHECK(strstr(case_error_text, "recvtype"));
    CHECK_FAILS(MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_CHAR, WORLD), MPI_ERR_TRUNCATE);
    CHECK_FAILS(MPI_Allgatherv(out, 0, MPI_INT, in, NULL, counts, MPI_INT, WORLD), MPI_ERR_ARG);
    counts[0] = -2;
    CHECK_FAILS(MPI_Allgatherv(out, 0, MPI_INT, in, counts, counts, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK(strstr(case_error_text, "recvcounts[0]"));
    CHECK_FAILS(MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Allreduce(out, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
    CHECK_FAILS(MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Alltoall_c(out, INT64_MAX, MPI_INT, in, INT64_MAX, MPI_INT, WORLD),
                MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
}

CASE(intercommunicators_refuse_scans_and_in_place, 2)
{
    int side;
    MPI_Comm comm = make_intercommunicator(&side);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int sum;
    CHECK_FAILS(MPI_Scan(&side, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_COMM);
    CHECK_FAILS(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    MPI_Comm_free(&comm);
}

CASE(only_ranks_beside_the_root_of_an_intercommunicator_need_no_arguments, 3)
{
    MPI_Comm half;
    MPI_Comm comm;
    MPI_Comm_split(WORLD, rank < 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &comm);
    int value = rank == 0 ? 7 : 0;
    int sum = 0;
    if (rank == 1) {
        MPI_Bcast(NULL, -1, MPI_DATATYPE_NULL, MPI_PROC_NULL, comm);
        MPI_Reduce(NULL, NULL, -1, MPI_DATATYPE_NULL, MPI_OP_NULL, MPI_PROC_NULL, comm);
    } else {
        int root = rank == 0 ? MPI_ROOT : 0;
        MPI_Bcast(&value, 1, MPI_INT, root, comm);
        MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, root, comm);
    }
    CHECK_EQUAL(sum, rank == 0 ? 7 * (size - 2) : 0);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&half);

    CHECK_REFUSED(MPI_Bcast(&value, -1, MPI_INT, 0, WORLD), MPI_ERR_COUNT, "count is -1");
    CHECK_REFUSED(MPI_Bcast(&value, 1, MPI_DATATYPE_NULL, 0, WORLD), MPI_ERR_TYPE, "datatype is");
    CHECK_REFUSED(MPI_Reduce(&value, &sum, -1, MPI_INT, MPI_SUM, 0, WORLD), MPI_ERR_COUNT,
                  "count is -1");
    CHECK_REFUSED(MPI_Reduce(&value, &sum, 1, MPI_DATATYPE_NULL, MPI_SUM, 0, WORLD), MPI_ERR_TYPE,
                  "datatype is");
    CHECK_REFUSED(MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_OP_NULL, 0, WORLD), MPI_ERR_OP, "op is");
}

/* The early turns use messages, and the later ones shared memory. */
CASE(a_mismatch_of_sizes_is_an_error_and_does_no_harm, 2)
{
    MPI_Comm pair;
    MPI_Comm_split(WORLD, rank < 2 ? 0 : MPI_UNDEFINED, rank, &pair);
    if (pair == MPI_COMM_NULL)
        return;
    MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
    int *data = case_allocate(10000, sizeof *data);
    for (int turn = 0; turn < 4; turn++) {
        int sums[] = {0, -1};
        int count = rank == turn % 2 ? 10000 : 1;
        data[1] = rank;
        CHECK_FAILS(MPI_Bcast(data, count, MPI_INT, 0, pair),
                    rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK(count > 1 || data[1] == rank);
        CHECK_FAILS(MPI_Reduce(data, sums, rank + 1, MPI_INT, MPI_SUM, 0, pair),
                    rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        CHECK_EQUAL(sums[1], -1);
        CHECK_EQUAL(MPI_Allreduce(&turn, sums, 1, MPI_INT, MPI_SUM, pair), MPI_SUCCESS);
        CHECK_EQUAL(sums[0], 2 * turn);
    }
    MPI_Comm_free(&pair);
}

CASE(a_gathered_block_that_does_not_fit_is_an_error_and_does_no_harm, 3)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int *out = case_allocate(100, sizeof *out);
    int *in = case_allocate(size + 1, sizeof *in);
    for (int turn = 0; turn < 8; turn++) {
        out[0] = out[1] = turn + rank;
        CHECK_FAILS(MPI_Gather(out, rank == size - 1 ? 100 : 1, MPI_INT, in, 1, MPI_INT, 0, comm),
                    rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        CHECK_EQUAL(in[size], 0);
        CHECK_EQUAL(MPI_Gather(out, 1, MPI_INT, in, 1, MPI_INT, 0, comm), MPI_SUCCESS);
        for (int from = 0; from < size && rank == 0; from++)
            CHECK_EQUAL(in[from], turn + from);
    }
    MPI_Comm_free(&comm);
}

enum {
    LONG_COUNT = 200000, /* of ints, which take several cells of a shared region */
    CALLS_FOR_REGION = 8,
};

static MPI_Comm make_forgiving_comm(int barriers)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < barriers; i++)
        MPI_Barrier(comm);
    return comm;
}

/* To rank 0, in the blocking, the nonblocking or the persistent form. Returns the error class. */
static int gather_in_form(int form, const int *out, int sent, int *in, int expected, MPI_Comm comm)
{
    int code = MPI_SUCCESS;
    MPI_Request request;
    if (form == 0) {
        code = MPI_Gather(out, sent, MPI_INT, in, expected, MPI_INT, 0, comm);
    } else if (form == 1) {
        MPI_Igather(out, sent, MPI_INT, in, expected, MPI_INT, 0, comm, &request);
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Gather_init(out, sent, MPI_INT, in, expected, MPI_INT, 0, comm, MPI_INFO_NULL,
                        &request);
        for (int start = 0; start < CALLS_FOR_REGION; start++) {
            MPI_Start(&request);
            code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);
    }
    MPI_Error_class(code, &code);
    return code;
}

/* On one node. A root that has room to spare is forgiven. */
BARE_CASE(a_gather_survives_sizes_that_are_far_apart)
{
    static const int counts[] = {1, 1000, LONG_COUNT};
    case_start_mpi();
    MPI_Comm comm = make_forgiving_comm(0);
    int *out = case_allocate(LONG_COUNT, sizeof *out);
    int *in = case_allocate((size_t)size * LONG_COUNT, sizeof *in);
    for (int turn = 0; turn < 27; turn++) {
        int sent = counts[turn % 3];
        int expected = counts[turn / 3 % 3];
        int own = rank == size - 1 ? sent : expected;
        out[0] = turn + rank;
        CHECK_EQUAL(gather_in_form(turn / 9, out, own, in, expected, comm),
                    rank == 0 && sent > expected ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        for (int from = 0; from < size && rank == 0; from++)
            CHECK_EQUAL(in[(size_t)from * expected], turn + from);
    }
    /* A block for which the root has no room at all must not show up in the next gather. */
    CHECK_EQUAL(gather_in_form(0, out, rank > 0, in, 0, comm),
                rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQUAL(gather_in_form(0, &rank, 1, in, 1, comm), MPI_SUCCESS);
    for (int from = 0; from < size && rank == 0; from++)
        CHECK_EQUAL(in[from], from);
    MPI_Comm_free(&comm);
    MPI_Finalize();
}

/* On two ranks of one node: as the first collective, and then in a shared region. */
BARE_CASE(reductions_report_sizes_that_are_far_apart)
{
    case_start_mpi();
    int *out = case_allocate(LONG_COUNT, sizeof *out);
    int *in = case_allocate(LONG_COUNT, sizeof *in);
    for (int turn = 0; turn < 4; turn++) {
        bool has_region = turn >= 2;
        int count = rank == turn % 2 ? (has_region ? LONG_COUNT : 10000) : 1;
        MPI_Comm comm = make_forgiving_comm(has_region ? CALLS_FOR_REGION : 0);
        CHECK_FAILS(MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm), MPI_ERR_TRUNCATE);
        MPI_Comm_free(&comm);
    }
    MPI_Comm comm = make_forgiving_comm(CALLS_FOR_REGION);
    CHECK_FAILS(MPI_Reduce(out, in, rank ? 1 : LONG_COUNT, MPI_INT, MPI_SUM, 0, comm),
                rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    CHECK_FAILS(MPI_Scan(out, in, rank ? LONG_COUNT : 1, MPI_INT, MPI_SUM, comm),
                rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    MPI_Comm_free(&comm);
    MPI_Finalize();
}

/* On one node. */
BARE_CASE(an_alltoall_in_place_reports_sizes_that_are_far_apart)
{
    case_start_mpi();
    MPI_Comm comm = make_forgiving_comm(CALLS_FOR_REGION);
    int *data = case_allocate((size_t)size * LONG_COUNT, sizeof *data);
    CHECK_FAILS(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data, rank ? LONG_COUNT : 1, MPI_INT, comm),
                MPI_ERR_TRUNCATE);
    for (int turn = 0; turn < CALLS_FOR_REGION; turn++) {
        MPI_Request request;
        for (int to = 0; to < size; to++)
            data[(size_t)to * LONG_COUNT] = turn + rank;
        MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_INT, data, LONG_COUNT, MPI_INT, comm, &request);
        CHECK_EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
        for (int from = 0; from < size; from++)
            CHECK_EQUAL(data[(size_t)from * LONG_COUNT], turn + from);
    }
    CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    MPI_Comm_free(&comm);
    MPI_Finalize();
}

/* The argument is how many barriers come first. */
BARE_CASE(collectives_fail_once_a_member_has_died)
{
    case_start_mpi();
    /* The last of these may fail already. */
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < case_argument[0] - '0'; i++)
        MPI_Barrier(WORLD);
    if (rank == size - 1)
        raise(SIGKILL);
    int *data = case_allocate(100000, sizeof *data);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, data, 100000, MPI_INT, MPI_SUM, WORLD, &request);
    /* Most of these wait for their turn in shared memory, which never comes. */
    MPI_Request queued[20];
    for (size_t i = 0; i < COUNT_OF(queued); i++)
        MPI_Ibarrier(WORLD, &queued[i]);
    CHECK_FAILS(MPI_Barrier(WORLD), MPI_ERR_PROC_ABORTED);
    CHECK_FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    for (size_t i = 0; i < COUNT_OF(queued); i++)
        CHECK_FAILS(MPI_Wait(&queued[i], MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    CHECK(write(STDOUT_FILENO, "noticed\n", 8) == 8);
    _exit(0);
}
