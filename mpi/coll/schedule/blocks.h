/* blocks: a buffer with one block for each peer, in any of the ways that MPI describes one. It
 * points into the caller's arrays, and so lasts only while a schedule is built, unless it is kept.
 */
#pragma once

#include "mpi/coll/schedule/schedule.h"
#include "mpi/device/device.h"

struct peer_blocks {
    enum {
        BLOCKS_SINGLE,  /* the same block for every peer */
        BLOCKS_REGULAR, /* one after the other */
        BLOCKS_VARYING, /* with counts, and displacements in extents */
        BLOCKS_TYPED,   /* with counts, types, and displacements in bytes */
        BLOCKS_LISTED,  /* the buffer is an array of payloads; see blocks_keep */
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

struct payload blocks_uneven_at(const struct peer_blocks *blocks, int index);

static inline struct payload blocks_at(const struct peer_blocks *blocks, int index)
{
    if (blocks->kind == BLOCKS_SINGLE || blocks->kind == BLOCKS_REGULAR)
        return blocks_range(blocks, blocks->kind == BLOCKS_REGULAR ? index : 0, 1);
    if (blocks->kind == BLOCKS_LISTED)
        return ((const struct payload *)blocks->buffer)[index];
    return blocks_uneven_at(blocks, index);
}

size_t blocks_total_size(const struct peer_blocks *blocks, int peer_count);

const struct peer_blocks *blocks_copy(struct schedule *schedule, const struct peer_blocks *blocks,
                                      int peer_count);

/* The same blocks, in a form that lasts as long as the schedule. */
static inline const struct peer_blocks *
blocks_keep(struct schedule *schedule, const struct peer_blocks *blocks, int peer_count)
{
    return schedule_is_blocking(schedule) ? blocks : blocks_copy(schedule, blocks, peer_count);
}

/* The same blocks in host memory; see schedule_mirror. Call it if device_may_be_in_use. */
const struct peer_blocks *blocks_mirror(struct schedule *schedule, const struct peer_blocks *blocks,
                                        int peer_count, enum buffer_use use);
