/* gpu_order: puts the work of a stream's thread in the order of a GPU stream of the program's.
 *
 * For each piece of work, the GPU stream writes a ticket to a flag when it gets there, and may then
 * wait until the thread has written that ticket to another. The driver may hold a lock while it
 * waits for the GPU stream, and so for that thread. So the thread only asks it where a buffer with
 * gaps lies, and data is staged by copies on the GPU stream, which the program's thread enqueues.
 */
#pragma once

#include "mpi/datatype/mirror.h"

struct gpu_order;
struct info;

/* From MPICH's keys "type" and "value". Sets *ORDER to NULL if INFO asks for a CPU stream. */
int gpu_order_create(struct info *info, struct gpu_order **order);

/* The GPU stream must have reached the last ticket, and hold at none. Accepts NULL. */
void gpu_order_destroy(struct gpu_order *order);

/* For the program's thread. The first returns the next ticket. The second holds the GPU stream
 * until the last one is released. */
uint32_t gpu_order_signal(struct gpu_order *order);
void gpu_order_hold(struct gpu_order *order);

/* Waits for all work on the GPU stream, the program's too. */
void gpu_order_finish(struct gpu_order *order);

/* For the stream's thread. */
bool gpu_order_has_reached(const struct gpu_order *order, uint32_t ticket);
void gpu_order_release(struct gpu_order *order, uint32_t ticket);

/* The host memory that stands in for a call's buffers on a GPU. Starts zeroed. */
struct gpu_staging {
    struct pinned *packed; /* of a message */
    struct payload received;
    struct mirror *operands; /* of a reduction */
    struct mirror *result;
};

/* Enqueues the copy of a message's BUFFER to `packed`, unless it is in host memory. A receive needs
 * that too, since the whole buffer is copied back however short the message is. */
int gpu_staging_pack(struct gpu_staging *staging, struct gpu_order *order, struct payload buffer,
                     bool is_received);

/* Makes mirrors for those of a reduction's buffers that need one, and enqueues the operands' copy.
 */
void gpu_staging_mirror(struct gpu_staging *staging, struct gpu_order *order,
                        struct payload operands, struct payload result);

/* Enqueues the copy of what was received or computed. */
void gpu_staging_store(const struct gpu_staging *staging, struct gpu_order *order);

/* Once the GPU stream has passed all those copies. */
void gpu_staging_free(struct gpu_staging *staging);
