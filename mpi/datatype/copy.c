/* Moves bytes between a dataloop and their packed form. All of it is inlined into the two functions
 * at the end, so the direction, and the common lengths of blocks, are constants in the loops. */
#include "mpi/datatype/shuffle.h"
#include "mpi/datatype/walk.h"

#include <sys/param.h>

enum {
    SMALL_STRUCT = 256,
    STRUCT_BATCH = 32,
};

enum direction {
    PACK,
    UNPACK,
};

HOT void move(enum direction direction, char *memory, char *packed, size_t length)
{
    if (direction == PACK)
        memcpy(packed, memory, length);
    else
        memcpy(memory, packed, length);
}

/* For a LENGTH from HALF to twice that. */
HOT void move_ends(enum direction direction, char *memory, char *packed, size_t length, size_t half)
{
    move(direction, memory, packed, half);
    move(direction, memory + length - half, packed + length - half, half);
}

/* For a LENGTH that is not a constant, and not 0. Short ones are not worth a call. */
HOT void move_any(enum direction direction, char *memory, char *packed, size_t length)
{
    if (length > 64)
        move(direction, memory, packed, length);
    else if (length > 32)
        move_ends(direction, memory, packed, length, 32);
    else if (length > 16)
        move_ends(direction, memory, packed, length, 16);
    else if (length >= 8)
        move_ends(direction, memory, packed, length, 8);
    else if (length >= 4)
        move_ends(direction, memory, packed, length, 4);
    else if (length >= 2)
        move_ends(direction, memory, packed, length, 2);
    else
        move(direction, memory, packed, 1);
}

/* Blocks of one length that are evenly spaced on both sides. */
struct strided_column {
    char *memory;
    MPI_Aint stride;
    char *packed;
    size_t packed_stride;
    size_t count;
};

HOT void column_advance(struct strided_column *column, size_t blocks)
{
    column->memory = address_add(column->memory, (MPI_Aint)blocks * column->stride);
    column->packed = address_add(column->packed, (MPI_Aint)(blocks * column->packed_stride));
    column->count -= blocks;
}

HOT void move_block(enum direction direction, const struct strided_column *column, size_t index,
                    size_t length)
{
    move(direction, address_add(column->memory, (MPI_Aint)index * column->stride),
         column->packed + index * column->packed_stride, length);
}

/* A column is ALONE if nothing is packed between its blocks, which makes that stride a constant. */
HOT void move_column_fixed(enum direction direction, struct strided_column column, size_t length,
                           bool alone)
{
    if (alone)
        column.packed_stride = length;
    for (; column.count >= 4; column_advance(&column, 4)) {
        move_block(direction, &column, 0, length);
        move_block(direction, &column, 1, length);
        move_block(direction, &column, 2, length);
        move_block(direction, &column, 3, length);
    }
    for (; column.count > 0; column_advance(&column, 1))
        move(direction, column.memory, column.packed, length);
}

HOT void move_column(enum direction direction, struct strided_column column, size_t length,
                     bool alone)
{
    switch (length) {
    case 1:
        move_column_fixed(direction, column, 1, alone);
        break;
    case 2:
        move_column_fixed(direction, column, 2, alone);
        break;
    case 4:
        move_column_fixed(direction, column, 4, alone);
        break;
    case 8:
        move_column_fixed(direction, column, 8, alone);
        break;
    case 16:
        move_column_fixed(direction, column, 16, alone);
        break;
    case 32:
        move_column_fixed(direction, column, 32, alone);
        break;
    default:
        for (; column.count > 0; column_advance(&column, 1))
            move_any(direction, column.memory, column.packed, length);
    }
}

HOT void move_strided(enum direction direction, char *memory, MPI_Aint stride, size_t count,
                      char *packed, size_t length)
{
    struct strided_column column = {memory, stride, packed, length, count};
    if (count >= SHUFFLE_LEAST_COUNT && direction == PACK)
        column_advance(&column, shuffle_pack(memory, stride, length, count, packed));
    else if (count >= SHUFFLE_LEAST_COUNT)
        column_advance(&column, shuffle_unpack(memory, stride, length, count, packed));
    move_column(direction, column, length, true);
}

/* Some runs of a list, a number of times. */
struct sweep {
    char *memory;
    MPI_Aint stride;
    size_t repeats;
    const struct listed_run *first;
    const struct listed_run *end;
};

