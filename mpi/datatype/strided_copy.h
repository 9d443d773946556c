/* strided_copy: copies blocks of one length that are evenly spaced on both sides. */
#pragma once

#include "mpi/datatype/datatype.h"

/* One dimension of the blocks. */
struct copy_axis {
    size_t count;
    MPI_Aint to_stride;
    MPI_Aint from_stride;
};

#define ONE_ROW ((struct copy_axis){.count = 1})

/* The blocks of each row are copied in turn. */
struct strided_copy {
    char *to;
    const char *from;
    size_t length;
    struct copy_axis blocks;
    struct copy_axis rows;
};

void strided_copy(const struct strided_copy *copy);
