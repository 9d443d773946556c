/* Moves bytes between a dataloop and their packed form. All of it is inlined into the two functions
 * at the end, so the direction is a constant in the loops. */
#include "mpi/datatype/block_lengths.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/datatype/shuffle.h"
#include "mpi/datatype/strided_copy.h"
#include "mpi/datatype/walk.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    SMALL_STRUCT = 256,
    STRUCT_BATCH = 32,
    LINE = 64,
    /* Packed columns may all fall in one set of the cache, which has at least this many ways. */
    COLUMN_BATCH = 8,
};

enum direction {
    PACK,
    UNPACK,
};

/* PIECE is as for copy_block. */
HOT void move(enum direction direction, char *memory, char *packed, size_t length, size_t piece)
{
    if (direction == PACK)
        copy_block(packed, memory, length, piece);
    else
        copy_block(memory, packed, length, piece);
}

HOT struct copy_axis axis(enum direction direction, size_t count, MPI_Aint stride,
                          size_t packed_stride)
{
    if (direction == PACK)
        return (struct copy_axis){count, (MPI_Aint)packed_stride, stride};
    return (struct copy_axis){count, stride, (MPI_Aint)packed_stride};
}

HOT void move_strided(enum direction direction, char *memory, char *packed, size_t length,
                      struct copy_axis blocks, struct copy_axis rows)
{
    if (direction == PACK)
        strided_copy(&(struct strided_copy){packed, memory, length, blocks, rows});
    else
        strided_copy(&(struct strided_copy){memory, packed, length, blocks, rows});
}

/* COUNT repeats of a leaf that has no list. */
HOT void move_repeats(enum direction direction, const struct dataloop_step *leaf, char *memory,
                      size_t count, char *packed)
{
    size_t done = 0;
    if (count >= SHUFFLE_LEAST_COUNT && direction == PACK)
        done = shuffle_pack(memory, leaf->stride, leaf->length, count, packed);
    else if (count >= SHUFFLE_LEAST_COUNT)
        done = shuffle_unpack(memory, leaf->stride, leaf->length, count, packed);
    move_strided(direction, address_add(memory, (MPI_Aint)done * leaf->stride),
                 packed + done * leaf->length, leaf->length,
                 axis(direction, count - done, leaf->stride, leaf->length), ONE_ROW);
}

/* Some runs of a leaf's list, a number of times. */
struct sweep {
    const struct dataloop_step *leaf;
    char *memory;
    size_t repeats;
    size_t first;
    size_t end;
};

HOT void move_like_runs(enum direction direction, const MPI_Aint *places, size_t count,
                        char *memory, char *packed, size_t length, size_t piece)
{
    for (; count >= 2; count -= 2, places += 2, packed += 2 * length) {
        move(direction, address_add(memory, places[0]), packed, length, piece);
        move(direction, address_add(memory, places[1]), packed + length, length, piece);
    }
    if (count > 0)
        move(direction, address_add(memory, places[0]), packed, length, piece);
}

HOT void move_listed(enum direction direction, struct sweep sweep, char *packed)
{
    const struct dataloop_step *leaf = sweep.leaf;
    size_t count = sweep.end - sweep.first;
    size_t common_length = leaf->run_length;
    for (; sweep.repeats > 0; sweep.repeats--) {
        if (common_length > 0) {
            WITH_LENGTH(common_length, move_like_runs, direction, leaf->places + sweep.first, count,
                        sweep.memory, packed);
            packed += count * common_length;
        } else {
            const struct listed_run *run = leaf->runs + sweep.first;
            for (const struct listed_run *end = run + count; run < end; run++) {
                size_t length = run_length(run);
                WITH_PIECE(length, move, direction, address_add(sweep.memory, run->displacement),
                           packed);
                packed += length;
            }
        }
        sweep.memory = address_add(sweep.memory, leaf->stride);
    }
}

static NOT_INLINED void pack_listed(const struct sweep *sweep, char *packed)
{
    move_listed(PACK, *sweep, packed);
}

static NOT_INLINED void unpack_listed(const struct sweep *sweep, char *packed)
{
    move_listed(UNPACK, *sweep, packed);
}

HOT void move_sweep(enum direction direction, struct sweep sweep, char *packed)
{
    if (direction == PACK)
        pack_listed(&sweep, packed);
    else
        unpack_listed(&sweep, packed);
}

/* An array of small structs goes a field at a time, in batches that stay in the cache, so that a
 * field's length is looked at once for each batch. */
HOT void move_fields(enum direction direction, const struct dataloop_step *leaf, char *memory,
                     size_t repeats, char *packed)
{
    for (size_t done = 0; done < repeats; done += STRUCT_BATCH) {
        struct copy_axis batch =
            axis(direction, MIN(repeats - done, STRUCT_BATCH), leaf->stride, leaf->length);
        char *first = address_add(memory, (MPI_Aint)done * leaf->stride);
        for (size_t i = 0; i < leaf->count; i++)
            move_strided(direction, address_add(first, step_run_displacement(leaf, i)),
                         packed + done * leaf->length + step_run_start(leaf, i),
                         step_run_length(leaf, i), batch, ONE_ROW);
    }
}

HOT void move_whole(enum direction direction, const struct dataloop_step *leaf, char *memory,
                    size_t repeats, char *packed)
{
    if (!leaf->runs)
        move_repeats(direction, leaf, memory, repeats, packed);
    else if (repeats >= STRUCT_BATCH && (size_t)leaf->stride <= SMALL_STRUCT)
        move_fields(direction, leaf, memory, repeats, packed);
    else
        move_sweep(direction, (struct sweep){leaf, memory, repeats, 0, leaf->count}, packed);
}

