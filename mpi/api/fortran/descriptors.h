/* descriptors: buffers that come as TYPE(*), DIMENSION(..). A contiguous one costs a look at its
 * dimensions. mpi/api/abi/fortran_sections.h says what becomes of the others. */
#pragma once

#include "mpi/api/abi/fortran_sections.h"
#include "mpi/api/fortran/fortran_abi.h"
#include "mpi/util/compiler.h"

#define RARE __attribute__((cold, noinline))

/* Whether the strides are not those of a whole array. The section may be empty, for example. */
HOT bool may_have_gaps(const struct descriptor *section)
{
    if (section->rank == 0)
        return false;
    const struct descriptor_dimension *dimension = section->dimensions;
    if (dimension->stride != (ptrdiff_t)section->element_size)
        return true;
    for (int left = section->rank - 1; UNLIKELY(left > 0); left--, dimension++) {
        if (dimension[1].stride != dimension->stride * dimension->extent)
            return true;
    }
    return false;
}

bool section_has_gaps(const struct descriptor *section);

/* A datatype of which one is COUNT of DATATYPE in SECTION, or 0 if none is needed. A failure sets
 * *CLASS. */
MPI_Fint section_type(const struct descriptor *section, const char *name, MPI_Count count,
                      MPI_Fint datatype, int *class);
void section_type_free(MPI_Fint type);

/* The address of SECTION, or if it has gaps that of a copy. */
void *section_staged(struct staged_section **list, const struct descriptor *section,
                     bool is_written);

/* Calls a profiling library's MPI_Isend_f08ts or the like. Such a procedure has no BIND(C), unlike
 * ours, so it takes the compiler's own descriptors. KINDS has a letter for each argument, all of
 * which are pointers: b for a buffer, and any other for the rest. */
void call_profiler(fortran_procedure *profiler, const char *kinds, ...) __attribute__((cold));
