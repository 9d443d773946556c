/* Point-to-point messages from and to memory in every place. */
#include "tests/mpi/device/gpu.h"

#include <pthread.h>

enum {
    MARGIN = 3 /* around a receive, which also puts it at an odd address */
};

static const int lengths[] = {0, 1, 7, 1000, 8193, 131073, LARGE};

static unsigned char *receive_buffer(enum place place, int length)
{
    return (unsigned char *)gpu_zeros(place, length + 2 * MARGIN) + MARGIN;
}

static void check_received(const unsigned char *in, int length, int seed)
{
    CHECK(gpu_holds(in - MARGIN, zeros(), MARGIN));
    CHECK(gpu_holds(in, noise(seed), length));
    CHECK(gpu_holds(in + length, zeros(), MARGIN));
}

static void shift(enum place from, enum place to, int length)
{
    const void *out = gpu_copy_of(from, noise(rank), length);
    unsigned char *in = receive_buffer(to, length);
    MPI_Status status;
    MPI_Sendrecv(out, length, MPI_BYTE, next_rank(), 0, in, length + MARGIN, MPI_BYTE,
                 previous_rank(), 0, WORLD, &status);
    CHECK_EQUAL(count_in(&status, MPI_BYTE), length);
    check_received(in, length, previous_rank());
    gpu_free_all();
}

CASE(a_message_goes_from_any_place_to_any_other, 1)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        for (enum place from = 0; from < PLACE_COUNT; from++)
            for (enum place to = 0; to < PLACE_COUNT; to++)
                shift(from, to, lengths[i]);
}

CASE(a_message_may_be_longer_than_the_pipeline, 1)
{
    shift(ON_DEVICE, ON_DEVICE, LARGEST - 2 * MARGIN);
    shift(ON_DEVICE, ON_HOST, LARGEST - 2 * MARGIN);
    shift(ON_HOST, ON_DEVICE, LARGEST - 2 * MARGIN);
}

/* The sender overwrites its buffer as soon as it may. */
CASE(each_send_mode_is_done_with_a_device_buffer_when_it_returns, 1)
{
    __typeof__(MPI_Send) *const modes[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    int room = 2 * (LARGE + MPI_BSEND_OVERHEAD);
    void *attached = case_allocate(room, 1);
    MPI_Buffer_attach(attached, room);
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            void *out = gpu_copy_of(ON_DEVICE, noise(rank), lengths[i]);
            unsigned char *in = receive_buffer(ON_DEVICE, lengths[i]);
            MPI_Request request;
            MPI_Irecv(in, lengths[i], MPI_BYTE, previous_rank(), 0, WORLD, &request);
            MPI_Barrier(WORLD);
            modes[mode](out, lengths[i], MPI_BYTE, next_rank(), 0, WORLD);
            gpu_write(out, zeros(), lengths[i]);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            check_received(in, lengths[i], previous_rank());
            gpu_free_all();
        }
    }
    MPI_Buffer_detach(&attached, &room);
}

CASE(device_messages_may_arrive_before_their_receives, 1)
{
    MPI_Request sends[COUNT_OF(lengths)];
    for (int i = 0; i < (int)COUNT_OF(lengths); i++) {
        const void *out = gpu_copy_of(ON_DEVICE, noise(i), lengths[i]);
        MPI_Isend(out, lengths[i], MPI_BYTE, next_rank(), i, WORLD, &sends[i]);
    }
    for (int i = COUNT_OF(lengths) - 1; i >= 0; i--) {
        unsigned char *in = receive_buffer(ON_DEVICE, lengths[i]);
        MPI_Message message;
        MPI_Mprobe(previous_rank(), i, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, lengths[i], MPI_BYTE, &message, MPI_STATUS_IGNORE);
        check_received(in, lengths[i], i);
    }
    MPI_Waitall(COUNT_OF(sends), sends, MPI_STATUSES_IGNORE);
    gpu_free_all();
}

CASE(a_persistent_send_reads_the_device_at_each_start, 1)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        void *out = gpu_zeros(ON_DEVICE, lengths[i]);
        unsigned char *in = receive_buffer(ON_DEVICE, lengths[i]);
        MPI_Request requests[2];
        MPI_Recv_init(in, lengths[i], MPI_BYTE, previous_rank(), 0, WORLD, &requests[0]);
        MPI_Send_init(out, lengths[i], MPI_BYTE, next_rank(), 0, WORLD, &requests[1]);
        for (int round = 0; round < 2; round++) {
            gpu_write(out, noise(round), lengths[i]);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            check_received(in, lengths[i], round);
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
        gpu_free_all();
    }
}

