/* fortran_abi: all that the Fortran wrappers do differently for one ABI or another. Types and
 * constants come from the ABI's mpi.h, which is on the include path.
 *
 *   FROM_FORTRAN(Comm, number), TO_FORTRAN(Comm, handle)   convert a handle
 *   IN_C(MPI_Send)                                         the function that a wrapper calls
 *   FORTRAN_NAMES(function, "mpi_send", "MPI_SEND", "MPI_Send")   exports a wrapper */
#pragma once

#include <mpi.h>

/* The symbol is given as a string, since mpi.h may have a macro or a function of its name. */
#define FORTRAN_ALIAS(function, unique, symbol)                                                    \
    extern __typeof__(function) function##_as_##unique __asm__(symbol)                             \
        __attribute__((visibility("default"), weak, alias(#function)))

#define FORTRAN_PROFILED(function, unique, prefix, symbol)                                         \
    FORTRAN_ALIAS(function, unique, symbol);                                                       \
    FORTRAN_ALIAS(function, profiled_##unique, prefix symbol)

#ifdef FORTRAN_FOR_OMPI

#include "mpi/api/abi/ompi_numbers.h"

#define KIND_OF_Comm OBJECT_COMM
#define KIND_OF_Errhandler OBJECT_ERRHANDLER
#define KIND_OF_File OBJECT_FILE
#define KIND_OF_Group OBJECT_GROUP
#define KIND_OF_Info OBJECT_INFO
#define KIND_OF_Message OBJECT_MESSAGE
#define KIND_OF_Op OBJECT_OP
#define KIND_OF_Request OBJECT_REQUEST
#define KIND_OF_Session OBJECT_SESSION
#define KIND_OF_Type OBJECT_DATATYPE
#define KIND_OF_Win OBJECT_WIN

/* NOLINTNEXTLINE(*-to-ptr) */
#define FROM_FORTRAN(stem, number) ((void *)abi_from_int(KIND_OF_##stem, number))
#define TO_FORTRAN(stem, handle) PMPI_##stem##_c2f(handle)
#define IN_C(name) P##name
#define FORTRAN_NAMES(function, lower, upper, mixed)                                               \
    FORTRAN_PROFILED(function, usual, "p", lower "_");                                             \
    FORTRAN_PROFILED(function, bare, "p", lower);                                                  \
    FORTRAN_PROFILED(function, doubled, "p", lower "__");                                          \
    FORTRAN_PROFILED(function, capitals, "P", upper);                                              \
    FORTRAN_PROFILED(function, bound, "P", mixed "_f");                                            \
    FORTRAN_ALIAS(function, internal, "o" lower "_f")

#else

/* Our handles are numbers, so MPI_Comm_f2c and MPI_Comm_c2f are casts that need no call. */
#define FROM_FORTRAN(stem, number) ((void *)(uintptr_t)(uint32_t)(number)) /* NOLINT(*-to-ptr) */
#define TO_FORTRAN(stem, handle) ((MPI_Fint)(uintptr_t)(handle))
/* So a profiling library for C sees Fortran's calls too. */
#define IN_C(name) name
#define FORTRAN_NAMES(function, lower, upper, mixed)                                               \
    FORTRAN_PROFILED(function, usual, "p", lower "_")

#endif
