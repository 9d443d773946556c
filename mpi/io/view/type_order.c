#include "mpi/io/view/type_order.h"

#include "base/table.h"
#include "mpi/datatype/blocks.h"

struct order_search {
    struct table seen;
    enum type_order order;
};

/* A part is SPAN bytes long, and the next one begins STEP bytes after its start. */
static void note_step(struct order_search *search, MPI_Aint step, MPI_Aint span)
{
    if (step < 0)
        search->order = ORDER_DESCENDS;
    else if (step < span && search->order == ORDER_ASCENDS)
        search->order = ORDER_OVERLAPS;
}

static bool is_seen(const struct datatype *type, void *state)
{
    const struct order_search *search = state;
    return !type->blocks || type->size == 0 || table_get(&search->seen, KEY_OF(type));
}

static void examine(struct datatype *type, void *state)
{
    struct order_search *search = state;
    const struct type_blocks *blocks = type->blocks;
    table_put(&search->seen, KEY_OF(type), type);
    /* Two regular blocks show how all of them lie. */
    MPI_Count count = blocks->displacements || blocks->count < 2 ? blocks->count : 2;
    MPI_Aint previous = 0;
    MPI_Aint span = 0;
    for (MPI_Count i = 0; i < count; i++) {
        if (!blocks_has_data(blocks, i))
            continue;
        const struct datatype *old = blocks_type(blocks, i);
        MPI_Count length = blocks_length(blocks, i);
        MPI_Count units =
            blocks->displacements ? blocks->displacements[i] : blocks->first + i * blocks->stride;
        MPI_Aint start = units * blocks->unit + old->true_lb;
        if (length > 1)
            note_step(search, old->extent, old->true_extent);
        if (span > 0)
            note_step(search, start - previous, span);
        previous = start;
        span = (length - 1) * old->extent + old->true_extent;
    }
}

enum type_order order_of(struct datatype *type)
{
    if (type->size == 0)
        return ORDER_ASCENDS;
    if (type->true_lb < 0 || type->extent < 0)
        return ORDER_DESCENDS;
    struct order_search search = {0};
    blocks_visit(type, &(struct block_visitor){is_seen, examine, &search});
    table_free(&search.seen, NULL);
    return search.order;
}
