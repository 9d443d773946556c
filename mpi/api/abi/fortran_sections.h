/* fortran_sections: buffers that are array sections, such as a(1:n:2, :). To MPI, a section is the
 * sequence of its elements with no gaps: counts, datatypes and displacements apply to that.
 *
 * The standard ABI's library exports these for libmpifort_abi, which calls them only for a section
 * that is not contiguous. Handles are Fortran's. A result is an error class, for
 * volley_fortran_raise. */
#pragma once

#include "mpi/api/abi/fortran_support.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DESCRIPTOR_RANK_MAX = 15
};

/* Fortran's CFI_cdesc_t. gfortran and flang disagree only on the fields that have no name here. */
struct descriptor {
    char *base;
    size_t element_size;
    int version;
    uint8_t rank;
    uint8_t unnamed[3];
    struct descriptor_dimension {
        ptrdiff_t lower_bound;
        ptrdiff_t extent; /* -1 in the last dimension of an assumed-size array */
        ptrdiff_t stride; /* in bytes */
    } dimensions[];
};

#pragma GCC visibility push(default)

/* *TYPE becomes a committed datatype, of which one at the section's base is COUNT of DATATYPE in
 * the section. The caller frees it. It stays as it is if there is no data, or if the arguments are
 * for the call itself to refuse. NAME is the buffer's. */
int volley_fortran_section_type(const struct descriptor *section, const char *name, int64_t count,
                                int datatype, int *type);

/* Gives a new partitioned request one of TYPE at BASE as its buffer. */
void volley_fortran_move_partitions(int request, void *base, int type);

/* Returns a contiguous copy of SECTION for a collective, which may take blocks from anywhere in its
 * buffer, or apply a predefined operation to it. Adds the copy to *LIST, which starts as NULL. */
struct staged_section;
void *volley_fortran_stage(struct staged_section **list, const struct descriptor *section,
                           bool is_written);

/* Copies back what has changed, and frees LIST. If REQUEST is one, the copies stay with it: they
 * are renewed whenever it starts, and copied back whenever it has ended. */
void volley_fortran_unstage(struct staged_section *list, int request);

/* For the buffer NAME, which has to be contiguous. */
int volley_fortran_refuse_section(const char *name);

/* Invokes the handler of CULPRIT, or with 0 the default one. Returns the code for ierror. */
int volley_fortran_raise(enum fortran_object kind, int culprit, const char *call, int class);

#pragma GCC visibility pop