/* Moves some of the LENGTH bytes from SKIP on in one repeat of a list, and returns how many:
 * whole runs if it can, and otherwise part of one. */
HOT size_t move_in_list(enum direction direction, const struct dataloop_step *leaf, char *memory,
                        size_t skip, char *packed, size_t length)
{
    size_t first = step_find_run(leaf, skip);
    size_t into = skip - step_run_start(leaf, first);
    if (into > 0 || length < step_run_length(leaf, first)) {
        length = MIN(length, step_run_length(leaf, first) - into);
        move(direction, address_add(memory, step_run_displacement(leaf, first)) + into, packed,
             length, 0);
        return length;
    }
    size_t end = skip + length < leaf->length ? step_find_run(leaf, skip + length) : leaf->count;
    move_sweep(direction, (struct sweep){leaf, memory, 1, first, end}, packed);
    return step_run_start(leaf, end) - skip;
}

/* Likewise in a whole leaf: whole repeats if it can, and otherwise part of one. */
HOT size_t move_in_leaf(enum direction direction, const struct dataloop_step *leaf, char *memory,
                        size_t skip, char *packed, size_t length)
{
    size_t repeats = leaf->repeats;
    if (skip > 0) {
        size_t passed = skip / leaf->length;
        memory = address_add(memory, (MPI_Aint)passed * leaf->stride);
        repeats -= passed;
        skip %= leaf->length;
    }
    if (skip > 0 || length < leaf->length) {
        length = MIN(length, leaf->length - skip);
        if (leaf->runs)
            return move_in_list(direction, leaf, memory, skip, packed, length);
        move(direction, memory + skip, packed, length, 0);
        return length;
    }
    if (length < repeats * leaf->length)
        repeats = length / leaf->length;
    move_whole(direction, leaf, memory, repeats, packed);
    return repeats * leaf->length;
}

/* COUNT repeats of OUTER, whose body is just a LEAF with no list. If they are the columns of a
 * matrix, they go several at a time, so that a cache line is fetched once and not for each. */
HOT void move_plane(enum direction direction, const struct dataloop_step *outer, char *memory,
                    size_t count, char *packed)
{
    const struct dataloop_step *leaf = outer->steps;
    struct copy_axis along = axis(direction, leaf->repeats, leaf->stride, leaf->length);
    if (labs(outer->stride) >= LINE || labs(leaf->stride) < LINE) {
        move_strided(direction, memory, packed, leaf->length, along,
                     axis(direction, count, outer->stride, outer->length));
        return;
    }
    for (size_t done = 0; done < count; done += COLUMN_BATCH) {
        struct copy_axis across =
            axis(direction, MIN(count - done, COLUMN_BATCH), outer->stride, outer->length);
        move_strided(direction, address_add(memory, (MPI_Aint)done * outer->stride),
                     packed + done * outer->length, leaf->length, across, along);
    }
}

/* How many times the walk's leaf comes in a row within LENGTH bytes, if move_plane is for it. */
HOT size_t count_plane_rows(const struct walk *walk, size_t length)
{
    if (walk->depth == 0 || walk->leaf->runs)
        return 0;
    const struct walk_frame *frame = &walk->frames[walk->depth - 1];
    bool may_shuffle =
        walk->leaf->repeats >= SHUFFLE_LEAST_COUNT && labs(walk->leaf->stride) < LINE;
    if (frame->step->count > 1 || may_shuffle)
        return 0;
    return MIN(frame->step->repeats - frame->repeat, length / frame->step->length);
}

HOT void move_walked(enum direction direction, const struct datatype *type, const void *buffer,
                     size_t offset, char *packed, size_t length)
{
    struct walk walk;
    size_t skip = walk_begin(&walk, type, offset, offset + length);
    while (length > 0) {
        if (skip == step_size(walk.leaf)) {
            walk_advance(&walk);
            skip = 0;
        }
        char *memory = address_add(buffer, (MPI_Aint)walk.displacement);
        size_t rows = skip == 0 ? count_plane_rows(&walk, length) : 0;
        size_t moved;
        if (rows > 1) {
            struct walk_frame *frame = &walk.frames[walk.depth - 1];
            move_plane(direction, frame->step, memory, rows, packed);
            frame->repeat += rows - 1;
            frame->displacement += (rows - 1) * (uintptr_t)frame->step->stride;
            skip = frame->step->length;
            moved = rows * skip;
        } else {
            moved = move_in_leaf(direction, walk.leaf, memory, skip, packed, length);
            skip += moved;
        }
        packed += moved;
        length -= moved;
    }
    walk_end(&walk);
}

HOT void move_all(enum direction direction, const struct datatype *type, const void *buffer,
                  size_t offset, char *packed, size_t length)
{
    if (length == 0)
        return;
    /* One whole element of a simple type needs no walk. */
    const struct dataloop_step *root = type->dataloop ? &type->dataloop->root : NULL;
    if (root && !root->steps && offset == 0 && length == (size_t)type->size)
        move_whole(direction, root, address_add(buffer, root->displacement), root->repeats, packed);
    else
        move_walked(direction, type, buffer, offset, packed, length);
}

void datatype_pack(const struct datatype *type, const void *buffer, size_t offset, void *to,
                   size_t length)
{
    if (device_may_be_in_use() &&
        device_payload_move(FROM_DEVICE, type, buffer, offset, to, length))
        return;
    move_all(PACK, type, buffer, offset, to, length);
}

void datatype_unpack(const struct datatype *type, void *buffer, size_t offset, const void *from,
                     size_t length)
{
    if (device_may_be_in_use() &&
        device_payload_move(TO_DEVICE, type, buffer, offset, (char *)from, length))
        return;
    move_all(UNPACK, type, buffer, offset, (char *)from, length);
}
