/* MPIX_Stream on a CUDA stream. */
#include "tests/mpi/device/gpu.h"

#include <stdatomic.h>

struct lane {
    CUstream cuda;
    MPIX_Stream stream;
    MPI_Comm comm;
    atomic_uint *gate;
};

static struct lane create_lane(void)
{
    struct lane lane = {.gate = gpu_zeros(PINNED, sizeof *lane.gate)};
    CUDA(cuStreamCreate(&lane.cuda, CU_STREAM_NON_BLOCKING));
    MPI_Info info = info_with("type", "cudaStream_t");
    MPIX_Info_set_hex(info, "value", &lane.cuda, sizeof lane.cuda);
    MPIX_Stream_create(info, &lane.stream);
    MPI_Info_free(&info);
    MPIX_Stream_comm_create(WORLD, lane.stream, &lane.comm);
    return lane;
}

static void free_lane(struct lane *lane)
{
    MPI_Comm_free(&lane->comm);
    MPIX_Stream_free(&lane->stream);
    CUDA(cuStreamDestroy_v2(lane->cuda));
}

/* Nothing that follows runs before release, so a call that did not wait for its turn would find
 * its buffer not yet filled. */
static void hold(const struct lane *lane)
{
    CUDA(cuStreamWaitValue32_v2(lane->cuda, (CUdeviceptr)lane->gate, *lane->gate + 1,
                                CU_STREAM_WAIT_VALUE_GEQ));
}

static void release(const struct lane *lane)
{
    ++*lane->gate;
    CUDA(cuStreamSynchronize(lane->cuda));
}

static void enqueue_copy(const struct lane *lane, void *to, const void *from, size_t length)
{
    CUDA(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, length, lane->cuda));
}

static void shift_in_stream_order(const struct lane *lane, enum place place, int length)
{
    const void *source = gpu_copy_of(ON_DEVICE, noise(rank), length);
    const void *blank = gpu_zeros(ON_DEVICE, length);
    void *out = gpu_zeros(place, length);
    void *in = gpu_zeros(place, length);
    void *result = gpu_zeros(ON_DEVICE, length);
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL,
                              MPI_REQUEST_NULL};
    MPI_Status statuses[4];

    hold(lane);
    enqueue_copy(lane, out, source, length);
    enqueue_copy(lane, in, blank, length);
    MPIX_Irecv_enqueue(in, length, MPI_BYTE, previous_rank(), 5, lane->comm, &requests[1]);
    MPIX_Isend_enqueue(out, length, MPI_BYTE, next_rank(), 5, lane->comm, &requests[2]);
    MPIX_Waitall_enqueue(4, requests, statuses);
    CHECK(requests[1] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
    enqueue_copy(lane, out, blank, length);
    enqueue_copy(lane, result, in, length);
    release(lane);

    CHECK(gpu_holds(result, noise(previous_rank()), length));
    CHECK_EQUAL(statuses[0].MPI_SOURCE, MPI_ANY_SOURCE);
    CHECK_EQUAL(statuses[1].MPI_SOURCE, previous_rank());
    CHECK_EQUAL(count_in(&statuses[1], MPI_BYTE), length);
}

CASE(messages_keep_the_order_of_a_cuda_stream, 1)
{
    struct lane lane = create_lane();
    for (enum place place = ON_DEVICE; place < PLACE_COUNT; place++) {
        shift_in_stream_order(&lane, place, 7);
        shift_in_stream_order(&lane, place, LARGE);
    }
    free_lane(&lane);
    gpu_free_all();
}

CASE(a_message_goes_round_and_is_summed_without_the_host, 2)
{
    enum {
        COUNT = 70001,
        LENGTH = COUNT * sizeof(int)
    };
    struct lane lane = create_lane();
    const void *source = gpu_copy_of(ON_DEVICE, ints_from(0, 1, COUNT), LENGTH);
    void *token = gpu_zeros(ON_DEVICE, LENGTH);
    void *sum = gpu_zeros(ON_DEVICE, LENGTH);
    void *result = gpu_zeros(ON_DEVICE, LENGTH);
    hold(&lane);
    if (rank == 0)
        enqueue_copy(&lane, token, source, LENGTH);
    else
        MPIX_Recv_enqueue(token, COUNT, MPI_INT, rank - 1, 0, lane.comm, MPI_STATUS_IGNORE);
    if (rank < size - 1)
        MPIX_Send_enqueue(token, COUNT, MPI_INT, rank + 1, 0, lane.comm);
    MPIX_Allreduce_enqueue(token, sum, COUNT, MPI_INT, MPI_SUM, lane.comm);
    enqueue_copy(&lane, result, sum, LENGTH);
    release(&lane);
    CHECK(gpu_holds(result, ints_from(0, size, COUNT), LENGTH));
    free_lane(&lane);
    gpu_free_all();
}