/* With a LENGTH of 0, each run has its own. */
HOT void move_listed_fixed(enum direction direction, struct sweep sweep, char *packed,
                           size_t length)
{
    for (; sweep.repeats > 0; sweep.repeats--) {
        for (const struct listed_run *run = sweep.first; run < sweep.end; run++) {
            char *memory = address_add(sweep.memory, run->displacement);
            size_t own = length > 0 ? length : run_length(run);
            if (length > 0)
                move(direction, memory, packed, length);
            else
                move_any(direction, memory, packed, own);
            packed += own;
        }
        sweep.memory = address_add(sweep.memory, sweep.stride);
    }
}

HOT void move_listed(enum direction direction, struct sweep sweep, char *packed, size_t length)
{
    switch (length) {
    case 1:
        move_listed_fixed(direction, sweep, packed, 1);
        break;
    case 2:
        move_listed_fixed(direction, sweep, packed, 2);
        break;
    case 4:
        move_listed_fixed(direction, sweep, packed, 4);
        break;
    case 8:
        move_listed_fixed(direction, sweep, packed, 8);
        break;
    case 16:
        move_listed_fixed(direction, sweep, packed, 16);
        break;
    default:
        move_listed_fixed(direction, sweep, packed, 0);
    }
}

/* An array of small structs goes a field at a time, in batches that stay in the cache, so that a
 * field's length is looked at once for each batch. */
HOT void move_fields(enum direction direction, const struct dataloop_step *leaf, char *memory,
                     size_t repeats, char *packed)
{
    struct strided_column rest = {memory, leaf->stride, packed, leaf->length, repeats};
    while (rest.count > 0) {
        size_t batch = MIN(rest.count, STRUCT_BATCH);
        for (const struct listed_run *run = leaf->runs; run < leaf->runs + leaf->count; run++) {
            struct strided_column field = {address_add(rest.memory, run->displacement), rest.stride,
                                           rest.packed + run->start, rest.packed_stride, batch};
            move_column(direction, field, run_length(run), false);
        }
        column_advance(&rest, batch);
    }
}

/* Moves some of the LENGTH bytes from SKIP on in one repeat of a list, and returns how many:
 * whole runs if it can, and otherwise part of one. */
HOT size_t move_in_list(enum direction direction, const struct dataloop_step *leaf, char *memory,
                        size_t skip, char *packed, size_t length)
{
    const struct listed_run *first = &leaf->runs[step_find_run(leaf, skip)];
    size_t into = skip - first->start;
    if (into > 0 || length < run_length(first)) {
        length = MIN(length, run_length(first) - into);
        move(direction, address_add(memory, first->displacement) + into, packed, length);
        return length;
    }
    size_t end = skip + length < leaf->length ? step_find_run(leaf, skip + length) : leaf->count;
    move_listed(direction, (struct sweep){memory, 0, 1, first, &leaf->runs[end]}, packed,
                leaf->run_length);
    return leaf->runs[end].start - skip;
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
        move(direction, memory + skip, packed, length);
        return length;
    }
    if (length < repeats * leaf->length)
        repeats = length / leaf->length;
    if (leaf->runs && repeats >= STRUCT_BATCH && (size_t)leaf->stride <= SMALL_STRUCT) {
        move_fields(direction, leaf, memory, repeats, packed);
    } else if (leaf->runs) {
        struct sweep sweep = {memory, leaf->stride, repeats, leaf->runs, leaf->runs + leaf->count};
        move_listed(direction, sweep, packed, leaf->run_length);
    } else {
        move_strided(direction, memory, leaf->stride, repeats, packed, leaf->length);
    }
    return repeats * leaf->length;
}

HOT void move_all(enum direction direction, const struct datatype *type, const void *buffer,
                  size_t offset, char *packed, size_t length)
{
    if (length == 0)
        return;
    struct walk walk;
    size_t skip = walk_begin(&walk, type, offset, offset + length);
    while (length > 0) {
        if (skip == step_size(walk.leaf)) {
            walk_advance(&walk);
            skip = 0;
        }
        char *memory = address_add(buffer, (MPI_Aint)walk.displacement);
        size_t moved = move_in_leaf(direction, walk.leaf, memory, skip, packed, length);
        skip += moved;
        packed += moved;
        length -= moved;
    }
    walk_end(&walk);
}

void datatype_pack(const struct datatype *type, const void *buffer, size_t offset, void *to,
                   size_t length)
{
    move_all(PACK, type, buffer, offset, to, length);
}

void datatype_unpack(const struct datatype *type, void *buffer, size_t offset, const void *from,
                     size_t length)
{
    move_all(UNPACK, type, buffer, offset, (char *)from, length);
}