CASE(a_partition_is_read_from_the_device_when_it_is_ready, 1)
{
    enum {
        PARTS = 3,
        PART = 300001,
        LENGTH = PARTS * PART
    };
    unsigned char *out = gpu_zeros(ON_DEVICE, LENGTH);
    unsigned char *in = receive_buffer(ON_DEVICE, LENGTH);
    MPI_Request requests[2];
    MPI_Precv_init(in, PARTS, PART, MPI_BYTE, previous_rank(), 0, WORLD, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Psend_init(out, PARTS, PART, MPI_BYTE, next_rank(), 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int part = PARTS - 1; part >= 0; part--) {
        size_t offset = (size_t)part * PART;
        gpu_write(out + offset, noise(rank) + offset, PART);
        MPI_Pready(part, requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_received(in, LENGTH, previous_rank());
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    gpu_free_all();
}

CASE(a_device_buffer_is_replaced, 1)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        unsigned char *buffer = receive_buffer(ON_DEVICE, lengths[i]);
        gpu_write(buffer, noise(rank), lengths[i]);
        MPI_Sendrecv_replace(buffer, lengths[i], MPI_BYTE, next_rank(), 0, previous_rank(), 0,
                             WORLD, MPI_STATUS_IGNORE);
        check_received(buffer, lengths[i], previous_rank());
    }
    gpu_free_all();
}

CASE(a_truncated_message_stays_inside_the_device_buffer, 1)
{
    for (size_t i = 1; i < COUNT_OF(lengths); i++) {
        int room = lengths[i] - 1;
        const void *out = gpu_copy_of(ON_DEVICE, noise(rank), lengths[i]);
        unsigned char *in = receive_buffer(ON_DEVICE, room);
        MPI_Request request;
        MPI_Isend(out, lengths[i], MPI_BYTE, next_rank(), 0, WORLD, &request);
        CHECK_FAILS(MPI_Recv(in, room, MPI_BYTE, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE),
                    MPI_ERR_TRUNCATE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(gpu_holds(in + room, zeros(), MARGIN));
        gpu_free_all();
    }
}

/* With a single device, both buffers are on that. */
CASE(a_buffer_need_not_be_of_the_current_context, 1)
{
    CUcontext before;
    CUcontext after;
    const void *out = gpu_copy_of(ON_DEVICE, noise(rank), LARGE);
    cuda_use_device(rank + 1);
    unsigned char *in = receive_buffer(ON_DEVICE, LARGE);
    CUDA(cuCtxGetCurrent(&before));
    MPI_Sendrecv(out, LARGE, MPI_BYTE, next_rank(), 0, in, LARGE, MPI_BYTE, previous_rank(), 0,
                 WORLD, MPI_STATUS_IGNORE);
    CUDA(cuCtxGetCurrent(&after));
    CHECK(after == before);
    check_received(in, LARGE, previous_rank());
    gpu_free(in - MARGIN);
    cuda_use_device(rank);
    gpu_free_all();
}

struct exchange {
    pthread_t thread;
    int tag;
    const void *out;
    unsigned char *in;
};

static void *exchange_without_a_context(void *argument)
{
    const struct exchange *exchange = argument;
    CUcontext context;
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        MPI_Sendrecv(exchange->out, lengths[i], MPI_BYTE, next_rank(), exchange->tag, exchange->in,
                     LARGE, MPI_BYTE, previous_rank(), exchange->tag, WORLD, MPI_STATUS_IGNORE);
    CUDA(cuCtxGetCurrent(&context));
    CHECK(!context);
    return NULL;
}

THREADED_CASE(threads_send_device_buffers_at_once, 1)
{
    struct exchange exchanges[3];
    for (int i = 0; i < 3; i++) {
        struct exchange *exchange = &exchanges[i];
        exchange->tag = i;
        exchange->out = gpu_copy_of(ON_DEVICE, noise(i), LARGE);
        exchange->in = receive_buffer(ON_DEVICE, LARGE);
        CHECK(pthread_create(&exchange->thread, NULL, exchange_without_a_context, exchange) == 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(exchanges[i].thread, NULL);
        check_received(exchanges[i].in, LARGE, i);
    }
    gpu_free_all();
}
