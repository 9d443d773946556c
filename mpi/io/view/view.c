#include "mpi/io/view/view.h"

#include "mpi/io/view/type_order.h"

/* The class is the one that programs know from MPICH. */
static int check_order(struct datatype *form, const char *name, bool is_writable,
                       struct fault *fault)
{
    enum type_order order = order_of(form);
    if (order == ORDER_DESCENDS)
        return fault_set(fault, MPI_ERR_IO, "%s has negative or decreasing displacements", name);
    if (order == ORDER_OVERLAPS && is_writable)
        return fault_set(fault, MPI_ERR_IO, "%s overlaps itself, which needs MPI_MODE_RDONLY",
                         name);
    return MPI_SUCCESS;
}

static int check_types(const struct view *view, struct fault *fault)
{
    const struct datatype *tile = view->tile;
    if (tile->size == 0)
        return MPI_SUCCESS;
    if (view->unit == 0)
        return fault_set(fault, MPI_ERR_TYPE, "etype has no data");
    if (tile->size % view->unit != 0)
        return fault_set(fault, MPI_ERR_TYPE, "filetype does not consist of whole etypes");
    if (!view_reaches(view, 0))
        return fault_set(fault, MPI_ERR_ARG, "disp and filetype reach beyond any file");
    return MPI_SUCCESS;
}

int view_make(struct view *view, MPI_Offset displacement, struct datatype *etype,
              struct datatype *filetype, const char *datarep, bool is_writable, struct fault *fault)
{
    *view = (struct view){
        .displacement = displacement,
        .datarep = datarep_find(datarep),
        .etype = object_retain(etype),
        .filetype = object_retain(filetype),
    };
    if (displacement < 0)
        return fault_set(fault, MPI_ERR_ARG, "disp is %ld", (long)displacement);
    if (!view->datarep)
        return fault_set(fault, MPI_ERR_UNSUPPORTED_DATAREP, "datarep \"%s\" is not known",
                         datarep);
    struct datatype *form = datarep_form(view->datarep, etype, fault);
    if (!form)
        return fault->class;
    view->unit = form->size;
    check_order(form, "etype", is_writable, fault);
    object_release(form);
    view->tile = datarep_form(view->datarep, filetype, fault);
    if (!view->tile || check_order(view->tile, "filetype", is_writable, fault) ||
        check_types(view, fault))
        return fault->class;
    /* A rank that has no share may give empty types, and offsets still have to divide. */
    if (view->unit == 0)
        view->unit = 1;
    return MPI_SUCCESS;
}

void view_free(struct view *view)
{
    object_release(view->etype);
    object_release(view->filetype);
    object_release(view->tile);
}

bool view_reaches(const struct view *view, MPI_Offset end)
{
    const struct datatype *tile = view->tile;
    MPI_Offset position;
    if (tile->size == 0)
        return true;
    return end < INT64_MAX - tile->size &&
           !__builtin_mul_overflow(end / tile->size, tile->extent, &position) &&
           !__builtin_add_overflow(position, tile->true_lb + tile->true_extent, &position) &&
           !__builtin_add_overflow(position, view->displacement, &position);
}

MPI_Offset view_position(const struct view *view, MPI_Offset offset)
{
    if (view->tile->size == 0)
        return view->displacement;
    return view_footprint(view, offset, 1).first;
}

MPI_Offset view_offset_after(const struct view *view, MPI_Offset position)
{
    if (view->tile->size == 0 || view->tile->extent == 0)
        return 0;
    MPI_Offset low = 0;
    MPI_Offset high = INT64_MAX / view->unit;
    while (low < high) {
        MPI_Offset middle = low + (high - low) / 2;
        MPI_Offset offset = middle * view->unit;
        if (view_reaches(view, offset) && view_position(view, offset) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low * view->unit;
}

struct footprint view_footprint(const struct view *view, MPI_Offset offset, size_t size)
{
    struct footprint footprint = {.first = INT64_MAX, .ascends = true};
    struct runs runs;
    runs_begin(&runs, view->tile, (size_t)offset, size);
    for (struct contiguous_run run; view_next(view, &runs, &run); footprint.run_count++) {
        MPI_Offset end = run.displacement + (MPI_Offset)run.length;
        if (run.displacement < footprint.end)
            footprint.ascends = false;
        if (run.displacement < footprint.first)
            footprint.first = run.displacement;
        if (end > footprint.end)
            footprint.end = end;
    }
    runs_end(&runs);
    return footprint;
}
