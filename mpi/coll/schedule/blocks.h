/* blocks: a buffer with one block for each peer, in any of the ways that MPI describes one. It
 * points into the caller's arrays, and so is used only while a schedule is built. */
#pragma once

#include "mpi/coll/schedule/schedule.h"

struct peer_blocks {
    enum {
        BLOCKS_SINGLE,  /* the same block for every peer */
        BLOCKS_REGULAR, /* one after the other */
        BLOCKS_VARYING, /* with counts, and displacements in extents */
        BLOCKS_TYPED,   /* with counts, types, and displacements in bytes */
    } kind;
    const void *buffer;
    MPI_Count count;
    struct datatype *type;
    struct numbers counts;
    struct numbers displacements;
    const struct abi_handles *types;
};

static inline struct peer_blocks blocks_single(const void *buffer, MPI_Count count,
                                               struct datatype *type)
{
    return (struct peer_blocks){BLOCKS_SINGLE, buffer, .count = count, .type = type};
}

static inline struct peer_blocks blocks_regular(const void *buffer, MPI_Count count,
                                                struct datatype *type)
{
    return (struct peer_blocks){BLOCKS_REGULAR, buffer, .count = count, .type = type};
}

static inline struct peer_blocks blocks_varying(const void *buffer, struct numbers counts,
                                                struct numbers displacements, struct datatype *type)
{
    return (struct peer_blocks){BLOCKS_VARYING, buffer, .type = type, .counts = counts,
                                .displacements = displacements};
}

static inline struct peer_blocks blocks_typed(const void *buffer, struct numbers counts,
                                              struct numbers displacements,
                                              const struct abi_handles *types)
{
    return (struct peer_blocks){BLOCKS_TYPED, buffer, .counts = counts,
                                .displacements = displacements, .types = types};
}

/* Says what the arguments are called in an error. */
enum block_side {
    SIDE_SEND,
    SIDE_RECEIVE,
};

/* The other functions need blocks that have passed this. */
int blocks_check(const struct peer_blocks *blocks, int peer_count, enum block_side side);

/* Fails if a rank's own block has the same address in the send and the receive buffer. */
int blocks_check_aliasing(const struct peer_blocks *out, const struct peer_blocks *in, int rank);

/* Whether a rank's regular blocks have one size on both sides. If not, this adds a step that fails.
 * The rank should then take part as if in place, so that the others do not hang. */
bool blocks_have_same_size(struct schedule *schedule, const struct peer_blocks *out,
                           const struct peer_blocks *in);

struct payload blocks_at(const struct peer_blocks *blocks, int index);

/* Of regular blocks: the size of each, and COUNT of them from FIRST on. */
static inline size_t blocks_size(const struct peer_blocks *blocks)
{
    return (size_t)(blocks->count * blocks->type->size);
}

static inline struct payload blocks_range(const struct peer_blocks *blocks, int first, int count)
{
    const char *start = address_add(blocks->buffer, first * blocks->count * blocks->type->extent);
    return payload_of(start, count * blocks->count, blocks->type);
}

size_t blocks_total_size(const struct peer_blocks *blocks, int peer_count);
