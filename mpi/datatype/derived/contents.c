#include "mpi/datatype/derived/contents.h"

#include "mpi/api/calls.h"
#include "mpi/datatype/derived/derived.h"
#include "mpi/object/checks.h"

static void widen(MPI_Count *restrict to, const int *restrict from, MPI_Count count)
{
    enum {
        BATCH = 4 /* a constant, so that the compiler uses vectors */
    };
    MPI_Count done = 0;
    for (; count - done >= BATCH; done += BATCH)
        for (int i = 0; i < BATCH; i++)
            to[done + i] = from[done + i];
    for (; done < count; done++)
        to[done] = from[done];
}

const MPI_Count *contents_add_array(struct contents *contents, enum argument_kind kind,
                                    struct numbers values, MPI_Count count)
{
    MPI_Count *copy = contents_reserve(contents, kind, count);
    if (!values.wide)
        widen(copy, values.items, count);
    else if (count > 0)
        memcpy(copy, values.items, (size_t)count * sizeof *copy);
    return copy;
}

static MPI_Count count_in(const struct contents *contents, enum contents_array target)
{
    MPI_Count count = 0;
    for (int i = 0; contents && i < contents->argument_count; i++)
        if (contents->arguments[i].target == target)
            count += contents->arguments[i].count;
    return count;
}

int mpi_type_get_envelope_c(struct datatype *datatype, MPI_Count *num_integers,
                            MPI_Count *num_addresses, MPI_Count *num_large_counts,
                            MPI_Count *num_datatypes, int *combiner)
{
    const struct contents *contents = datatype->contents;
    *num_integers = count_in(contents, CONTENTS_INTEGERS);
    *num_addresses = count_in(contents, CONTENTS_ADDRESSES);
    *num_large_counts = count_in(contents, CONTENTS_LARGE_COUNTS);
    *num_datatypes = contents ? contents->type_count : 0;
    *combiner = contents ? contents->combiner : MPI_COMBINER_NAMED;
    return MPI_SUCCESS;
}

static int check_narrow(const struct datatype *type)
{
    if (count_in(type->contents, CONTENTS_LARGE_COUNTS) > 0 ||
        count_in(type->contents, CONTENTS_INTEGERS) > INT_MAX)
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

/* ARRAY holds ints for CONTENTS_INTEGERS, and 64-bit numbers for the others. */
static void copy_array(const struct contents *contents, enum contents_array target, void *array)
{
    const MPI_Count *values = contents->values;
    MPI_Count used = 0;
    for (int i = 0; i < contents->argument_count; i++) {
        const struct argument *argument = &contents->arguments[i];
        for (MPI_Count j = 0; argument->target == target && j < argument->count; j++) {
            if (target == CONTENTS_INTEGERS)
                ((int *)array)[used++] = (int)values[j];
            else
                ((MPI_Count *)array)[used++] = values[j];
        }
        values += argument->count;
    }
}

int mpi_type_get_contents_c(struct datatype *datatype, MPI_Count max_integers,
                            MPI_Count max_addresses, MPI_Count max_large_counts,
                            MPI_Count max_datatypes, int array_of_integers[],
                            MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[],
                            struct abi_handles *array_of_datatypes)
{
    const struct contents *contents = datatype->contents;
    if (!contents)
        return fail(MPI_ERR_TYPE, "datatype is a named type, which has no contents");
    const char *nouns[CONTENTS_ARRAY_COUNT] = {"integers", "addresses", "large_counts"};
    void *arrays[CONTENTS_ARRAY_COUNT] = {array_of_integers, array_of_addresses,
                                          array_of_large_counts};
    MPI_Count room[CONTENTS_ARRAY_COUNT] = {max_integers, max_addresses, max_large_counts};
    int code = check_room(array_of_datatypes, max_datatypes, contents->type_count, "datatypes");
    for (enum contents_array target = 0; !code && target < CONTENTS_ARRAY_COUNT; target++)
        code = check_room(arrays[target], room[target], count_in(contents, target), nouns[target]);
    if (code)
        return code;

    for (enum contents_array target = 0; target < CONTENTS_ARRAY_COUNT; target++)
        copy_array(contents, target, arrays[target]);
    for (MPI_Count i = 0; i < contents->type_count; i++)
        abi_handles_set_type(array_of_datatypes, i, datatype_hand_out(contents->types[i]));
    return MPI_SUCCESS;
}

int mpi_type_get_contents(struct datatype *datatype, int max_integers, int max_addresses,
                          int max_datatypes, int array_of_integers[], MPI_Aint array_of_addresses[],
                          struct abi_handles *array_of_datatypes)
{
    int code = check_narrow(datatype);
    if (code)
        return code;
    return mpi_type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes,
                                   array_of_integers, array_of_addresses, NULL, array_of_datatypes);
}
