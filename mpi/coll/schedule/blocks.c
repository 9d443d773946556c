#include "mpi/coll/schedule/blocks.h"

#include "mpi/object/checks.h"

static const struct names {
    const char *buffer;
    const char *count;
    const char *type;
    const char *displacements;
} sides[] = {
    [SIDE_SEND] = {"sendbuf", "sendcount", "sendtype", "the array of send displacements"},
    [SIDE_RECEIVE] = {"recvbuf", "recvcount", "recvtype", "the array of receive displacements"},
};

static int check_even(const struct peer_blocks *blocks, int block_count, const struct names *names)
{
    int code = check_count(blocks->count, names->count);
    if (code || (code = check_type(blocks->type, names->type)))
        return code;
    MPI_Count total;
    if (__builtin_mul_overflow(blocks->count, block_count, &total))
        return fail(MPI_ERR_COUNT, "%s would be larger than any memory", names->buffer);
    return check_buffer(blocks->buffer, total, blocks->type, names->buffer);
}

static struct datatype *type_at(const struct peer_blocks *blocks, int index)
{
    if (blocks->kind == BLOCKS_TYPED)
        return abi_handles_find(blocks->types, OBJECT_DATATYPE, index);
    return blocks->type;
}

/* The type of an empty block is not looked at: programs put MPI_DATATYPE_NULL there. */
static int check_block(const struct peer_blocks *blocks, int index, const struct names *names)
{
    MPI_Count count = numbers_at(blocks->counts, index);
    if (count < 0)
        return fail(MPI_ERR_COUNT, "%ss[%d] is %ld", names->count, index, (long)count);
    if (count == 0)
        return MPI_SUCCESS;
    const struct datatype *type = type_at(blocks, index);
    if (!type || !type->committed)
        return fail(MPI_ERR_TYPE, "%ss[%d] is not a committed datatype", names->type, index);
    /* From MPI_BOTTOM, a displacement is an address. */
    const void *start = blocks->buffer;
    if (!start && blocks->kind == BLOCKS_TYPED)
        start = address_add(NULL, numbers_at(blocks->displacements, index));
    return check_buffer(start, count, type, names->buffer);
}

static int check_uneven(const struct peer_blocks *blocks, int peer_count, const struct names *names)
{
    if (peer_count == 0)
        return MPI_SUCCESS;
    if (!blocks->counts.items)
        return fail(MPI_ERR_ARG, "%ss is NULL", names->count);
    if (blocks->kind == BLOCKS_TYPED && !blocks->types)
        return fail(MPI_ERR_ARG, "%ss is NULL", names->type);
    int code = check_pointer(blocks->displacements.items, names->displacements);
    if (!code && blocks->kind == BLOCKS_VARYING)
        code = check_type(blocks->type, names->type);
    for (int index = 0; index < peer_count && !code; index++)
        code = check_block(blocks, index, names);
    return code;
}

int blocks_check(const struct peer_blocks *blocks, int peer_count, enum block_side side)
{
    if (blocks->kind == BLOCKS_SINGLE)
        return check_even(blocks, peer_count > 0, &sides[side]);
    if (blocks->kind == BLOCKS_REGULAR)
        return check_even(blocks, peer_count, &sides[side]);
    return check_uneven(blocks, peer_count, &sides[side]);
}

int blocks_check_aliasing(const struct peer_blocks *out, const struct peer_blocks *in, int rank)
{
    struct payload sent = blocks_at(out, rank);
    struct payload received = blocks_at(in, rank);
    if (sent.base == received.base && sent.type == received.type && sent.size && received.size)
        return fail(MPI_ERR_BUFFER, "sendbuf and recvbuf overlap; use MPI_IN_PLACE");
    return MPI_SUCCESS;
}

struct mismatch {
    struct schedule *schedule;
    size_t sent;
    size_t expected;
};

static void report_mismatch(void *state)
{
    const struct mismatch *mismatch = state;
    struct schedule *schedule = mismatch->schedule;
    schedule_mismatch(schedule, schedule->comm->rank, mismatch->sent, mismatch->expected);
}

bool blocks_have_same_size(struct schedule *schedule, const struct peer_blocks *out,
                           const struct peer_blocks *in)
{
    if (LIKELY(blocks_size(out) == blocks_size(in)))
        return true;
    struct mismatch *mismatch = schedule_allocate(schedule, sizeof *mismatch);
    *mismatch = (struct mismatch){schedule, blocks_size(out), blocks_size(in)};
    schedule_call(schedule, report_mismatch, mismatch);
    return false;
}

struct payload blocks_uneven_at(const struct peer_blocks *blocks, int index)
{
    MPI_Count count = numbers_at(blocks->counts, index);
    if (count == 0)
        return payload_bytes(NULL, 0);
    struct datatype *type = type_at(blocks, index);
    MPI_Aint unit = blocks->kind == BLOCKS_TYPED ? 1 : type->extent;
    MPI_Aint offset = numbers_at(blocks->displacements, index) * unit;
    return payload_of(address_add(blocks->buffer, offset), count, type);
}

size_t blocks_total_size(const struct peer_blocks *blocks, int peer_count)
{
    if (blocks->kind == BLOCKS_SINGLE || blocks->kind == BLOCKS_REGULAR)
        return peer_count * blocks_size(blocks);
    size_t total = 0;
    for (int index = 0; index < peer_count; index++)
        total += blocks_at(blocks, index).size;
    return total;
}

const struct peer_blocks *blocks_copy(struct schedule *schedule, const struct peer_blocks *blocks,
                                      int peer_count)
{
    struct peer_blocks *copy = schedule_allocate(schedule, sizeof *copy);
    *copy = *blocks;
    if (blocks->kind == BLOCKS_SINGLE || blocks->kind == BLOCKS_REGULAR) {
        schedule_hold(schedule, blocks->type);
        return copy;
    }
    struct payload *list = schedule_allocate(schedule, peer_count * sizeof *list);
    for (int index = 0; index < peer_count; index++) {
        list[index] = blocks_at(blocks, index);
        schedule_hold(schedule, list[index].type);
    }
    copy->kind = BLOCKS_LISTED;
    copy->buffer = list;
    return copy;
}

const struct peer_blocks *blocks_mirror(struct schedule *schedule, const struct peer_blocks *blocks,
                                        int peer_count, enum buffer_use use)
{
    struct peer_blocks *mirrored = schedule_allocate(schedule, sizeof *mirrored);
    *mirrored = *blocks;
    if (peer_count == 0)
        return mirrored;
    if (blocks->kind == BLOCKS_SINGLE || blocks->kind == BLOCKS_REGULAR) {
        MPI_Count count = blocks->count * (blocks->kind == BLOCKS_REGULAR ? peer_count : 1);
        mirrored->buffer =
            schedule_mirror_vector(schedule, blocks->buffer, count, blocks->type, use);
        return mirrored;
    }
    struct payload *parts = schedule_allocate(schedule, peer_count * sizeof *parts);
    for (int index = 0; index < peer_count; index++)
        parts[index] = blocks_at(blocks, index);
    /* Programs give counts that are only upper bounds, and expect the rest to stay. */
    mirrored->buffer =
        schedule_mirror(schedule, blocks->buffer, parts, peer_count, use | BUFFER_READ);
    return mirrored;
}
