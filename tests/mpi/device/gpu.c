#include "tests/mpi/device/gpu.h"

#include "base/hash.h"
#include "base/list.h"

#include <stdlib.h>

enum {
    SEED_LIMIT = 1 << 16
};

struct allocation {
    struct list_link link;
    enum place place;
    void *buffer;
};

static struct list allocations;

CUdevice gpu_start(void)
{
    static CUdevice device = -1;
    if (device < 0)
        device = cuda_use_device(rank);
    return device;
}

static void *allocate(enum place place, size_t length)
{
    CUdeviceptr address;
    void *pinned;
    switch (place) {
    case ON_DEVICE:
        CUDA(cuMemAlloc_v2(&address, length));
        return pointer_to(address);
    case MANAGED:
        CUDA(cuMemAllocManaged(&address, length, CU_MEM_ATTACH_GLOBAL));
        return pointer_to(address);
    case PINNED:
        CUDA(cuMemHostAlloc(&pinned, length, 0));
        return pinned;
    default:
        return malloc(length);
    }
}

void *gpu_copy_of(enum place place, const void *contents, size_t length)
{
    gpu_start();
    struct allocation *allocation = malloc(sizeof *allocation);
    CHECK(allocation);
    allocation->place = place;
    allocation->buffer = allocate(place, length > 0 ? length : 1);
    list_append(&allocations, &allocation->link);
    gpu_write(allocation->buffer, contents, length);
    return allocation->buffer;
}

void *gpu_zeros(enum place place, size_t length)
{
    CHECK(length <= LARGEST);
    return gpu_copy_of(place, zeros(), length);
}

static void release(struct allocation *allocation)
{
    if (allocation->place == ON_HOST)
        free(allocation->buffer);
    else if (allocation->place == PINNED)
        CUDA(cuMemFreeHost(allocation->buffer));
    else
        CUDA(cuMemFree_v2((CUdeviceptr)allocation->buffer));
    list_remove(&allocations, &allocation->link);
    free(allocation);
}

void gpu_free(void *buffer)
{
    LIST_EACH (allocation, &allocations, struct allocation, link)
        if (allocation->buffer == buffer)
            release(allocation);
}

void gpu_free_all(void)
{
    LIST_EACH (allocation, &allocations, struct allocation, link)
        release(allocation);
}

void gpu_write(void *buffer, const void *contents, size_t length)
{
    CUDA(cuMemcpy((CUdeviceptr)buffer, (CUdeviceptr)contents, length));
    CUDA(cuStreamSynchronize(NULL));
}

bool gpu_holds(const void *buffer, const void *expected, size_t length)
{
    static unsigned char found[LARGEST];
    CHECK(length <= sizeof found);
    gpu_write(found, buffer, length);
    return memcmp(found, expected, length) == 0;
}

const unsigned char *noise(int seed)
{
    static uint64_t words[(LARGEST + SEED_LIMIT) / sizeof(uint64_t) + 1];
    CHECK(seed < SEED_LIMIT);
    if (!words[0])
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = hash_scramble(i + 1);
    return (unsigned char *)words + seed;
}

const unsigned char *zeros(void)
{
    static unsigned char bytes[LARGEST];
    return bytes;
}

int *ints_from(int first, int step, int count)
{
    int *ints = case_allocate(count, sizeof *ints);
    for (int i = 0; i < count; i++)
        ints[i] = first + i * step;
    return ints;
}
