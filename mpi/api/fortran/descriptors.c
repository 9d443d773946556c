#include "mpi/api/fortran/descriptors.h"

#include "base/error.h"

#include <stdarg.h>

enum {
    GFORTRAN_CFI_VERSION = 1,
    GFORTRAN_DERIVED_TYPE = 5,
    ARGUMENTS_MAX = 14,
    BUFFERS_MAX = 3,
};

/* What gfortran passes without BIND(C), since its release 8. flang has only the one form. */
struct gfortran_descriptor {
    void *base;
    ptrdiff_t offset;
    size_t element_size;
    int version;
    int8_t rank;
    int8_t type;
    int16_t attribute;
    ptrdiff_t span; /* the bytes that strides count in */
    struct {
        ptrdiff_t stride;
        ptrdiff_t lower_bound;
        ptrdiff_t upper_bound;
    } dimensions[DESCRIPTOR_RANK_MAX];
};

/* A procedure that has fewer ignores the rest. */
typedef void any_procedure(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                           uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                           uintptr_t, uintptr_t);

bool section_has_gaps(const struct descriptor *section)
{
    /* Programs pass an array that is not allocated where it is not used. It has no dimensions. */
    if (!section->base)
        return false;
    ptrdiff_t size = (ptrdiff_t)section->element_size;
    bool is_out_of_step = false;
    for (int i = 0; i < section->rank; i++) {
        const struct descriptor_dimension *dimension = &section->dimensions[i];
        if (dimension->extent > 1 && dimension->stride != size)
            is_out_of_step = true;
        size *= dimension->extent > 0 ? dimension->extent : 0;
    }
    return is_out_of_step && size > 0;
}

MPI_Fint section_type(const struct descriptor *section, const char *name, MPI_Count count,
                      MPI_Fint datatype, int *class)
{
    MPI_Fint type = 0;
    if (!*class && section_has_gaps(section))
        *class = volley_fortran_section_type(section, name, count, datatype, &type);
    return type;
}

void section_type_free(MPI_Fint type)
{
    if (type)
        PMPI_Type_free(&(MPI_Datatype){FROM_FORTRAN(Type, type)});
}

void *section_staged(struct staged_section **list, const struct descriptor *section,
                     bool is_written)
{
    if (!section_has_gaps(section))
        return section->base;
    return volley_fortran_stage(list, section, is_written);
}

static void *native_descriptor(struct descriptor *section, struct gfortran_descriptor *native)
{
    if (section->version != GFORTRAN_CFI_VERSION)
        return section;
    ptrdiff_t span = section->element_size > 0 ? (ptrdiff_t)section->element_size : 1;
    for (int i = 0; i < section->rank; i++) {
        if (section->dimensions[i].stride % span != 0)
            span = 1;
    }
    *native = (struct gfortran_descriptor){.base = section->base,
                                           .element_size = section->element_size,
                                           .rank = (int8_t)section->rank,
                                           .type = GFORTRAN_DERIVED_TYPE,
                                           .span = span};
    for (int i = 0; i < section->rank; i++) {
        native->dimensions[i].stride = section->dimensions[i].stride / span;
        native->dimensions[i].lower_bound = 1;
        native->dimensions[i].upper_bound = section->dimensions[i].extent;
        native->offset -= native->dimensions[i].stride;
    }
    return native;
}

void call_profiler(fortran_procedure *profiler, const char *kinds, ...)
{
    struct gfortran_descriptor natives[BUFFERS_MAX];
    uintptr_t a[ARGUMENTS_MAX] = {0};
    size_t count = 0, buffers = 0;
    va_list given;
    va_start(given, kinds);
    for (; kinds[count]; count++) {
        void *argument = va_arg(given, void *);
        if (kinds[count] == 'b')
            argument = native_descriptor(argument, &natives[buffers++]);
        a[count] = (uintptr_t)argument;
    }
    va_end(given);
    ((any_procedure *)profiler)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                a[11], a[12], a[13]);
}

static void size_of(const struct descriptor *x, MPI_Fint *size, MPI_Fint *ierror)
{
    *size = (MPI_Fint)x->element_size;
    if (ierror)
        *ierror = MPI_SUCCESS;
}
FORTRAN_ALIAS(size_of, bound, "MPI_Sizeof_f08ts");

static void sync_reg(const struct descriptor *buf UNUSED)
{
}
FORTRAN_ALIAS(sync_reg, bound, "MPI_F_sync_reg_f08ts");
