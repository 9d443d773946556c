#include "mpi/transport/ofi/frame_pool.h"

#include "base/memory.h"
#include "mpi/transport/ofi/channel.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    SMALL_SIZE = 2 << 10,
    /* It holds a message of 64 KiB with its headers. */
    LARGE_SIZE_FOR_HARDWARE = 68 << 10,
    /* It just fills two of the pieces that Linux takes through its network stack at once. */
    LARGE_SIZE_FOR_SOFTWARE = 127 << 10,
    SLAB_SIZE = 4 * LARGE_SIZE_FOR_HARDWARE,
};

struct slab {
    struct list_link link;
    char *bytes;
    struct rdma_region *region; /* or NULL */
    struct frame frames[];
};

static size_t size_of(enum frame_class class)
{
    if (class == FRAME_SMALL)
        return SMALL_SIZE;
    return provider.is_hardware ? LARGE_SIZE_FOR_HARDWARE : LARGE_SIZE_FOR_SOFTWARE;
}

size_t frame_capacity(enum frame_class class)
{
    return MIN(size_of(class), provider.info->ep_attr->max_msg_size);
}

static void free_slab(struct slab *slab)
{
    region_close(slab->region);
    munmap(slab->bytes, SLAB_SIZE);
    free(slab);
}

/* A NIC keeps the pages that it was given, so no fork may make us copy them. */
static int add_slab(struct ofi_channel *channel, enum frame_class class, struct error *err)
{
    char *bytes = mmap(NULL, SLAB_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return error_from_errno(err, "cannot allocate buffers");
    madvise(bytes, SLAB_SIZE, MADV_DONTFORK);
    size_t count = SLAB_SIZE / size_of(class);
    struct slab *slab = memory_zeroed(1, sizeof *slab + count * sizeof *slab->frames);
    slab->bytes = bytes;
    /* A NIC's provider would otherwise register for each send. But a region that is bound to the
     * endpoint could not be closed while receives are posted. */
    bool is_wise = provider.is_hardware && !provider_demands(FI_MR_ENDPOINT);
    if (is_wise || provider_demands(FI_MR_LOCAL)) {
        struct rdma_buffer whole = {bytes, SLAB_SIZE, RDMA_HOST};
        slab->region = region_open(channel, whole, FI_SEND | FI_RECV | FI_READ | FI_WRITE, err);
        if (!slab->region) {
            free_slab(slab);
            return -1;
        }
    }
    list_append(&channel->pool.slabs, &slab->link);
    for (size_t i = 0; i < count; i++) {
        slab->frames[i] = (struct frame){.bytes = bytes + i * size_of(class),
                                         .capacity = frame_capacity(class),
                                         .descriptor = region_descriptor(slab->region)};
        list_append(&channel->pool.free[class], &slab->frames[i].op.link);
    }
    return 0;
}

struct frame *frame_take(struct ofi_channel *channel, enum frame_class class, struct error *err)
{
    struct list *spare = &channel->pool.free[class];
    if (UNLIKELY(!spare->first) && add_slab(channel, class, err) < 0)
        return NULL;
    struct frame *frame = CONTAINER_OF(spare->first, struct frame, op.link);
    list_remove(spare, &frame->op.link);
    frame->size = 0;
    return frame;
}

/* It is used first again, while it is in the cache. */
void frame_give_back(struct ofi_channel *channel, struct frame *frame)
{
    bool is_large = frame->capacity == frame_capacity(FRAME_LARGE);
    list_prepend(&channel->pool.free[is_large ? FRAME_LARGE : FRAME_SMALL], &frame->op.link);
}

void frame_pool_free(struct frame_pool *pool)
{
    LIST_EACH (slab, &pool->slabs, struct slab, link)
        free_slab(slab);
    *pool = (struct frame_pool){0};
}
