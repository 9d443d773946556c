/* ompi_numbers: the numbers that stand for handles in Open MPI's Fortran. The library for Fortran
 * converts them inline too, since a call for each would add a tenth to a small message's time. */
#pragma once

#include "mpi/object/object.h"

enum {
    OMPI_FORTRAN_LIMIT = 80 /* above the number of every predefined handle */
};

/* They are not negative, so a created object's lacks the top bit. */
#define OMPI_TOP_BIT 0x80000000U

/* The addresses of the predefined handles. */
extern EXPORTED uintptr_t volley_fortran_handles[OBJECT_KIND_COUNT][OMPI_FORTRAN_LIMIT];

HOT uintptr_t abi_from_int(enum object_kind kind, int value)
{
    if ((unsigned)value < OMPI_FORTRAN_LIMIT)
        return volley_fortran_handles[kind][value];
    uint32_t number = (uint32_t)value ^ OMPI_TOP_BIT;
    return object_is_created(number) ? number : 0;
}