CASE(a_short_strided_message_leaves_the_rest_in_a_cuda_stream, 1)
{
    struct lane lane = create_lane();
    const void *out = gpu_copy_of(ON_DEVICE, "abc", 3);
    void *in = gpu_copy_of(ON_DEVICE, "..........", 10);
    MPI_Datatype every_other;
    MPI_Request request;
    MPI_Type_vector(5, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    hold(&lane);
    MPIX_Irecv_enqueue(in, 1, every_other, previous_rank(), 0, lane.comm, &request);
    MPI_Type_free(&every_other);
    MPIX_Send_enqueue(out, 3, MPI_BYTE, next_rank(), 0, lane.comm);
    MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
    release(&lane);
    CHECK(gpu_holds(in, "a.b.c.....", 10));
    free_lane(&lane);
    gpu_free_all();
}

CASE(a_wait_for_only_null_requests_holds_no_cuda_stream, 1)
{
    struct lane lane = create_lane();
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2] = {{.MPI_TAG = 1}, {.MPI_TAG = 1}};
    hold(&lane);
    MPIX_Waitall_enqueue(2, requests, statuses);
    MPIX_Waitall_enqueue(0, NULL, MPI_STATUSES_IGNORE);
    MPIX_Wait_enqueue(&requests[0], MPI_STATUS_IGNORE);
    release(&lane);
    CHECK_EQUAL(statuses[0].MPI_TAG, MPI_ANY_TAG);
    CHECK_EQUAL(statuses[1].MPI_TAG, MPI_ANY_TAG);
    shift_in_stream_order(&lane, ON_DEVICE, 7);
    free_lane(&lane);
    gpu_free_all();
}

/* A receive that waited in a host function would keep those of the second stream from running. */
CASE(a_receive_on_one_cuda_stream_does_not_hold_another, 2)
{
    struct lane first = create_lane();
    struct lane second = create_lane();
    const void *out = gpu_copy_of(ON_DEVICE, noise(rank), LARGE);
    void *in = gpu_zeros(ON_DEVICE, LARGE);
    void *other = gpu_zeros(ON_DEVICE, LARGE);
    MPI_Request request;
    if (rank == 0)
        MPIX_Recv_enqueue(in, LARGE, MPI_BYTE, 1, 0, first.comm, MPI_STATUS_IGNORE);
    MPIX_Irecv_enqueue(other, LARGE, MPI_BYTE, previous_rank(), 0, second.comm, &request);
    MPIX_Send_enqueue(out, LARGE, MPI_BYTE, next_rank(), 0, second.comm);
    MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
    MPIX_Stream_synchronize(second.stream);
    if (rank == 1)
        MPIX_Send_enqueue(out, LARGE, MPI_BYTE, 0, 0, first.comm);
    MPIX_Stream_synchronize(first.stream);
    CHECK(gpu_holds(other, noise(previous_rank()), LARGE));
    CHECK(gpu_holds(in, rank == 0 ? noise(1) : zeros(), LARGE));
    free_lane(&first);
    free_lane(&second);
    gpu_free_all();
}

static void double_it(void *value)
{
    *(int *)value *= 2;
}

CASE(an_enqueued_function_keeps_the_order_of_a_cuda_stream, 1)
{
    struct lane lane = create_lane();
    int *value = gpu_zeros(PINNED, sizeof *value);
    void *number = gpu_copy_of(ON_DEVICE, &(int){21}, sizeof *value);
    hold(&lane);
    enqueue_copy(&lane, value, number, sizeof *value);
    MPIX_Stream_enqueue_function(lane.stream, double_it, value);
    enqueue_copy(&lane, number, value, sizeof *value);
    ++*lane.gate;
    MPIX_Stream_synchronize(lane.stream);
    CHECK(gpu_holds(number, &(int){42}, sizeof *value));
    free_lane(&lane);
    gpu_free_all();
}
