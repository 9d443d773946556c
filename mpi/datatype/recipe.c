#include "mpi/datatype/recipe.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/api/checks.h"
#include "mpi/datatype/derived.h"

#include <stdlib.h>

struct recipe *recipe_create(int combiner, bool large, struct datatype *oldtype)
{
    struct recipe *recipe = memory_zeroed(1, sizeof *recipe);
    recipe->combiner = combiner;
    recipe->large = large;
    if (oldtype) {
        recipe->types = memory_zeroed(1, sizeof *recipe->types);
        recipe->types[recipe->type_count++] = oldtype;
    }
    return recipe;
}

void recipe_destroy(struct recipe *recipe)
{
    if (!recipe)
        return;
    for (int i = 0; i < recipe->argument_count; i++)
        free(recipe->arguments[i].values);
    free(recipe->types);
    free(recipe);
}

static enum shelf shelf_for(const struct recipe *recipe, enum argument_kind kind)
{
    if (kind != ARGUMENT_INT && recipe->large)
        return SHELF_LARGE_COUNTS;
    return kind == ARGUMENT_DISTANCE ? SHELF_ADDRESSES : SHELF_INTEGERS;
}

const MPI_Count *recipe_add_array(struct recipe *recipe, enum argument_kind kind,
                                  struct numbers values, MPI_Count count)
{
    MPI_Count *copy = memory_resize(NULL, (size_t)count, sizeof *copy);
    for (MPI_Count i = 0; i < count; i++)
        copy[i] = numbers_at(values, i);
    recipe->arguments[recipe->argument_count++] =
        (struct argument){shelf_for(recipe, kind), count, copy};
    return copy;
}

void recipe_add(struct recipe *recipe, enum argument_kind kind, MPI_Count value)
{
    recipe_add_array(recipe, kind, (struct numbers){&value, true}, 1);
}

static MPI_Count count_on(const struct recipe *recipe, enum shelf shelf)
{
    MPI_Count count = 0;
    for (int i = 0; recipe && i < recipe->argument_count; i++)
        if (recipe->arguments[i].shelf == shelf)
            count += recipe->arguments[i].count;
    return count;
}

int mpi_type_get_envelope_c(struct datatype *datatype, MPI_Count *num_integers,
                            MPI_Count *num_addresses, MPI_Count *num_large_counts,
                            MPI_Count *num_datatypes, int *combiner)
{
    const struct recipe *recipe = datatype->recipe;
    *num_integers = count_on(recipe, SHELF_INTEGERS);
    *num_addresses = count_on(recipe, SHELF_ADDRESSES);
    *num_large_counts = count_on(recipe, SHELF_LARGE_COUNTS);
    *num_datatypes = recipe ? recipe->type_count : 0;
    *combiner = recipe ? recipe->combiner : MPI_COMBINER_NAMED;
    return MPI_SUCCESS;
}

static int check_narrow(const struct datatype *type)
{
    if (count_on(type->recipe, SHELF_LARGE_COUNTS) > 0 ||
        count_on(type->recipe, SHELF_INTEGERS) > INT_MAX)
        return fail(MPI_ERR_TYPE, "datatype has large counts; use the call whose name ends in _c");
    return MPI_SUCCESS;
}

int mpi_type_get_envelope(struct datatype *datatype, int *num_integers, int *num_addresses,
                          int *num_datatypes, int *combiner)
{
    int code = check_narrow(datatype);
    if (code)
        return code;
    MPI_Count integers, addresses, large_counts, types;
    mpi_type_get_envelope_c(datatype, &integers, &addresses, &large_counts, &types, combiner);
    *num_integers = (int)integers;
    *num_addresses = (int)addresses;
    *num_datatypes = (int)types;
    return MPI_SUCCESS;
}

static int check_room(const void *array, MPI_Count room, MPI_Count needed, const char *noun)
{
    if (room < needed)
        return fail(MPI_ERR_ARG, "max_%s is %ld, but datatype has %ld", noun, (long)room,
                    (long)needed);
    if (needed > 0 && !array)
        return fail(MPI_ERR_ARG, "array_of_%s is NULL", noun);
    return MPI_SUCCESS;
}

/* ARRAY holds ints for the first shelf, and 64-bit numbers for the others. */
static void copy_shelf(const struct recipe *recipe, enum shelf shelf, void *array)
{
    MPI_Count used = 0;
    for (int i = 0; i < recipe->argument_count; i++) {
        const struct argument *argument = &recipe->arguments[i];
        for (MPI_Count j = 0; argument->shelf == shelf && j < argument->count; j++) {
            if (shelf == SHELF_INTEGERS)
                ((int *)array)[used++] = (int)argument->values[j];
            else
                ((MPI_Count *)array)[used++] = argument->values[j];
        }
    }
}

int mpi_type_get_contents_c(struct datatype *datatype, MPI_Count max_integers,
                            MPI_Count max_addresses, MPI_Count max_large_counts,
                            MPI_Count max_datatypes, int array_of_integers[],
                            MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[],
                            MPI_Datatype array_of_datatypes[])
{
    const struct recipe *recipe = datatype->recipe;
    if (!recipe)
        return fail(MPI_ERR_TYPE, "datatype is a named type, which has no contents");
    const char *nouns[SHELF_COUNT] = {"integers", "addresses", "large_counts"};
    void *arrays[SHELF_COUNT] = {array_of_integers, array_of_addresses, array_of_large_counts};
    MPI_Count room[SHELF_COUNT] = {max_integers, max_addresses, max_large_counts};
    int code = check_room(array_of_datatypes, max_datatypes, recipe->type_count, "datatypes");
    for (enum shelf shelf = 0; !code && shelf < SHELF_COUNT; shelf++)
        code = check_room(arrays[shelf], room[shelf], count_on(recipe, shelf), nouns[shelf]);
    if (code)
        return code;

    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        copy_shelf(recipe, shelf, arrays[shelf]);
    for (MPI_Count i = 0; i < recipe->type_count; i++)
        array_of_datatypes[i] = datatype_hand_out(recipe->types[i]);
    return MPI_SUCCESS;
}

int mpi_type_get_contents(struct datatype *datatype, int max_integers, int max_addresses,
                          int max_datatypes, int array_of_integers[], MPI_Aint array_of_addresses[],
                          MPI_Datatype array_of_datatypes[])
{
    int code = check_narrow(datatype);
    if (code)
        return code;
    return mpi_type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes,
                                   array_of_integers, array_of_addresses, NULL, array_of_datatypes);
}
