/* recipe: the arguments that a type was made from, kept for MPI_Type_get_contents. */
#pragma once

#include "mpi/api/arguments.h"
#include "mpi/datatype/datatype.h"

/* The array of MPI_Type_get_contents that an argument goes to. */
enum shelf {
    SHELF_INTEGERS,
    SHELF_ADDRESSES,
    SHELF_LARGE_COUNTS,
    SHELF_COUNT,
};

/* What an argument is in C. The last two are an MPI_Count in the large twin. */
enum argument_kind {
    ARGUMENT_INT,
    ARGUMENT_NUMBER,
    ARGUMENT_DISTANCE,
};

struct recipe {
    int combiner;
    bool large;
    struct datatype **types; /* retained by the type that has the recipe */
    MPI_Count type_count;
    int argument_count;
    struct argument {
        enum shelf shelf;
        MPI_Count count;
        MPI_Count *values;
    } arguments[8];
};

/* OLDTYPE may be NULL. */
struct recipe *recipe_create(int combiner, bool large, struct datatype *oldtype);
void recipe_destroy(struct recipe *recipe);

/* In the order of the constructor's parameters. The second returns the recipe's copy. */
void recipe_add(struct recipe *recipe, enum argument_kind kind, MPI_Count value);
const MPI_Count *recipe_add_array(struct recipe *recipe, enum argument_kind kind,
                                  struct numbers values, MPI_Count count);
