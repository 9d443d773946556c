/* Large messages between device blocks, which go by IPC inside a node. On the stand-in,
 * tests/e2e/test_runtime_device.py also checks what these cases make the library open. */
#include "tests/mpi/device/gpu.h"

static void shift(const void *out, void *in, int length)
{
    MPI_Sendrecv(out, length, MPI_BYTE, next_rank(), 0, in, length, MPI_BYTE, previous_rank(), 0,
                 WORLD, MPI_STATUS_IGNORE);
}

CASE(messages_lie_at_offsets_into_one_block, 2)
{
    enum {
        PARTS = 4,
        LENGTH = PARTS * LARGE
    };
    const unsigned char *out = gpu_copy_of(ON_DEVICE, noise(rank), LENGTH);
    unsigned char *in = gpu_zeros(ON_DEVICE, LENGTH);
    for (size_t i = 0; i < PARTS; i++)
        shift(out + i * LARGE, in + (PARTS - 1 - i) * LARGE, LARGE);
    for (size_t i = 0; i < PARTS; i++)
        CHECK(gpu_holds(in + (PARTS - 1 - i) * LARGE, noise(previous_rank()) + i * LARGE, LARGE));
    gpu_free_all();
}

enum {
    BLOCKS = 12,
    BLOCK = 1 << 18,
};

/* For a small MPIR_CVAR_GPU_IPC_CACHE_SIZE. All are in flight at once, and the second round needs
 * those again that have been closed. */
CASE(more_blocks_are_used_than_the_cache_holds, 2)
{
    void *out[BLOCKS];
    void *in[BLOCKS];
    MPI_Request requests[2 * BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        out[i] = gpu_copy_of(ON_DEVICE, noise(i), BLOCK);
        in[i] = gpu_zeros(ON_DEVICE, BLOCK);
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < BLOCKS; i++) {
            MPI_Irecv(in[i], BLOCK, MPI_BYTE, previous_rank(), 0, WORLD, &requests[i]);
            MPI_Isend(out[(i + round) % BLOCKS], BLOCK, MPI_BYTE, next_rank(), 0, WORLD,
                      &requests[BLOCKS + i]);
        }
        MPI_Waitall(2 * BLOCKS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < BLOCKS; i++)
            CHECK(gpu_holds(in[i], noise((i + round) % BLOCKS), BLOCK));
    }
    gpu_free_all();
}

/* With equal sizes the addresses come back. With others, a block overlaps several older ones. */
CASE(blocks_are_freed_and_allocated_again, 2)
{
    const int multiples[] = {1, 1, 1, 3, 1, 2};
    for (int round = 0; round < (int)COUNT_OF(multiples); round++) {
        int length = multiples[round] * LARGE;
        const void *out = gpu_copy_of(ON_DEVICE, noise(round), length);
        void *in = gpu_zeros(ON_DEVICE, length);
        shift(out, in, length);
        CHECK(gpu_holds(in, noise(round), length));
        gpu_free_all();
    }
}

/* The blocks are so small that they share a page of the device's. */
CASE(a_block_follows_a_neighbour_that_has_been_freed, 2)
{
    const void *out = gpu_copy_of(ON_DEVICE, noise(rank), BLOCK);
    void *in[3];
    for (size_t i = 0; i < COUNT_OF(in); i++)
        in[i] = gpu_zeros(ON_DEVICE, BLOCK);
    for (size_t i = 0; i < COUNT_OF(in); i++) {
        shift(out, in[i], BLOCK);
        CHECK(gpu_holds(in[i], noise(previous_rank()), BLOCK));
        gpu_free(in[i]);
    }
    gpu_free_all();
}
