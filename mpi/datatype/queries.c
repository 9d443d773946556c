/* The calls that ask for a type's true extent and its name, and arithmetic on addresses. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/predefined.h"
#include "mpi/object/checks.h"
#include "mpi/object/object_name.h"

#include <stdlib.h>

int mpi_type_get_true_extent(struct datatype *datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
    *true_lb = datatype->true_lb;
    *true_extent = datatype->true_extent;
    return MPI_SUCCESS;
}

/* The null handle has a name too. */
int mpi_type_get_name(MPI_Datatype datatype, char *type_name, int *resultlen)
{
    const struct datatype *type = OBJECT_FIND(OBJECT_DATATYPE, datatype);
    const char *name = "MPI_DATATYPE_NULL";
    if (type)
        name = type->name ? type->name : predefined_name(type);
    else if (datatype != MPI_DATATYPE_NULL)
        return refuse_handle(OBJECT_DATATYPE, "datatype", false);
    *resultlen = object_name_report(name, type_name);
    return MPI_SUCCESS;
}

int mpi_type_set_name(struct datatype *datatype, const char *type_name)
{
    object_name_set(&datatype->name, type_name);
    return MPI_SUCCESS;
}

int mpi_type_get_value_index(struct datatype *value_type, struct datatype *index_type,
                             struct datatype **pair_type)
{
    *pair_type = predefined_pair(value_type, index_type);
    return MPI_SUCCESS;
}

MPI_Aint mpi_aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}

MPI_Aint mpi_aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
