/* section_types: datatypes that describe data in an array section which is not contiguous. */
#pragma once

#include "mpi/api/abi/fortran_sections.h"
#include "mpi/datatype/datatype.h"

/* A committed type of all the section's bytes, for object_release. */
struct datatype *section_bytes_type(const struct descriptor *section);
