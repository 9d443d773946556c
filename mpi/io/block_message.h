/* block_message: what one rank has for one block of the file, on its way to that block's
 * aggregator.
 *
 * A header says how large it is. Then come its strided extents, which say where the data goes, and
 * the data. That part is sent synchronously, so that once all ranks' messages are done, every
 * aggregator has seen all of its headers. */
#pragma once

#include "mpi/io/access.h"

struct block_header {
    size_t extent_count;
    size_t size; /* of the strided extents and the data */
};

/* COUNT runs that lie a STRIDE apart, counted from the block's start. */
struct strided_extent {
    uint32_t first;
    uint32_t length;
    uint32_t stride;
    uint32_t count;
};

/* Starts zeroed, and can be used again once it is done. */
struct block_message {
    struct block_header header;
    struct buffer contents;
    struct transfer header_transfer;
    struct transfer transfer;
};

/* Takes some of the bytes from the DONEth on that ACCESS has in the block at POSITION, and returns
 * how many. The runs must ascend. A failure shows in the access. */
size_t block_message_pack(struct block_message *message, struct io_access *access, size_t done,
                          MPI_Offset position, size_t block_size);

/* Under the VCI's lock. */
void block_message_send(struct block_message *message, struct comm *comm, int rank, int header_tag,
                        int tag);

static inline bool block_message_is_done(const struct block_message *message)
{
    return transfer_is_done(&message->header_transfer) && transfer_is_done(&message->transfer);
}
