/* contents: the arguments that a type was made from, kept for MPI_Type_get_contents. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/util/arguments.h"

/* The array of MPI_Type_get_contents that an argument goes to. */
enum contents_array {
    CONTENTS_INTEGERS,
    CONTENTS_ADDRESSES,
    CONTENTS_LARGE_COUNTS,
    CONTENTS_ARRAY_COUNT,
};

/* What an argument is in C. The last two are an MPI_Count in the large-count call. */
enum argument_kind {
    ARGUMENT_INT,
    ARGUMENT_NUMBER,
    ARGUMENT_DISTANCE,
};

/* Its arrays belong to the type. */
struct contents {
    int combiner;
    bool large;
    struct datatype **types; /* retained by the type that has the contents */
    MPI_Count type_count;
    MPI_Count *values; /* of all arguments, one after the other */
    MPI_Count value_count;
    int argument_count;
    struct argument {
        enum contents_array target;
        MPI_Count count;
    } arguments[8];
};

/* VALUES has room for all that will be added. */
static inline void contents_init(struct contents *contents, int combiner, bool large,
                                 MPI_Count *values)
{
    contents->combiner = combiner;
    contents->large = large;
    contents->types = NULL;
    contents->type_count = 0;
    contents->values = values;
    contents->value_count = 0;
    contents->argument_count = 0;
}

/* Adds an argument, and returns the place for its COUNT values. */
static inline MPI_Count *contents_reserve(struct contents *contents, enum argument_kind kind,
                                          MPI_Count count)
{
    enum contents_array target = kind == ARGUMENT_DISTANCE ? CONTENTS_ADDRESSES : CONTENTS_INTEGERS;
    if (kind != ARGUMENT_INT && contents->large)
        target = CONTENTS_LARGE_COUNTS;
    contents->arguments[contents->argument_count++] = (struct argument){target, count};
    MPI_Count *place = contents->values + contents->value_count;
    contents->value_count += count;
    return place;
}

/* Call these in the order of the constructor's parameters. The second returns the stored copy. */
static inline void contents_add(struct contents *contents, enum argument_kind kind, MPI_Count value)
{
    *contents_reserve(contents, kind, 1) = value;
}

const MPI_Count *contents_add_array(struct contents *contents, enum argument_kind kind,
                                    struct numbers values, MPI_Count count);
