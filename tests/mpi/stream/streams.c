/* Streams: their communicators, their progress, and the calls that are enqueued on them. */
#include "tests/mpi/p2p/bytes.h"

#include <pthread.h>
#include <string.h>

struct lane {
    MPIX_Stream stream;
    MPI_Comm comm;
};

static struct lane open_lane(void)
{
    struct lane lane;
    MPIX_Stream_create(MPI_INFO_NULL, &lane.stream);
    MPIX_Stream_comm_create(WORLD, lane.stream, &lane.comm);
    return lane;
}

static void close_lane(struct lane *lane)
{
    MPI_Comm_free(&lane->comm);
    MPIX_Stream_free(&lane->stream);
    CHECK(lane->stream == MPIX_STREAM_NULL);
}

static void shift_and_sum(MPI_Comm comm, unsigned char *out, unsigned char *in)
{
    for (int i = 0; i < message_size_count - 1; i++) {
        int sum;
        MPI_Sendrecv(out, message_sizes[i], MPI_BYTE, next_rank(), 0, in, LARGE, MPI_BYTE,
                     previous_rank(), 0, comm, MPI_STATUS_IGNORE);
        CHECK(bytes_match(in, message_sizes[i], previous_rank()));
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQUAL(sum, i * size);
    }
}

CASE(ranks_may_use_different_streams_or_none, 1)
{
    MPIX_Stream streams[3] = {MPIX_STREAM_NULL};
    MPIX_Stream_create(MPI_INFO_NULL, &streams[1]);
    MPIX_Stream_create(MPI_INFO_NULL, &streams[2]);
    MPIX_Stream own = streams[(rank + 2) % 3];
    MPI_Comm first;
    MPI_Comm copy;
    MPIX_Stream found;
    MPIX_Stream_comm_create(WORLD, own, &first);
    MPI_Comm_dup(first, &copy);
    MPI_Comm_free(&first);
    MPIX_Comm_get_stream(copy, 0, &found);
    CHECK(found == own);
    MPIX_Comm_get_stream(copy, 1, &found);
    CHECK(found == MPIX_STREAM_NULL);
    shift_and_sum(copy, bytes_make(LARGE, rank), case_allocate(LARGE, 1));
    if (own != MPIX_STREAM_NULL)
        CHECK_FAILS(MPIX_Stream_free(&own), MPI_ERR_OTHER);
    MPI_Comm_free(&copy);
    MPIX_Stream_free(&streams[1]);
    MPIX_Stream_free(&streams[2]);
}

struct worker {
    struct lane lane;
    unsigned char *out;
    unsigned char *in;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    shift_and_sum(worker->lane.comm, worker->out, worker->in);
    return NULL;
}

CASE(each_thread_has_a_stream, 1)
{
    struct worker workers[3];
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        workers[i] = (struct worker){open_lane(), bytes_make(LARGE, rank), case_allocate(LARGE, 1)};
        CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        close_lane(&workers[i].lane);
    }
}

/* A receive of rank 1's on the default VCI shows whether that was polled. */
static bool collectives_leave_a_receive_alone(MPI_Comm comm)
{
    int in = 0;
    MPI_Request bystander;
    MPI_Irecv(&in, 1, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, 0, WORLD, &bystander);
    MPI_Barrier(comm);
    if (rank == 0)
        MPI_Send(&(int){1}, 1, MPI_INT, 1, 0, WORLD);
    for (int i = 0; i < 12; i++) {
        int sum;
        MPI_Request request;
        MPI_Iallreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(sum, i * size);
    }
    bool was_left_alone = in == 0;
    MPI_Wait(&bystander, MPI_STATUS_IGNORE);
    CHECK_EQUAL(in, rank == 1);
    return was_left_alone;
}

