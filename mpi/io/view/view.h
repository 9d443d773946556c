/* view: which bytes of a file a rank sees. An offset counts those bytes, and a position counts all
 * of the file's. */
#pragma once

#include "mpi/datatype/runs.h"
#include "mpi/io/view/datarep.h"

struct view {
    MPI_Offset displacement;
    const struct datarep *datarep;
    struct datatype *etype; /* these two as the user gave them */
    struct datatype *filetype;
    struct datatype *tile; /* the filetype as it lies in the file */
    MPI_Count unit;        /* the size of an etype in the file */
    MPI_Offset offset_max; /* up to here, positions fit in 63 bits */
};

/* Retains the types. Needs view_free, also after a failure. */
int view_make(struct view *view, MPI_Offset displacement, struct datatype *etype,
              struct datatype *filetype, const char *datarep, bool is_writable,
              struct fault *fault);
void view_free(struct view *view);

/* Whether all positions up to that of offset END fit in 63 bits. The functions below need that. */
static inline bool view_reaches(const struct view *view, MPI_Offset end)
{
    return end <= view->offset_max;
}

MPI_Offset view_position(const struct view *view, MPI_Offset offset);

/* The offset of the first etype that begins at or after POSITION. */
MPI_Offset view_offset_after(const struct view *view, MPI_Offset position);

/* Goes through the runs that an access has in the file. It must not be moved. */
struct view_cursor {
    struct spaced_runs next; /* whose displacement is a position; the count is 0 at the end */
    const struct view *view;
    struct runs runs; /* unused if the tile is dense */
};

void view_cursor_begin(struct view_cursor *cursor, const struct view *view, MPI_Offset offset,
                       size_t size);

/* Passes COUNT of the runs that `next` has. */
void view_cursor_skip(struct view_cursor *cursor, size_t count);
void view_cursor_end(struct view_cursor *cursor);

/* How an access lies in the file. */
struct footprint {
    MPI_Offset first; /* with no run, this lies after `end` */
    MPI_Offset end;
    size_t run_count;
    bool ascends;
};

struct footprint view_footprint(const struct view *view, MPI_Offset offset, size_t size);
