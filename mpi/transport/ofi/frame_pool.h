/* frame_pool: a channel's buffers for frames. They are registered in slabs, and never given back
 * while the channel is open. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"

/* The same at all ranks, since they have one provider. */
size_t frame_capacity(enum frame_class class);

/* The frame is empty. NULL: see ERR. */
struct frame *frame_take(struct ofi_channel *channel, enum frame_class class, struct error *err);

void frame_give_back(struct ofi_channel *channel, struct frame *frame);

/* The channel is closed. */
void frame_pool_free(struct frame_pool *pool);
