/* The tables of MPICH's ABI. */
#include "mpi/api/abi/conversions.h"
#include "mpi/wireup/module.h"

const struct abi_description abi_description = {
    .name = "MPICH's",
    .info_key_length_max = 255,
};

/* The library is in lib/volley/. */
const char module_directory_from_here[] = ".";
const char library_directory_from_here[] = "..";

#define BY_HANDLE(kind, handle, number)                                                            \
    [kind][MPICH_SLOT(kind, handle)] = {handle, (uint8_t)(number)},
#define BY_NUMBER(kind, handle, number) [kind][(uint8_t)(number)] = (handle),

const struct mpich_predefined mpich_predefined[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT] = {
    ABI_PREDEFINED(BY_HANDLE)};
const uint32_t mpich_handles[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT] = {ABI_PREDEFINED(BY_NUMBER)};

int MPIR_Dup_fn(abi_comm comm UNUSED, int keyval UNUSED, void *state UNUSED, void *in, void *out,
                int *flag)
{
    *(void **)out = in;
    *flag = true;
    return MPI_SUCCESS;
}
