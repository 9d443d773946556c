#include "mpi/datatype/derived/measure.h"

#include "mpi/object/errors.h"

struct extent_range {
    bool exists;
    MPI_Aint least;
    MPI_Aint most;
};

struct type_tally {
    bool overflowed;
    struct extent_range data;
    struct extent_range bounds;
    struct extent_range lb_markers;
    struct extent_range ub_markers;
};

static MPI_Aint add(struct type_tally *tally, MPI_Aint a, MPI_Aint b)
{
    tally->overflowed |= __builtin_add_overflow(a, b, &a);
    return a;
}

static MPI_Aint subtract(struct type_tally *tally, MPI_Aint a, MPI_Aint b)
{
    tally->overflowed |= __builtin_sub_overflow(a, b, &a);
    return a;
}

static MPI_Aint multiply(struct type_tally *tally, MPI_Aint a, MPI_Aint b)
{
    tally->overflowed |= __builtin_mul_overflow(a, b, &a);
    return a;
}

static void include(struct extent_range *range, MPI_Aint place)
{
    if (!range->exists || place < range->least)
        range->least = place;
    if (!range->exists || place > range->most)
        range->most = place;
    range->exists = true;
}

static void place_element(struct type_tally *tally, const struct datatype *old, MPI_Aint place)
{
    if (old->size > 0) {
        include(&tally->data, add(tally, place, old->true_lb));
        include(&tally->data, add(tally, place, old->true_lb + old->true_extent));
    }
    if (old->size == 0 && !old->has_lb && !old->has_ub)
        return;
    MPI_Aint lb = add(tally, place, old->lb);
    MPI_Aint ub = add(tally, lb, old->extent);
    include(&tally->bounds, lb);
    include(&tally->bounds, ub);
    if (old->has_lb)
        include(&tally->lb_markers, lb);
    if (old->has_ub)
        include(&tally->ub_markers, ub);
}

/* Only its first and last elements can be outermost. */
static void place_block(struct type_tally *tally, const struct type_blocks *blocks, MPI_Count index)
{
    const struct datatype *old = blocks_type(blocks, index);
    MPI_Count length = blocks_length(blocks, index);
    if (length == 0)
        return;
    MPI_Aint units = blocks->displacements
                         ? blocks->displacements[index]
                         : add(tally, blocks->first, multiply(tally, index, blocks->stride));
    MPI_Aint place = multiply(tally, units, blocks->unit);
    place_element(tally, old, place);
    place_element(tally, old, add(tally, place, multiply(tally, length - 1, old->extent)));
}

static void count_elements(struct type_tally *tally, struct datatype *type,
                           const struct datatype *old, MPI_Count count)
{
    bool first = type->size == 0;
    type->made_of = first || type->made_of == old->made_of ? old->made_of : NULL;
    type->primitive = first || type->primitive == old->primitive ? old->primitive : NULL;
    if (old->alignment > type->alignment)
        type->alignment = old->alignment;
    type->size = add(tally, type->size, multiply(tally, count, old->size));
    type->elements = add(tally, type->elements, multiply(tally, count, old->elements));
    type->external_size =
        add(tally, type->external_size, multiply(tally, count, old->external_size));
}

static void add_blocks(struct type_tally *tally, struct datatype *type)
{
    const struct type_blocks *blocks = type->blocks;
    if (blocks->displacements) {
        for (MPI_Count i = 0; i < blocks->count; i++) {
            place_block(tally, blocks, i);
            if (blocks_has_data(blocks, i))
                count_elements(tally, type, blocks_type(blocks, i), blocks_length(blocks, i));
        }
    } else if (blocks->count > 0) {
        place_block(tally, blocks, 0);
        place_block(tally, blocks, blocks->count - 1);
        if (blocks_has_data(blocks, 0))
            count_elements(tally, type, blocks->type,
                           multiply(tally, blocks->count, blocks->length));
    }
}

static void derive_bounds(struct type_tally *tally, struct datatype *type)
{
    type->has_lb = tally->lb_markers.exists;
    type->has_ub = tally->ub_markers.exists;
    type->lb = type->has_lb ? tally->lb_markers.least : tally->bounds.least;
    type->extent =
        subtract(tally, type->has_ub ? tally->ub_markers.most : tally->bounds.most, type->lb);
    MPI_Aint excess = type->extent % type->alignment;
    if (type->blocks->types && !type->has_ub && excess > 0)
        type->extent = add(tally, type->extent, type->alignment - excess);
}

int refuse_huge_type(void)
{
    return fail(MPI_ERR_ARG, "the size or a bound of the new datatype would not fit in 64 bits");
}

int datatype_measure(struct datatype *type, const struct bounds *bounds)
{
    struct type_tally tally = {0};
    type->alignment = 1;
    add_blocks(&tally, type);
    type->true_lb = tally.data.least;
    type->true_extent = subtract(&tally, tally.data.most, tally.data.least);
    if (bounds) {
        type->has_lb = type->has_ub = true;
        type->lb = bounds->lb;
        type->extent = bounds->extent;
    } else {
        derive_bounds(&tally, type);
    }
    add(&tally, type->lb, type->extent); /* the upper bound has to fit too */
    return tally.overflowed ? refuse_huge_type() : MPI_SUCCESS;
}
