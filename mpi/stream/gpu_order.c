#include "mpi/stream/gpu_order.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/device/pinned.h"
#include "mpi/object/info.h"

#include <stdlib.h>

struct flags {
    _Atomic uint32_t reached;
    _Alignas(128) _Atomic uint32_t released;
};

struct gpu_order {
    struct device_queue *queue;
    struct pinned *block;
    struct flags *flags; /* in the block */
    uint32_t last_ticket;
};

/* TEXT has the pointer's bytes, as MPIX_Info_set_hex writes them. */
static bool parse_pointer(const char *text, void **pointer)
{
    unsigned char bytes[sizeof *pointer];
    size_t digits = 2 * sizeof bytes;
    if (!text || strlen(text) != digits || strspn(text, "0123456789abcdefABCDEF") != digits)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    memcpy((void *)pointer, bytes, sizeof bytes);
    return true;
}

static int create(const char *type, const char *value, struct gpu_order **order)
{
    if (strcmp(type, "cudaStream_t") != 0)
        return fail(MPI_ERR_UNSUPPORTED_OPERATION,
                    "info asks for a stream of type %s, but the only type is cudaStream_t",
                    text_excerpt(bytes_of(type)).text);
    void *stream;
    if (!parse_pointer(value, &stream))
        return fail(MPI_ERR_INFO_VALUE,
                    "info's key \"value\" is not a cudaStream_t, as MPIX_Info_set_hex sets one");
    struct device_queue *queue = device_queue_wrap(stream);
    struct pinned *block = queue ? pinned_take_surely(queue, sizeof(struct flags)) : NULL;
    if (!block) {
        free(queue);
        return fail(MPI_ERR_OTHER, "cannot use the cudaStream_t in info: %s", device_last_error());
    }
    struct flags *flags = (struct flags *)block->memory;
    flags->reached = flags->released = 0;
    *order = memory_zeroed(1, sizeof **order);
    **order = (struct gpu_order){.queue = queue, .block = block, .flags = flags};
    return MPI_SUCCESS;
}

int gpu_order_create(struct info *info, struct gpu_order **order)
{
    char *type = info_get(info, "type");
    char *value = info_get(info, "value");
    *order = NULL;
    int code = type ? create(type, value, order) : MPI_SUCCESS;
    free(type);
    free(value);
    return code;
}

void gpu_order_destroy(struct gpu_order *order)
{
    if (!order)
        return;
    pinned_give(order->block);
    free(order->queue);
    free(order);
    pinned_trim(false);
}

uint32_t gpu_order_signal(struct gpu_order *order)
{
    device_queue_write(order->queue, &order->flags->reached, ++order->last_ticket);
    return order->last_ticket;
}

void gpu_order_hold(struct gpu_order *order)
{
    device_queue_wait(order->queue, &order->flags->released, order->last_ticket);
}

void gpu_order_finish(struct gpu_order *order)
{
    device_queue_finish(order->queue);
}

bool gpu_order_has_reached(const struct gpu_order *order, uint32_t ticket)
{
    return (int32_t)(order->flags->reached - ticket) >= 0;
}

void gpu_order_release(struct gpu_order *order, uint32_t ticket)
{
    order->flags->released = ticket;
}

int gpu_staging_pack(struct gpu_staging *staging, struct gpu_order *order, struct payload buffer,
                     bool is_received)
{
    if (!payload_is_on_device(&buffer))
        return MPI_SUCCESS;
    staging->packed = pinned_take_surely(order->queue, buffer.size);
    if (!staging->packed)
        return fail(MPI_ERR_NO_MEM, "cannot pin %zu bytes for buf: %s", buffer.size,
                    device_last_error());
    payload_enqueue_copy(order->queue, FROM_DEVICE, &buffer, 0, staging->packed->memory,
                         buffer.size);
    if (is_received) {
        staging->received = buffer;
        object_retain(buffer.type);
    }
    return MPI_SUCCESS;
}

void gpu_staging_mirror(struct gpu_staging *staging, struct gpu_order *order,
                        struct payload operands, struct payload result)
{
    staging->operands = mirror_create(&operands, 1, order->queue);
    staging->result = mirror_create(&result, 1, order->queue);
    mirror_enqueue(staging->operands, order->queue, FROM_DEVICE);
}

void gpu_staging_store(const struct gpu_staging *staging, struct gpu_order *order)
{
    if (staging->received.size > 0)
        payload_enqueue_copy(order->queue, TO_DEVICE, &staging->received, 0,
                             staging->packed->memory, staging->received.size);
    mirror_enqueue(staging->result, order->queue, TO_DEVICE);
}

void gpu_staging_free(struct gpu_staging *staging)
{
    pinned_give(staging->packed);
    object_release(staging->received.type);
    mirror_destroy(staging->operands);
    mirror_destroy(staging->result);
}
