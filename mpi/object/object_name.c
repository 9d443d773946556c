#include "mpi/object/object_name.h"

#include "base/memory.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

void object_name_set(char **slot, const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ')
        length--;
    free(*slot);
    *slot = memory_check(strndup(name, length));
}

int object_name_report(const char *name, char *buffer)
{
    return (int)(stpcpy(buffer, name ? name : "") - buffer);
}
