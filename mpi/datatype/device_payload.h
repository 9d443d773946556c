/* device_payload: payloads in GPU memory, which the host cannot touch.
 *
 * Such a payload always has a type: if its bytes are contiguous, that is `device_bytes`. So every
 * short cut for plain bytes passes it by, and it ends up in datatype_pack or datatype_unpack. Those
 * ask the driver where a buffer with any other type lies. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/device/device.h"

extern HIDDEN struct datatype device_bytes;

bool device_payload_is_at(const void *address);

/* PAYLOAD comes from payload_of or payload_bytes, and may lie in any memory of this process. */
HOT struct payload payload_locate(struct payload payload)
{
    if (device_may_be_in_use() && !payload.type && payload.size > 0 &&
        device_payload_is_at(payload.base))
        payload.type = &device_bytes;
    return payload;
}

/* payload_of, for a buffer of the user's. */
HOT struct payload payload_of_user(const void *buffer, MPI_Count count, struct datatype *type)
{
    return payload_locate(payload_of(buffer, count, type));
}

/* While this is set, payload_locate does not ask the driver in this thread. */
void payload_assume_host(bool is_assumed);

/* The functions below take a payload that has been located. */

/* Whether any of it is in device memory. If so, MEMORY is set to that. */
bool payload_find_device(const struct payload *payload, struct device_memory *memory);

static inline bool payload_is_on_device(const struct payload *payload)
{
    struct device_memory ignored;
    return UNLIKELY(payload->type) && device_may_be_in_use() &&
           (payload->type == &device_bytes || payload_find_device(payload, &ignored));
}

/* A queue on the payload's device, or NULL if it is all in host memory. */
struct device_queue *payload_take_queue(const struct payload *payload);

enum copy_direction {
    FROM_DEVICE,
    TO_DEVICE,
};

/* Starts to copy between PACKED, and LENGTH bytes of PAYLOAD from OFFSET on. */
void payload_enqueue_copy(struct device_queue *queue, enum copy_direction direction,
                          const struct payload *payload, size_t offset, char *packed,
                          size_t length);

/* The same, where each byte has its counterpart SHIFT bytes further on. */
void payload_enqueue_shifted(struct device_queue *queue, enum copy_direction direction,
                             const struct payload *payload, size_t offset, MPI_Aint shift,
                             size_t length);

/* Packs a payload that is on a device. The caller gives the block back. */
struct pinned *payload_pack_pinned(const struct payload *payload);

/* For datatype_pack and datatype_unpack. False, with nothing done, for a buffer in host memory. */
bool device_payload_move(enum copy_direction direction, const struct datatype *type,
                         const void *buffer, size_t offset, char *packed, size_t length);

/* For payload_copy of two payloads that have types. False likewise. */
bool device_payload_copy(const struct payload *to, const struct payload *from, size_t size);

/* The lowest address of a payload that is not empty, and how many bytes lie up to its highest. */
struct payload payload_span(const struct payload *payload);
