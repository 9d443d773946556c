/* Collectives on device memory must give what they give on the host's, which the chapter coll
 * checks. */
#include "tests/mpi/device/gpu.h"

enum collective {
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALL_IN_PLACE,
    REDUCE,
    ALLREDUCE,
    ALLREDUCE_IN_PLACE,
    IALLREDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
    REDUCE_LOCAL,
    COLLECTIVE_COUNT
};

/* Both buffers have room for COUNT elements from each rank. */
static void call(enum collective which, const void *out, void *in, int count, MPI_Datatype type,
                 MPI_Op op)
{
    int root = size - 1;
    MPI_Request request;
    switch (which) {
    case BCAST:
        MPI_Bcast(in, count, type, root, WORLD);
        break;
    case GATHER:
        MPI_Gather(out, count, type, in, count, type, root, WORLD);
        break;
    case SCATTER:
        MPI_Scatter(out, count, type, in, count, type, root, WORLD);
        break;
    case ALLGATHER:
        MPI_Allgather(out, count, type, in, count, type, WORLD);
        break;
    case ALLGATHERV:
        MPI_Allgatherv(out, count - 1, type, in, ints_from(count - 1, 0, size),
                       ints_from(root * count, -count, size), type, WORLD);
        break;
    case ALLTOALL:
    case ALLTOALL_IN_PLACE:
        MPI_Alltoall(which == ALLTOALL ? out : MPI_IN_PLACE, count, type, in, count, type, WORLD);
        break;
    case REDUCE:
        MPI_Reduce(out, in, count, type, op, root, WORLD);
        break;
    case ALLREDUCE:
    case ALLREDUCE_IN_PLACE:
        MPI_Allreduce(which == ALLREDUCE ? out : MPI_IN_PLACE, in, count, type, op, WORLD);
        break;
    case IALLREDUCE:
        MPI_Iallreduce(out, in, count, type, op, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case REDUCE_SCATTER:
        MPI_Reduce_scatter_block(out, in, count, type, op, WORLD);
        break;
    case SCAN:
        MPI_Scan(out, in, count, type, op, WORLD);
        break;
    case EXSCAN:
        MPI_Exscan(out, in, count, type, op, WORLD);
        break;
    default:
        MPI_Reduce_local(out, in, count, type, op);
    }
}

static void compare_with_host(enum place from, enum place to, int count, MPI_Datatype type,
                              MPI_Op op)
{
    MPI_Aint extent;
    MPI_Type_get_extent(type, &(MPI_Aint){0}, &extent);
    size_t length = extent * count * size;
    const void *contents = gpu_copy_of(ON_HOST, noise(rank), length);
    const void *out = gpu_copy_of(from, contents, length);
    void *expected = gpu_zeros(ON_HOST, length);
    void *in = gpu_zeros(to, length);
    for (enum collective which = 0; which < COLLECTIVE_COUNT; which++) {
        gpu_write(expected, noise(size + rank), length);
        gpu_write(in, expected, length);
        call(which, contents, expected, count, type, op);
        call(which, out, in, count, type, op);
        if (!gpu_holds(in, expected, length))
            case_fail(__FILE__, __LINE__, "collective %d of %d elements differs", which, count);
    }
    CHECK(gpu_holds(out, contents, length));
    gpu_free_all();
}

CASE(collectives_take_device_buffers, 1)
{
    compare_with_host(ON_DEVICE, ON_DEVICE, 3, MPI_UNSIGNED, MPI_SUM);
    compare_with_host(ON_DEVICE, ON_DEVICE, 70001, MPI_UNSIGNED, MPI_SUM);
    compare_with_host(MANAGED, MANAGED, 1001, MPI_UINT64_T, MPI_MAX);
}

/* Ranks cannot see where the others' buffers are, so that must not decide on an algorithm. */
CASE(each_rank_may_have_its_buffers_in_another_place, 1)
{
    enum place from = rank % PLACE_COUNT;
    enum place to = (rank + 1) % PLACE_COUNT;
    compare_with_host(from, to, 3, MPI_UNSIGNED, MPI_SUM);
    compare_with_host(from, to, 70001, MPI_UNSIGNED, MPI_SUM);
    from = rank == 0 ? ON_DEVICE : ON_HOST;
    compare_with_host(from, from, 3, MPI_UNSIGNED, MPI_SUM);
    compare_with_host(from, from, 20001, MPI_UNSIGNED, MPI_SUM);
}

static void add_every_other(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i += 2)
        ((unsigned *)inout)[i] += ((unsigned *)in)[i];
}

CASE(a_user_operation_gets_host_memory_and_gaps_stay, 1)
{
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_every_other, false, &op);
    compare_with_host(ON_DEVICE, ON_DEVICE, 3, type, op);
    compare_with_host(ON_DEVICE, ON_DEVICE, 5001, type, op);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

CASE(a_persistent_reduction_reads_the_device_at_each_start, 1)
{
    enum {
        COUNT = 1001,
        LENGTH = COUNT * sizeof(int)
    };
    void *out = gpu_zeros(ON_DEVICE, LENGTH);
    void *in = gpu_zeros(ON_DEVICE, LENGTH);
    MPI_Request request;
    MPI_Allreduce_init(out, in, COUNT, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 3; round++) {
        gpu_write(out, ints_from(round, 1, COUNT), LENGTH);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(gpu_holds(in, ints_from(round * size, size, COUNT), LENGTH));
    }
    MPI_Request_free(&request);
    gpu_free_all();
}
