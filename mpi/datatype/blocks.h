/* blocks: the one form that every constructor brings its arguments into. A type map is a sequence
 * of blocks, each a number of elements of an older type that lie an extent apart. */
#pragma once

#include "mpi/datatype/datatype.h"

/* Where an array is NULL, the field after it holds for all blocks. Arrays are borrowed. */
struct type_blocks {
    MPI_Count count;
    const MPI_Count *lengths;
    MPI_Count length;
    const MPI_Count *displacements; /* NULL: block N is at first + N * stride; all are alike */
    MPI_Count first;
    MPI_Count stride;
    struct datatype *const *types;
    struct datatype *type;
    MPI_Aint unit; /* the bytes that these displacements count in */

    /* What a type needs to be scaled to a file's representation. */
    bool in_extents; /* the unit is the extent of the last block's type */
    MPI_Count span;  /* of a dimension of an array: the extent, in units; else 0 */
};

static inline MPI_Count blocks_length(const struct type_blocks *blocks, MPI_Count index)
{
    return blocks->lengths ? blocks->lengths[index] : blocks->length;
}

static inline struct datatype *blocks_type(const struct type_blocks *blocks, MPI_Count index)
{
    return blocks->types ? blocks->types[index] : blocks->type;
}

/* How many older types are named, with repetitions. */
static inline MPI_Count blocks_type_count(const struct type_blocks *blocks)
{
    return blocks->types ? blocks->count : 1;
}

/* Whether the block adds anything to the type's data. */
static inline bool blocks_has_data(const struct type_blocks *blocks, MPI_Count index)
{
    return blocks_length(blocks, index) > 0 && blocks_type(blocks, index)->size > 0;
}

struct block_visitor {
    /* Must hold for a type without blocks, and for one that has been finished. */
    bool (*is_done)(const struct datatype *type, void *state);
    void (*finish)(struct datatype *type, void *state);
    void *state;
};

/* Finishes TYPE after those that it is made of, without recursion: nesting may be of any depth. */
void blocks_visit(struct datatype *type, const struct block_visitor *visitor);
