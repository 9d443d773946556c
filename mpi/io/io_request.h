/* io_request: what one rank has for one block of the file, on its way to that block's aggregator.
 *
 * A label says how large it is. Then come its strided extents, which say where the data goes, and
 * the data. That part is sent synchronously, so that once all ranks' requests are done, every
 * aggregator has seen all of its labels. */
#pragma once

#include "mpi/io/access.h"

struct label {
    size_t strided_extent_count;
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
struct io_request {
    struct label label;
    struct buffer contents;
    struct transfer label_transfer;
    struct transfer transfer;
};

/* Takes the bytes from the DONEth on that ACCESS has in the block at PLACE, and returns how many
 * those are. The runs must ascend. A failure shows in the access. */
size_t io_request_pack(struct io_request *io_request, struct io_access *access, size_t done,
                       MPI_Offset place, size_t block_size);

/* Under the VCI's lock. */
void io_request_send(struct io_request *io_request, struct comm *comm, int rank, int label_tag,
                     int tag);

static inline bool io_request_is_done(const struct io_request *io_request)
{
    return transfer_is_done(&io_request->label_transfer) && transfer_is_done(&io_request->transfer);
}
