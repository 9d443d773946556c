/* Each way to send and to receive, at each size. */
#include "tests/mpi/p2p/bytes.h"

#include <string.h>

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void check_received(const unsigned char *in, int length, const MPI_Status *status, int tag)
{
    CHECK_EQUAL(status->MPI_SOURCE, previous_rank());
    CHECK_EQUAL(status->MPI_TAG, tag);
    CHECK_EQUAL(count_in(status, MPI_BYTE), length);
    CHECK(bytes_match(in, length, previous_rank()));
    CHECK_EQUAL(in[length], 0);
}

static void detach(void)
{
    void *address;
    int length;
    MPI_Buffer_detach(&address, &length);
}

CASE(a_posted_receive_gets_each_kind_of_send, 1)
{
    blocking_send *const sends[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    unsigned char *out = bytes_make(LARGEST, rank);
    for (int mode = 0; mode < 4; mode++) {
        for (int i = 0; i < message_size_count; i++) {
            int length = message_sizes[i];
            unsigned char *in = case_allocate(length + 1, 1);
            MPI_Request request;
            MPI_Status status;
            MPI_Irecv(in, length + 1, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
            MPI_Barrier(WORLD);
            sends[mode](out, length, MPI_BYTE, next_rank(), i, WORLD);
            MPI_Wait(&request, &status);
            CHECK(request == MPI_REQUEST_NULL);
            check_received(in, length, &status, i);
        }
    }
    detach();
}

CASE(a_late_receive_gets_each_kind_of_send, 1)
{
    request_send *const sends[] = {MPI_Isend, MPI_Issend, MPI_Ibsend};
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    unsigned char *out = bytes_make(LARGEST, rank);
    for (int mode = 0; mode < 3; mode++) {
        for (int i = 0; i < message_size_count; i++) {
            int length = message_sizes[i];
            unsigned char *in = case_allocate(length + 1, 1);
            MPI_Request request;
            MPI_Status status;
            sends[mode](out, length, MPI_BYTE, next_rank(), i, WORLD, &request);
            MPI_Probe(previous_rank(), i, WORLD, &status);
            CHECK_EQUAL(count_in(&status, MPI_BYTE), length);
            MPI_Recv(in, length + 1, MPI_BYTE, previous_rank(), i, WORLD, &status);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            check_received(in, length, &status, i);
        }
    }
    detach();
}

CASE(persistent_requests_run_again_with_new_contents, 1)
{
    request_send *const sends[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int mode = 0; mode < 3; mode++) {
        int out;
        int in;
        MPI_Request requests[2];
        MPI_Recv_init(&in, 1, MPI_INT, previous_rank(), 0, WORLD, &requests[0]);
        sends[mode](&out, 1, MPI_INT, next_rank(), 0, WORLD, &requests[1]);
        for (out = 0; out < 5; out++) {
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            CHECK_EQUAL(in, out);
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
    detach();
}

CASE(a_synchronous_send_waits_for_its_receive, 1)
{
    MPI_Request request;
    int flag;
    MPI_Issend(NULL, 0, MPI_INT, next_rank(), 0, WORLD, &request);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    MPI_Recv(NULL, 0, MPI_INT, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CASE(sendrecv_shifts_round_the_ring, 1)
{
    for (int i = 0; i < message_size_count; i++) {
        int length = message_sizes[i];
        for (int way = 0; way < 4; way++) {
            unsigned char *out = bytes_make(length, rank);
            unsigned char *in = case_allocate(length + 1, 1);
            MPI_Request request;
            MPI_Status status;
            if (way >= 2)
                memcpy(in, out, length);
            if (way == 0)
                MPI_Sendrecv(out, length, MPI_BYTE, next_rank(), i, in, length, MPI_BYTE,
                             previous_rank(), i, WORLD, &status);
            else if (way == 1)
                MPI_Isendrecv(out, length, MPI_BYTE, next_rank(), i, in, length, MPI_BYTE,
                              previous_rank(), i, WORLD, &request);
            else if (way == 2)
                MPI_Sendrecv_replace(in, length, MPI_BYTE, next_rank(), i, previous_rank(), i,
                                     WORLD, &status);
            else
                MPI_Isendrecv_replace(in, length, MPI_BYTE, next_rank(), i, previous_rank(), i,
                                      WORLD, &request);
            if (way % 2)
                MPI_Wait(&request, &status);
            check_received(in, length, &status, i);
        }
    }
}

CASE(either_side_may_have_gaps_and_free_its_type_at_once, 1)
{
    for (int count = 1; count < LARGE / 4; count *= 7) {
        for (int strides = 1; strides < 4; strides++) {
            int out_stride = 1 + strides % 2;
            int in_stride = 1 + strides / 2 * 2;
            int *out = case_allocate(count, out_stride * sizeof *out);
            int *in = case_allocate(count, in_stride * sizeof *in);
            for (int i = 0; i < count * out_stride; i++)
                out[i] = i / out_stride + 1;
            MPI_Datatype types[2];
            MPI_Request requests[2];
            MPI_Type_vector(count, 1, out_stride, MPI_INT, &types[0]);
            MPI_Type_vector(count, 1, in_stride, MPI_INT, &types[1]);
            MPI_Type_commit(&types[0]);
            MPI_Type_commit(&types[1]);
            MPI_Isend(out, 1, types[0], next_rank(), 0, WORLD, &requests[0]);
            MPI_Irecv(in, 1, types[1], previous_rank(), 0, WORLD, &requests[1]);
            MPI_Type_free(&types[0]);
            MPI_Type_free(&types[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            for (int i = 0; i < count * in_stride; i++)
                CHECK_EQUAL(in[i], i % in_stride ? 0 : i / in_stride + 1);
        }
    }
}

CASE(a_message_that_is_too_long_fills_only_the_buffer, 1)
{
    unsigned char *out = bytes_make(LARGEST, rank);
    for (int i = 1; i < message_size_count; i++) {
        int room = message_sizes[i] / 2;
        unsigned char *in = case_allocate(room + 1, 1);
        MPI_Status status;
        CHECK_FAILS(MPI_Sendrecv(out, message_sizes[i], MPI_BYTE, next_rank(), i, in, room,
                                 MPI_BYTE, previous_rank(), i, WORLD, &status),
                    MPI_ERR_TRUNCATE);
        check_received(in, room, &status, i);
    }
}

CASE(the_null_process_takes_and_gives_nothing, 1)
{
    int value = 7;
    MPI_Status status;
    MPI_Message message;
    MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Send(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD);
    MPI_Bsend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK_EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    CHECK_EQUAL(status.MPI_TAG, MPI_ANY_TAG);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    CHECK_EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    CHECK_EQUAL(count_in(&status, MPI_INT), 0);
    CHECK_EQUAL(value, 7);
}

CASE(an_attached_buffer_limits_what_is_under_way, 1)
{
    int room = LARGE + MPI_BSEND_OVERHEAD;
    void *buffer = case_allocate(room, 1);
    unsigned char *out = bytes_make(LARGE, rank);
    unsigned char *in = case_allocate(LARGE, 1);
    CHECK_FAILS(MPI_Bsend(out, 1, MPI_BYTE, next_rank(), 0, WORLD), MPI_ERR_BUFFER);
    MPI_Comm_attach_buffer(WORLD, buffer, room);
    MPI_Bsend(out, LARGE, MPI_BYTE, next_rank(), 0, WORLD);
    memset(out, 0, LARGE);
    CHECK_FAILS(MPI_Bsend(out, LARGE, MPI_BYTE, next_rank(), 0, WORLD), MPI_ERR_BUFFER);
    MPI_Request flush;
    int flag;
    MPI_Comm_iflush_buffer(WORLD, &flush);
    MPI_Test(&flush, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    MPI_Recv(in, LARGE, MPI_BYTE, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    CHECK(bytes_match(in, LARGE, previous_rank()));
    void *returned;
    int returned_room;
    MPI_Comm_detach_buffer(WORLD, &returned, &returned_room);
    CHECK(returned == buffer && returned_room == room);
}

/* Two ways each for the buffer of the process, of COMM and of SESSION. */
static void flush_in_way(int way, MPI_Comm comm, MPI_Session session)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == 0)
        MPI_Buffer_flush();
    else if (way == 1)
        MPI_Buffer_iflush(&request);
    else if (way == 2)
        MPI_Comm_flush_buffer(comm);
    else if (way == 3)
        MPI_Comm_iflush_buffer(comm, &request);
    else if (way == 4)
        MPI_Session_flush_buffer(session);
    else
        MPI_Session_iflush_buffer(session, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each buffer holds one message, so a second send to it needs the flush of the first. */
CASE(a_flush_empties_the_buffer_of_the_process_a_communicator_or_a_session, 1)
{
    enum {
        ROOM = LARGE + MPI_BSEND_OVERHEAD
    };
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm comms[] = {WORLD, MPI_COMM_NULL, comm_of_set(session, "mpi://WORLD")};
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Buffer_attach(case_allocate(ROOM, 1), ROOM);
    MPI_Comm_attach_buffer(comms[1], case_allocate(ROOM, 1), ROOM);
    void *buffer = case_allocate(ROOM, 1);
    MPI_Session_attach_buffer(session, buffer, ROOM);
    unsigned char *in[] = {case_allocate(LARGE, 1), case_allocate(LARGE, 1)};
    for (int way = 0; way < 6; way++) {
        MPI_Comm comm = comms[way / 2];
        unsigned char *out = bytes_make(LARGE, way);
        MPI_Request receives[2];
        for (int i = 0; i < 2; i++) {
            MPI_Irecv(in[i], LARGE, MPI_BYTE, previous_rank(), 0, comm, &receives[i]);
            MPI_Bsend(out, LARGE, MPI_BYTE, next_rank(), 0, comm);
            flush_in_way(way, comm, session);
        }
        MPI_Waitall(2, receives, MPI_STATUSES_IGNORE);
        CHECK(bytes_match(in[0], LARGE, way) && bytes_match(in[1], LARGE, way));
    }
    void *returned;
    int room;
    MPI_Session_detach_buffer(session, &returned, &room);
    CHECK(returned == buffer && room == ROOM);
    MPI_Comm_detach_buffer(comms[1], &returned, &room);
    detach();
    MPI_Comm_free(&comms[1]);
    MPI_Comm_free(&comms[2]);
    MPI_Session_finalize(&session);
}

CASE(bad_arguments_are_named, 1)
{
    int value = 0;
    MPI_Datatype loose;
    CHECK_FAILS(MPI_Send(&value, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK);
    CHECK(strstr(case_error_text, "MPI_Send: dest is"));
    CHECK_FAILS(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    CHECK_FAILS(MPI_Send(&value, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Send_c(&value, INT64_MAX / 2, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_FAILS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_FAILS(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_FAILS(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK(strstr(case_error_text, "MPI_Irecv: request is NULL"));
    MPI_Type_contiguous(1, MPI_INT, &loose);
    CHECK_FAILS(MPI_Send(&value, 1, loose, 0, 0, WORLD), MPI_ERR_TYPE);
    MPI_Type_free(&loose);
}
