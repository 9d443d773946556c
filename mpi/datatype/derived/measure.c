#include "mpi/datatype/derived/measure.h"

#include "mpi/object/errors.h"

struct extent_range {
    bool exists;
    MPI_Aint least;
    MPI_Aint most;
};

struct type_totals {
    bool overflowed;
    struct extent_range data;
    struct extent_range bounds;
    struct extent_range lb_markers;
    struct extent_range ub_markers;
};

static MPI_Aint add(struct type_totals *totals, MPI_Aint a, MPI_Aint b)
{
    totals->overflowed |= __builtin_add_overflow(a, b, &a);
    return a;
}

static MPI_Aint subtract(struct type_totals *totals, MPI_Aint a, MPI_Aint b)
{
    totals->overflowed |= __builtin_sub_overflow(a, b, &a);
    return a;
}

static MPI_Aint multiply(struct type_totals *totals, MPI_Aint a, MPI_Aint b)
{
    totals->overflowed |= __builtin_mul_overflow(a, b, &a);
    return a;
}

static void include(struct extent_range *range, MPI_Aint offset)
{
    if (!range->exists || offset < range->least)
        range->least = offset;
    if (!range->exists || offset > range->most)
        range->most = offset;
    range->exists = true;
}

static void add_element(struct type_totals *totals, const struct datatype *old, MPI_Aint offset)
{
    if (old->size > 0) {
        include(&totals->data, add(totals, offset, old->true_lb));
        include(&totals->data, add(totals, offset, old->true_lb + old->true_extent));
    }
    if (old->size == 0 && !old->has_lb && !old->has_ub)
        return;
    MPI_Aint lb = add(totals, offset, old->lb);
    MPI_Aint ub = add(totals, lb, old->extent);
    include(&totals->bounds, lb);
    include(&totals->bounds, ub);
    if (old->has_lb)
        include(&totals->lb_markers, lb);
    if (old->has_ub)
        include(&totals->ub_markers, ub);
}

/* Only its first and last elements can be outermost. */
static void add_block(struct type_totals *totals, const struct type_blocks *blocks, MPI_Count index)
{
    const struct datatype *old = blocks_type(blocks, index);
    MPI_Count length = blocks_length(blocks, index);
    if (length == 0)
        return;
    MPI_Aint units = blocks->displacements
                         ? blocks->displacements[index]
                         : add(totals, blocks->first, multiply(totals, index, blocks->stride));
    MPI_Aint offset = multiply(totals, units, blocks->unit);
    add_element(totals, old, offset);
    add_element(totals, old, add(totals, offset, multiply(totals, length - 1, old->extent)));
}

static void count_elements(struct type_totals *totals, struct datatype *type,
                           const struct datatype *old, MPI_Count count)
{
    bool first = type->size == 0;
    type->made_of = first || type->made_of == old->made_of ? old->made_of : NULL;
    type->primitive = first || type->primitive == old->primitive ? old->primitive : NULL;
    if (old->alignment > type->alignment)
        type->alignment = old->alignment;
    type->size = add(totals, type->size, multiply(totals, count, old->size));
    type->elements = add(totals, type->elements, multiply(totals, count, old->elements));
    type->external_size =
        add(totals, type->external_size, multiply(totals, count, old->external_size));
}

static void add_blocks(struct type_totals *totals, struct datatype *type)
{
    const struct type_blocks *blocks = type->blocks;
    if (blocks->displacements) {
        for (MPI_Count i = 0; i < blocks->count; i++) {
            add_block(totals, blocks, i);
            if (blocks_has_data(blocks, i))
                count_elements(totals, type, blocks_type(blocks, i), blocks_length(blocks, i));
        }
    } else if (blocks->count > 0) {
        add_block(totals, blocks, 0);
        add_block(totals, blocks, blocks->count - 1);
        if (blocks_has_data(blocks, 0))
            count_elements(totals, type, blocks->type,
                           multiply(totals, blocks->count, blocks->length));
    }
}

static void derive_bounds(struct type_totals *totals, struct datatype *type)
{
    type->has_lb = totals->lb_markers.exists;
    type->has_ub = totals->ub_markers.exists;
    type->lb = type->has_lb ? totals->lb_markers.least : totals->bounds.least;
    type->extent =
        subtract(totals, type->has_ub ? totals->ub_markers.most : totals->bounds.most, type->lb);
    MPI_Aint excess = type->extent % type->alignment;
    if (type->blocks->types && !type->has_ub && excess > 0)
        type->extent = add(totals, type->extent, type->alignment - excess);
}

int refuse_huge_type(void)
{
    return fail(MPI_ERR_ARG, "the size or a bound of the new datatype would not fit in 64 bits");
}

int datatype_measure(struct datatype *type, const struct bounds *bounds)
{
    struct type_totals totals = {0};
    type->alignment = 1;
    add_blocks(&totals, type);
    type->true_lb = totals.data.least;
    type->true_extent = subtract(&totals, totals.data.most, totals.data.least);
    if (bounds) {
        type->has_lb = type->has_ub = true;
        type->lb = bounds->lb;
        type->extent = bounds->extent;
    } else {
        derive_bounds(&totals, type);
    }
    add(&totals, type->lb, type->extent); /* the upper bound has to fit too */
    return totals.overflowed ? refuse_huge_type() : MPI_SUCCESS;
}
