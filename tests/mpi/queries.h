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

static inline int next_rank(void)
{
    return (rank + 1) % size;
}

static inline int previous_rank(void)
{
    return (rank + size - 1) % size;
}

static inline int count_in(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static inline MPI_Count large_count_in(const MPI_Status *status, MPI_Datatype type)
{
    MPI_Count count;
    MPI_Get_count_c(status, type, &count);
    return count;
}

/* The ranks of WORLD on this node. The caller frees it. */
static inline MPI_Comm node_comm(void)
{
    MPI_Comm node;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    return node;
}

static inline MPI_Comm comm_of_set(MPI_Session session, const char *name)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, name, &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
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
