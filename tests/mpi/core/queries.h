/* queries: MPI's questions as functions that return the answer. */
#pragma once

#include "tests/mpi/case.h"

#include <string.h>

static inline int rank_in(MPI_Comm comm)
{
    int result;
    MPI_Comm_rank(comm, &result);
    return result;
}

static inline int size_of(MPI_Comm comm)
{
    int result;
    MPI_Comm_size(comm, &result);
    return result;
}

static inline int sum_over(MPI_Comm comm, int value)
{
    int sum;
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

static inline int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

/* With no EXPECTED value, whether KEY is absent. */
static inline bool info_has(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL];
    int length = sizeof value;
    int flag;
    MPI_Info_get_string(info, key, &length, value, &flag);
    return expected ? flag && strcmp(value, expected) == 0 : !flag;
}

static inline bool comm_has_hint(MPI_Comm comm, const char *key, const char *expected)
{
    MPI_Info info;
    MPI_Comm_get_info(comm, &info);
    bool result = info_has(info, key, expected);
    MPI_Info_free(&info);
    return result;
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}
