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

struct contents {
    int combiner;
    bool large;
    struct datatype **types; /* retained by the type that has the contents */
    MPI_Count type_count;
    int argument_count;
    struct argument {
        enum contents_array target;
        MPI_Count count;
        MPI_Count *values;
    } arguments[8];
};

/* OLDTYPE may be NULL. */
struct contents *contents_create(int combiner, bool large, struct datatype *oldtype);
void contents_destroy(struct contents *contents);

/* Call these in the order of the constructor's parameters. The second returns the stored copy. */
void contents_add(struct contents *contents, enum argument_kind kind, MPI_Count value);
const MPI_Count *contents_add_array(struct contents *contents, enum argument_kind kind,
                                    struct numbers values, MPI_Count count);
