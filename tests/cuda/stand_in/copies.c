/* Copies. Each is of rows, and a plain one has a single row. */
#include "tests/cuda/stand_in/blocks.h"
#include "tests/cuda/stand_in/streams.h"

#include <string.h>

/* CU_DEVICE_ATTRIBUTE_MAX_PITCH of current devices. */
#define PITCH_MAX INT32_MAX

struct end {
    CUdeviceptr address;
    size_t pitch;
    struct block *block; /* NULL for pageable memory */
};

struct copy {
    struct work work;
    struct end to;
    struct end from;
    size_t width;
    size_t height;
    char staged[];
};

static bool is_imported(const struct block *block)
{
    return block && block->kind == BLOCK_IMPORTED;
}

static void count_pending(struct block *block, int change)
{
    if (block)
        block->copies += change;
    if (is_imported(block))
        block->storage->importers_copies += change;
}

static void count_bytes(const struct block *to, const struct block *from, size_t size)
{
    if (is_imported(to) || is_imported(from))
        counts.bytes_by_ipc += size;
    else if (block_is_on_device(to) && block_is_on_device(from))
        counts.bytes_on_device += size;
    else if (block_is_on_device(to))
        counts.bytes_to_device += size;
    else if (block_is_on_device(from))
        counts.bytes_to_host += size;
}

static bool run_copy(struct work *work)
{
    const struct copy *copy = (struct copy *)work;
    char *to = block_bytes(copy->to.block, copy->to.address);
    const char *from = block_bytes(copy->from.block, copy->from.address);
    for (size_t row = 0; row < copy->height; row++)
        memmove(to + row * copy->to.pitch, from + row * copy->from.pitch, copy->width);
    count_pending(copy->to.block, -1);
    count_pending(copy->from.block, -1);
    count_bytes(copy->to.block, copy->from.block, copy->width * copy->height);
    return true;
}

static struct end end_at(CUdeviceptr address, size_t pitch, size_t width, size_t height)
{
    struct block *block = block_holding(address);
    size_t span = (height - 1) * pitch + width;
    if (block && span > block->address + block->size - address)
        driver_fail("%zu bytes at offset %llu leave a block of %zu", span, address - block->address,
                    block->size);
    return (struct end){address, pitch, block};
}

/* With STAGES, the single row is read at once, and only lands late. */
static void enqueue(struct stream *stream, struct end to, struct end from, size_t width,
                    size_t height, bool stages)
{
    struct copy *copy = driver_allocate(sizeof *copy + (stages ? width : 0));
    *copy = (struct copy){{.run = run_copy}, to, from, width, height};
    if (stages)
        copy->from.address = (CUdeviceptr)memcpy(copy->staged, pointer_to(from.address), width);
    count_pending(to.block, 1);
    count_pending(from.block, 1);
    stream_enqueue(stream, &copy->work);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    if (size == 0)
        return CUDA_SUCCESS;
    struct end target = end_at(to, 0, size, 1);
    struct end source = end_at(from, 0, size, 1);
    struct stream *stream = stream_of(NULL);
    bool lands_late =
        block_is_on_device(target.block) && (!source.block || block_is_on_device(source.block));
    enqueue(stream, target, source, size, 1, lands_late && !source.block);
    if (!lands_late)
        stream_finish(stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (size > 0)
        enqueue(stream_of(stream), end_at(to, 0, size, 1), end_at(from, 0, size, 1), size, 1,
                false);
    return CUDA_SUCCESS;
}

static struct end end_of_rows(const struct rows_end *end, const CUDA_MEMCPY2D *rows)
{
    CUdeviceptr start = end->type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)end->host : end->device;
    struct end result =
        end_at(start + end->y * end->pitch + end->x, end->pitch, rows->width, rows->height);
    CUmemorytype type =
        block_is_on_device(result.block) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    if (end->type != CU_MEMORYTYPE_UNIFIED && end->type != type)
        driver_fail("memory of type %d is said to be of type %d", type, end->type);
    return result;
}

static bool has_valid_pitch(const struct rows_end *end, size_t width)
{
    return end->pitch >= end->x + width && end->pitch <= PITCH_MAX;
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    if (!has_valid_pitch(&rows->to, rows->width) || !has_valid_pitch(&rows->from, rows->width))
        return CUDA_ERROR_INVALID_VALUE;
    if (rows->width > 0 && rows->height > 0)
        enqueue(stream_of(stream), end_of_rows(&rows->to, rows), end_of_rows(&rows->from, rows),
                rows->width, rows->height, false);
    return CUDA_SUCCESS;
}
