/* aggregator: in a collective write, assembles one block of the file from the ranks' messages, one
 * at a time, and writes the bytes that they have filled. Calls that move messages are made under
 * the VCI's lock. */
#pragma once

#include "mpi/io/block_message.h"

/* Starts zeroed, but for the first three fields. */
struct aggregator {
    struct comm *comm;
    size_t block_size;
    int tag;

    int header_tag;
    enum {
        AGGREGATOR_IDLE,
        AGGREGATOR_LISTENING,
        AGGREGATOR_RECEIVING,
        AGGREGATOR_STOPPING,
    } stage;
    struct transfer transfer;
    struct block_header header;
    struct buffer contents;

    uint64_t *filled; /* a bit for each byte of the block, which follows in the same allocation */
    char *block;
    size_t first; /* only the bits between these two mean anything */
    size_t end;
};

void aggregator_listen(struct aggregator *aggregator, int header_tag);

/* Copies the CONTENTS of a message into the block. */
void aggregator_add(struct aggregator *aggregator, const struct block_header *header,
                    const void *contents);

/* Returns whether anything moved. ALL_SENT: no more headers will come, so it may become idle. */
bool aggregator_advance(struct aggregator *aggregator, bool all_sent, struct fault *fault);

/* Writes the block at POSITION, and empties it. */
void aggregator_flush(struct aggregator *aggregator, struct disk *disk, MPI_Offset position,
                      struct fault *fault);
void aggregator_free(struct aggregator *aggregator);