/* Until rank 1's own earlier sends have left, the library's thread may poll for those. */
CASE(a_collective_completes_on_its_own_channel_alone, 2)
{
    struct lane lane = open_lane();
    /* Connects, so that the later sends do not have to poll. */
    MPI_Sendrecv(NULL, 0, MPI_INT, next_rank(), 0, NULL, 0, MPI_INT, previous_rank(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    int all_left_alone = false;
    for (int attempt = 0; attempt < 20 && !all_left_alone; attempt++) {
        all_left_alone = collectives_leave_a_receive_alone(lane.comm);
        MPI_Allreduce(MPI_IN_PLACE, &all_left_alone, 1, MPI_INT, MPI_LAND, lane.comm);
    }
    CHECK(all_left_alone);
    close_lane(&lane);
}

CASE(one_wait_may_span_channels, 1)
{
    struct lane lane = open_lane();
    for (int any = 0; any < 2; any++) {
        MPI_Request requests[4];
        for (int i = 0; i < 2; i++) {
            MPI_Comm comm = (i + rank) % 2 ? lane.comm : WORLD;
            MPI_Issend(NULL, 0, MPI_INT, next_rank(), 0, comm, &requests[i]);
            MPI_Irecv(NULL, 0, MPI_INT, previous_rank(), 0, comm, &requests[2 + i]);
        }
        for (int index = 0; any && index != MPI_UNDEFINED;)
            MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < 4; i++)
            CHECK(requests[i] == MPI_REQUEST_NULL);
    }
    close_lane(&lane);
}

CASE(a_flush_moves_every_stream_that_the_buffer_feeds, 2)
{
    struct lane lanes[2] = {open_lane(), open_lane()};
    if (rank == 0) {
        void *address;
        MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
        for (int i = 0; i < 2; i++)
            MPI_Bsend(bytes_make(LARGE, i), LARGE, MPI_BYTE, 1, 0, lanes[i].comm);
        MPI_Buffer_detach(&address, &(int){0});
    }
    for (int i = 1; rank == 1 && i >= 0; i--) {
        unsigned char *in = case_allocate(LARGE, 1);
        MPI_Recv(in, LARGE, MPI_BYTE, 0, 0, lanes[i].comm, MPI_STATUS_IGNORE);
        CHECK(bytes_match(in, LARGE, i));
    }
    close_lane(&lanes[0]);
    close_lane(&lanes[1]);
}

static void *wait_for(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

/* One thread ends it while another makes and uses new streams. */
CASE(a_request_may_outlive_its_stream, 1)
{
    for (int round = 0; round < 20; round++) {
        MPIX_Stream stream;
        MPI_Comm comm;
        MPI_Request request;
        pthread_t thread;
        int in = -1;
        MPIX_Stream_create(MPI_INFO_NULL, &stream);
        if (round % 2) {
            MPIX_Stream_comm_create_multiplex(MPI_COMM_SELF, 1, &stream, &comm);
            MPIX_Stream_irecv(&in, 1, MPI_INT, 0, 0, comm, 0, 0, &request);
            MPIX_Stream_send(&round, 1, MPI_INT, 0, 0, comm, 0, 0);
        } else {
            MPIX_Stream_comm_create(MPI_COMM_SELF, stream, &comm);
            MPI_Irecv(&in, 1, MPI_INT, 0, 0, comm, &request);
            MPI_Send(&round, 1, MPI_INT, 0, 0, comm);
        }
        MPI_Comm_free(&comm);
        MPIX_Stream_free(&stream);
        CHECK(pthread_create(&thread, NULL, wait_for, &request) == 0);
        for (int i = 0; i < 20; i++) {
            MPIX_Stream_create(MPI_INFO_NULL, &stream);
            MPIX_Stream_progress(stream);
            MPIX_Stream_free(&stream);
        }
        pthread_join(thread, NULL);
        CHECK_EQUAL(in, round);
    }
}

CASE(a_progress_thread_receives_while_its_rank_is_elsewhere, 1)
{
    struct lane lane = open_lane();
    unsigned char *in = case_allocate(LARGE, 1);
    MPI_Request request;
    MPI_Irecv(in, LARGE, MPI_BYTE, previous_rank(), 0, lane.comm, &request);
    MPIX_Start_progress_thread(lane.stream);
    for (int sender = 0; sender < size; sender++) {
        if (rank == sender)
            MPI_Ssend(bytes_make(LARGE, rank), LARGE, MPI_BYTE, next_rank(), 0, lane.comm);
        MPI_Barrier(WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPIX_Stop_progress_thread(lane.stream);
    CHECK_FAILS(MPIX_Stop_progress_thread(lane.stream), MPI_ERR_OTHER);
    CHECK(bytes_match(in, LARGE, previous_rank()));
    close_lane(&lane);
}

CASE(a_multiplex_message_names_both_streams, 1)
{
    MPIX_Stream streams[2];
    MPI_Comm comm;
    MPI_Request requests[8];
    int out[4];
    int in[4];
    MPIX_Stream_create(MPI_INFO_NULL, &streams[0]);
    MPIX_Stream_create(MPI_INFO_NULL, &streams[1]);
    MPIX_Stream_comm_create_multiplex(WORLD, 2, streams, &comm);
    for (int i = 0; i < 4; i++) {
        out[i] = i;
        MPIX_Stream_isend(&out[i], 1, MPI_INT, next_rank(), 0, comm, i / 2, i % 2, &requests[i]);
    }
    for (int i = 3; i >= 0; i--)
        MPIX_Stream_irecv(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, i / 2, i % 2,
                          &requests[4 + i]);
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
    CHECK(memcmp(in, out, sizeof in) == 0);
    CHECK_FAILS(MPIX_Stream_send(out, 1, MPI_INT, 0, 0, WORLD, 0, 0), MPI_ERR_COMM);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPIX_Stream_send(out, 1, MPI_INT, 0, 0, comm, 0, 2), MPI_ERR_ARG);
    MPI_Comm_free(&comm);
    MPIX_Stream_free(&streams[0]);
    MPIX_Stream_free(&streams[1]);
}

static void double_it(void *value)
{
    *(int *)value *= 2;
}

static void wait_at_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
}

CASE(enqueued_calls_return_at_once_and_run_in_order, 1)
{
    struct lane lane = open_lane();
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    int out = 0;
    int in = 0;
    int sum = 0;
    MPI_Datatype type;
    MPI_Status statuses[4];
    MPI_Request requests[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL,
                               MPI_REQUEST_NULL};
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);

    pthread_mutex_lock(&gate);
    MPIX_Stream_enqueue_function(lane.stream, wait_at_gate, &gate);
    MPIX_Stream_enqueue_function(lane.stream, double_it, &out);
    MPIX_Irecv_enqueue(&in, 1, type, previous_rank(), 5, lane.comm, &requests[1]);
    MPIX_Isend_enqueue(&out, 1, type, next_rank(), 5, lane.comm, &requests[2]);
    MPI_Type_free(&type);
    MPIX_Waitall_enqueue(4, requests, statuses);
    CHECK(requests[1] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
    MPIX_Wait_enqueue(&requests[0], MPI_STATUS_IGNORE);
    MPIX_Stream_enqueue_function(lane.stream, double_it, &in);
    MPIX_Allreduce_enqueue(&in, &sum, 1, MPI_INT, MPI_SUM, lane.comm);
    MPIX_Send_enqueue(&sum, 1, MPI_INT, next_rank(), 6, lane.comm);
    MPIX_Recv_enqueue(&out, 1, MPI_INT, previous_rank(), 6, lane.comm, MPI_STATUS_IGNORE);
    out = 3;
    pthread_mutex_unlock(&gate);

    MPIX_Stream_synchronize(lane.stream);
    CHECK_EQUAL(out, 12 * size);
    CHECK_EQUAL(statuses[0].MPI_SOURCE, MPI_ANY_SOURCE);
    CHECK_EQUAL(statuses[1].MPI_SOURCE, previous_rank());
    close_lane(&lane);
}

CASE(enqueued_and_plain_requests_do_not_mix, 1)
{
    case_let_errors_return();
    struct lane lanes[2] = {open_lane(), open_lane()};
    MPI_Request requests[2];
    MPI_Request plain;
    int flag;
    for (int i = 0; i < 2; i++)
        MPIX_Irecv_enqueue(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, lanes[i].comm, &requests[i]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, lanes[0].comm, &plain);
    CHECK_FAILS(MPIX_Waitall_enqueue(2, requests, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    CHECK_FAILS(MPIX_Waitall_enqueue(1, &plain, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    CHECK_FAILS(MPIX_Wait_enqueue(&plain, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_FAILS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_FAILS(MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
    CHECK_FAILS(MPIX_Send_enqueue(NULL, 0, MPI_INT, 0, 0, WORLD), MPI_ERR_COMM);
    MPI_Wait(&plain, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) {
        MPIX_Wait_enqueue(&requests[i], MPI_STATUS_IGNORE);
        close_lane(&lanes[i]);
    }
}

CASE(a_stream_stays_until_its_waits_are_enqueued, 1)
{
    struct lane lane = open_lane();
    MPI_Request request;
    MPIX_Irecv_enqueue(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, lane.comm, &request);
    MPI_Comm_free(&lane.comm);
    CHECK_FAILS(MPIX_Stream_free(&lane.stream), MPI_ERR_OTHER);
    MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(MPIX_Stream_free(&lane.stream), MPI_SUCCESS);
}

CASE(a_gpu_stream_of_an_unknown_type_or_value_is_refused, 1)
{
    MPI_Info info;
    MPIX_Stream stream;
    char text[8];
    int flag;
    MPI_Info_create(&info);
    MPI_Info_set(info, "type", "cudaStream_t");
    MPIX_Info_set_hex(info, "value", "\x01\xab", 2);
    MPI_Info_get_string(info, "value", &(int){sizeof text}, text, &flag);
    CHECK(flag && strcmp(text, "01ab") == 0);
    CHECK_FAILS(MPIX_Stream_create(info, &stream), MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "type", "hipStream_t");
    CHECK_FAILS(MPIX_Stream_create(info, &stream), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(strstr(case_error_text, "hipStream_t"));
    MPI_Info_free(&info);
}
