/* descriptors: buffers that come as TYPE(*), DIMENSION(..). A contiguous one costs a look at its
 * dimensions. mpi/api/abi/fortran_sections.h says what becomes of the others. */
#pragma once

#include "mpi/api/abi/fortran_sections.h"
#include "mpi/api/fortran/fortran_abi.h"
#include "mpi/api/fortran/sentinels.h"

/* For a section whose strides are not those of a whole array. It may be empty, for example. */
bool section_has_gaps(const struct descriptor *section) __attribute__((pure));

HOT bool has_gaps(const struct descriptor *section)
{
    ptrdiff_t size = (ptrdiff_t)section->element_size;
    for (int i = 0; i < section->rank; i++) {
        if (UNLIKELY(section->dimensions[i].stride != size))
            return section_has_gaps(section);
        size *= section->dimensions[i].extent;
    }
    return false;
}

/* 0 unless one of the result stands for COUNT of DATATYPE. A failure sets *CLASS. */
HOT MPI_Fint section_type(const struct descriptor *section, const char *name, MPI_Count count,
                          MPI_Fint datatype, int *class)
{
    if (LIKELY(!has_gaps(section)))
        return 0;
    MPI_Fint type = 0;
    int failure = volley_fortran_section_type(section, name, count, datatype, &type);
    if (failure)
        *class = failure;
    return type;
}

HOT void section_type_free(MPI_Fint type)
{
    if (UNLIKELY(type))
        PMPI_Type_free(&(MPI_Datatype){FROM_FORTRAN(Type, type)});
}

HOT void *section_staged(struct staged_section **list, const struct descriptor *section,
                         bool is_written)
{
    if (UNLIKELY(has_gaps(section)))
        return volley_fortran_stage(list, section, is_written);
    return buffer_from_fortran(section->base);
}

/* Calls a profiling library's MPI_Isend_f08ts or the like. Such a procedure has no BIND(C), unlike
 * ours, so it takes the compiler's own descriptors. KINDS has a letter for each argument, all of
 * which are pointers: b for a buffer, s for a string, and any other for the rest. */
void call_profiler(fortran_procedure *profiler, const char *kinds, ...) __attribute__((cold));
