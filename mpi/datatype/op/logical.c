#include "mpi/datatype/op/logical.h"

#include "mpi/datatype/datatype.h"

/* Both by the logarithm of the size. */
static const MPI_Datatype types[] = {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8,
                                     MPI_LOGICAL16};
static unsigned __int128 true_values[] = {1, 1, 1, 1, 1};

unsigned __int128 logical_true_value(size_t size)
{
    return true_values[__builtin_ctzl(size)];
}

void logical_set_true_value(size_t size, const void *value)
{
    int index = __builtin_ctzl(size);
    memcpy(&true_values[index], value, size);
    if (true_values[index] == 1) /* The kernels of the integers give that, and are faster. */
        return;
    uint8_t representation = (uint8_t)(AS_LOGICAL8 + index);
    datatype_named(types[index])->representation = representation;
    if ((MPI_Count)size == datatype_named(MPI_LOGICAL)->size)
        datatype_named(MPI_LOGICAL)->representation = representation;
}
