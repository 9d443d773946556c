#include "mpi/io/view/view.h"

#include "mpi/io/view/type_order.h"

#include <sys/param.h>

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

/* -1 if even the first tile ends beyond any file. */
static MPI_Offset find_offset_max(const struct view *view)
{
    const struct datatype *tile = view->tile;
    if (tile->size == 0)
        return INT64_MAX;
    MPI_Offset first_end;
    if (__builtin_add_overflow(view->displacement, tile->true_lb + tile->true_extent, &first_end))
        return -1;
    MPI_Offset most = INT64_MAX - tile->size - 1;
    MPI_Offset last_tile = tile->extent > 0 ? (INT64_MAX - first_end) / tile->extent : INT64_MAX;
    return last_tile < most / tile->size ? (last_tile + 1) * tile->size - 1 : most;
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
    if (!view->tile || check_order(view->tile, "filetype", is_writable, fault))
        return fault->class;
    view->offset_max = find_offset_max(view);
    if (check_types(view, fault))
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

MPI_Offset view_position(const struct view *view, MPI_Offset offset)
{
    if (view->tile->size == 0)
        return view->displacement;
    return view_footprint(view, offset, 1).first;
}

MPI_Offset view_offset_after(const struct view *view, MPI_Offset position)
{
    const struct datatype *tile = view->tile;
    if (tile->size == 0 || tile->extent == 0)
        return 0;
    MPI_Offset low = 0;
    MPI_Offset high = view->offset_max / view->unit + 1;
    /* Only the tiles around POSITION need a search. */
    MPI_Offset distance = MAX(position - view->displacement - tile->true_lb, 0);
    MPI_Offset units_in_tile = tile->size / view->unit;
    if (distance / tile->extent < high / units_in_tile) {
        high = (distance / tile->extent + 1) * units_in_tile;
        low = MAX(distance - tile->true_extent, 0) / tile->extent * units_in_tile;
    }
    while (low < high) {
        MPI_Offset middle = low + (high - low) / 2;
        if (view_position(view, middle * view->unit) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low * view->unit;
}

static void take_next(struct view_cursor *cursor)
{
    runs_next_spaced(&cursor->runs, &cursor->next);
    if (cursor->next.count > 0)
        cursor->next.displacement += cursor->view->displacement;
}

void view_cursor_begin(struct view_cursor *cursor, const struct view *view, MPI_Offset offset,
                       size_t size)
{
    cursor->view = view;
    if (view->tile->dense) {
        MPI_Offset position = size > 0 ? view->displacement + view->tile->true_lb + offset : 0;
        cursor->next = (struct spaced_runs){position, size, .count = size > 0};
    } else {
        runs_begin(&cursor->runs, view->tile, (size_t)offset, size);
        take_next(cursor);
    }
}

void view_cursor_skip(struct view_cursor *cursor, size_t count)
{
    cursor->next.count -= count;
    if (cursor->next.count > 0)
        cursor->next.displacement += (MPI_Offset)(count * cursor->next.stride);
    else if (!cursor->view->tile->dense)
        take_next(cursor);
}

void view_cursor_end(struct view_cursor *cursor)
{
    if (!cursor->view->tile->dense)
        runs_end(&cursor->runs);
}

struct footprint view_footprint(const struct view *view, MPI_Offset offset, size_t size)
{
    struct footprint footprint = {.first = INT64_MAX, .ascends = true};
    struct view_cursor cursor;
    view_cursor_begin(&cursor, view, offset, size);
    for (; cursor.next.count > 0; view_cursor_skip(&cursor, cursor.next.count)) {
        struct spaced_runs runs = cursor.next;
        MPI_Offset span = (MPI_Offset)((runs.count - 1) * runs.stride + runs.length);
        if (runs.displacement < footprint.end)
            footprint.ascends = false;
        footprint.first = MIN(footprint.first, runs.displacement);
        footprint.end = MAX(footprint.end, runs.displacement + span);
        footprint.run_count += runs.count;
    }
    view_cursor_end(&cursor);
    return footprint;
}
