#include "mpi/datatype/derived/measure.h"

#include <sys/param.h>

/* Empty while `least` exceeds `most`. */
struct extent_range {
    MPI_Aint least;
    MPI_Aint most;
};

#define EMPTY_RANGE ((struct extent_range){INT64_MAX, INT64_MIN})

/* All that uses this is inlined, so that it can lie in registers. */
struct type_totals {
    bool overflowed;
    struct extent_range data;
    struct extent_range bounds;
    struct extent_range markers; /* the least of the lower ones, and the most of the upper ones */
};

HOT MPI_Aint add(struct type_totals *totals, MPI_Aint a, MPI_Aint b)
{
    if (UNLIKELY(__builtin_add_overflow(a, b, &a)))
        totals->overflowed = true;
    return a;
}

HOT MPI_Aint subtract(struct type_totals *totals, MPI_Aint a, MPI_Aint b)
{
    if (UNLIKELY(__builtin_sub_overflow(a, b, &a)))
        totals->overflowed = true;
    return a;
}

HOT MPI_Aint multiply(struct type_totals *totals, MPI_Aint a, MPI_Aint b)
{
    if (UNLIKELY(__builtin_mul_overflow(a, b, &a)))
        totals->overflowed = true;
    return a;
}

HOT void include(struct extent_range *range, MPI_Aint least, MPI_Aint most)
{
    range->least = MIN(range->least, least);
    range->most = MAX(range->most, most);
}

/* Where the outermost of LENGTH elements lie, if the first is at OFFSET. */
HOT struct extent_range block_places(struct type_totals *totals, MPI_Aint offset, MPI_Count length,
                                     MPI_Aint extent)
{
    MPI_Aint last = add(totals, offset, multiply(totals, length - 1, extent));
    return extent >= 0 ? (struct extent_range){offset, last} : (struct extent_range){last, offset};
}

HOT void add_bounds(struct type_totals *totals, struct datatype *type, const struct datatype *old,
                    struct extent_range places)
{
    MPI_Aint ub = old->lb + old->extent;
    include(&totals->bounds, add(totals, places.least, MIN(old->lb, ub)),
            add(totals, places.most, MAX(old->lb, ub)));
    if (old->has_lb) {
        type->has_lb = true;
        include(&totals->markers, add(totals, places.least, old->lb), INT64_MIN);
    }
    if (old->has_ub) {
        type->has_ub = true;
        include(&totals->markers, INT64_MAX, add(totals, places.most, ub));
    }
}

HOT void count_elements(struct type_totals *totals, struct datatype *type,
                        const struct datatype *old, MPI_Count count)
{
    bool first = type->size == 0;
    type->made_of = first || type->made_of == old->made_of ? old->made_of : NULL;
    type->primitive = first || type->primitive == old->primitive ? old->primitive : NULL;
    type->alignment = MAX(type->alignment, old->alignment);
    type->size = add(totals, type->size, multiply(totals, count, old->size));
    type->elements = add(totals, type->elements, multiply(totals, count, old->elements));
    type->external_size =
        add(totals, type->external_size, multiply(totals, count, old->external_size));
}

/* Adds COUNT elements of OLD, of which the outermost lie at PLACES. */
HOT void add_elements(struct type_totals *totals, struct datatype *type, const struct datatype *old,
                      MPI_Count count, struct extent_range places)
{
    if (old->size > 0 || old->has_lb || old->has_ub)
        add_bounds(totals, type, old, places);
    if (old->size == 0)
        return;
    include(&totals->data, add(totals, places.least, old->true_lb),
            add(totals, places.most, old->true_lb + old->true_extent));
    count_elements(totals, type, old, count);
}

/* Of the blocks' displacements, in units. */
HOT struct extent_range displacement_range(struct type_totals *totals,
                                           const struct type_blocks *blocks)
{
    struct extent_range range = EMPTY_RANGE;
    if (blocks->displacements) {
        for (MPI_Count i = 0; i < blocks->count; i++)
            include(&range, blocks->displacements[i], blocks->displacements[i]);
    } else {
        MPI_Aint last =
            add(totals, blocks->first, multiply(totals, blocks->count - 1, blocks->stride));
        include(&range, MIN(blocks->first, last), MAX(blocks->first, last));
    }
    return range;
}

