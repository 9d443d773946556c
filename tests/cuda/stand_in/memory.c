/* Allocating, freeing and describing memory. */
#include "tests/cuda/stand_in/blocks.h"
#include "tests/cuda/stand_in/streams.h"

#include <sys/mman.h>
#include <unistd.h>

/* It holds the storage of all device blocks, so that their number takes no descriptors. */
static int file = -1;
static off_t file_size;

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    struct block *block = block_create_on_device(BLOCK_DEVICE, size);
    if (!block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (file < 0)
        file = memfd_create("device memory", MFD_CLOEXEC);
    block->origin = (struct origin){getpid(), file, file_size, block->address, size};
    file_size += (off_t)storage_length(size);
    if (ftruncate(file, file_size) < 0)
        driver_fail("cannot grow the device's memory: %m");
    block->storage = storage_map(file, &block->origin);
    *address = block->address;
    return CUDA_SUCCESS;
}

/* From mmap, so that a use after the free faults. */
static CUresult allocate_on_host(enum block_kind kind, size_t size, void **memory)
{
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory == MAP_FAILED)
        return size == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
    block_create(kind, (CUdeviceptr)*memory, size);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags != CU_MEM_ATTACH_GLOBAL)
        return CUDA_ERROR_INVALID_VALUE;
    void *memory;
    CUresult result = allocate_on_host(BLOCK_MANAGED, size, &memory);
    *address = (CUdeviceptr)memory;
    return result;
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    return allocate_on_host(BLOCK_PINNED, size, memory);
}

CUresult cuMemHostRegister_v2(void *memory, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    if (block_find((CUdeviceptr)memory) || block_find((CUdeviceptr)memory + size - 1))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    block_create(BLOCK_REGISTERED, (CUdeviceptr)memory, size);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_find((CUdeviceptr)memory);
    if (flags != 0 || !block || block_is_on_device(block))
        return CUDA_ERROR_INVALID_VALUE;
    *address = (CUdeviceptr)memory;
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address, enum block_kind kind)
{
    struct block *block = block_find(address);
    if (!block || block->address != address || block->kind != kind)
        driver_fail("%#llx is not the start of such a block", address);

    /* A cuMemcpy that has returned may not have landed, and its caller may free the block. */
    stream_finish(default_stream(block->context));
    block_check_unused(block);
    /* A real free may wait for the whole device, which is how it can deadlock. */
    streams_finish(block->context);
    block_destroy(block);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_find(address);
    return release(address, block && block->kind == BLOCK_MANAGED ? BLOCK_MANAGED : BLOCK_DEVICE);
}

CUresult cuMemFreeHost(void *memory)
{
    ENTER(NEEDS_CONTEXT);
    return release((CUdeviceptr)memory, BLOCK_PINNED);
}

CUresult cuMemHostUnregister(void *memory)
{
    ENTER(NEEDS_CONTEXT);
    return release((CUdeviceptr)memory, BLOCK_REGISTERED);
}

/* A real driver may leave the range of plain memory as it was, so this one does. */
static void describe(const struct block *block, CUpointer_attribute attribute, void *value)
{
    CUmemorytype type = block_is_on_device(block) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = block ? block->context : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(CUmemorytype *)value = block ? type : 0;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(uint64_t *)value = block ? block->id : 0;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = block && block->kind == BLOCK_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = block ? block->context->device : -2;
        break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        /* The manual says only "boolean", so callers must zero whatever is wider. */
        *(bool *)value = block && block->kind == BLOCK_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        if (block)
            *(CUdeviceptr *)value = block->address;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        if (block)
            *(size_t *)value = block->size;
        break;
    default:
        driver_fail("the stand-in lacks the attribute %d", attribute);
    }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    ENTER(NEEDS_INIT);
    const struct block *block = block_find(address);
    for (unsigned i = 0; i < count; i++)
        describe(block, attributes[i], values[i]);
    return CUDA_SUCCESS;
}