/* The blocks have one type and one length. */
HOT void add_like_blocks(struct type_totals *totals, struct datatype *type)
{
    const struct type_blocks *blocks = type->blocks;
    const struct datatype *old = blocks->type;
    if (blocks->count == 0 || blocks->length == 0)
        return;
    struct extent_range units = displacement_range(totals, blocks);
    MPI_Aint first = multiply(totals, units.least, blocks->unit);
    MPI_Aint last = multiply(totals, units.most, blocks->unit);
    struct extent_range within = block_places(totals, 0, blocks->length, old->extent);
    struct extent_range places = {add(totals, MIN(first, last), within.least),
                                  add(totals, MAX(first, last), within.most)};
    MPI_Count count = old->size > 0 ? multiply(totals, blocks->count, blocks->length) : 0;
    add_elements(totals, type, old, count, places);
}

/* The blocks have one type. */
HOT void add_indexed_blocks(struct type_totals *totals, struct datatype *type)
{
    const struct type_blocks *blocks = type->blocks;
    const struct datatype *old = blocks->type;
    struct extent_range places = EMPTY_RANGE;
    MPI_Aint extent = old->extent;
    MPI_Count count = 0;
    bool count_overflowed = false;
    for (MPI_Count i = 0; i < blocks->count; i++) {
        MPI_Count length = blocks->lengths[i];
        if (length == 0)
            continue;
        MPI_Aint offset = multiply(totals, blocks->displacements[i], blocks->unit);
        struct extent_range block = block_places(totals, offset, length, extent);
        include(&places, block.least, block.most);
        if (UNLIKELY(__builtin_add_overflow(count, length, &count)))
            count_overflowed = true;
    }
    totals->overflowed |= count_overflowed && old->size > 0;
    if (places.least <= places.most)
        add_elements(totals, type, old, count, places);
}

HOT void add_struct_blocks(struct type_totals *totals, struct datatype *type)
{
    const struct type_blocks *blocks = type->blocks;
    struct extent_range primitives = EMPTY_RANGE; /* whose bounds are those of their data */
    for (MPI_Count i = 0; i < blocks->count; i++) {
        const struct datatype *old = blocks->types[i];
        MPI_Count length = blocks_length(blocks, i);
        if (length == 0)
            continue;
        MPI_Aint offset = multiply(totals, blocks->displacements[i], blocks->unit);
        if (LIKELY(!old->blocks && old->size > 0)) {
            include(&primitives, offset, add(totals, offset, multiply(totals, length, old->size)));
            count_elements(totals, type, old, length);
        } else {
            add_elements(totals, type, old, length,
                         block_places(totals, offset, length, old->extent));
        }
    }
    include(&totals->data, primitives.least, primitives.most);
    include(&totals->bounds, primitives.least, primitives.most);
}

HOT void derive_bounds(struct type_totals *totals, struct datatype *type)
{
    if (totals->bounds.least > totals->bounds.most)
        return;
    type->lb = type->has_lb ? totals->markers.least : totals->bounds.least;
    type->extent =
        subtract(totals, type->has_ub ? totals->markers.most : totals->bounds.most, type->lb);
    MPI_Aint excess = type->extent & (type->alignment - 1);
    if (type->blocks->types && !type->has_ub && type->extent > 0 && excess > 0)
        type->extent = add(totals, type->extent, type->alignment - excess);
}

int datatype_measure(struct datatype *type, const struct bounds *bounds)
{
    struct type_totals totals = {false, EMPTY_RANGE, EMPTY_RANGE, EMPTY_RANGE};
    type->alignment = 1;
    if (type->blocks->types)
        add_struct_blocks(&totals, type);
    else if (type->blocks->lengths)
        add_indexed_blocks(&totals, type);
    else
        add_like_blocks(&totals, type);
    if (totals.data.least <= totals.data.most) {
        type->true_lb = totals.data.least;
        type->true_extent = subtract(&totals, totals.data.most, totals.data.least);
    }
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
