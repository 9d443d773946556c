/* The tables of Open MPI's ABI, its predefined callbacks, and its extensions. */
#include "mpi/api/abi/conversions.h"
#include "mpi/api/calls.h"
#include "mpi/wireup/module.h"

/* From OMPI_COMM_TYPE_HWTHREAD to OMPI_COMM_TYPE_CLUSTER. A board is a node, and a computational
 * unit the cluster. */
static const char *const split_resources[] = {
    NULL,     "hwthread", "core",    "L1Cache", "L2Cache", "L3Cache",
    "socket", "numa",     "Machine", "Machine", "cluster", "cluster",
};

const struct abi_description abi_description = {
    .name = "Open MPI's",
    .lacks_errhandler_class = true,
    .info_key_length_max = 35,
    .split_resources = split_resources,
    .split_resource_count = COUNT_OF(split_resources),
};

/* The library is in lib/volley/. */
const char module_directory_from_here[] = ".";
const char library_directory_from_here[] = "..";

struct ompi_bucket ompi_buckets[OMPI_BUCKET_COUNT];
uintptr_t ompi_by_slot[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT];
uintptr_t volley_fortran_handles[OBJECT_KIND_COUNT][OMPI_FORTRAN_LIMIT];

static void enter(enum object_kind kind, uintptr_t address, uint32_t number, int in_fortran)
{
    *ompi_bucket_of(address) = (struct ompi_bucket){address, number, in_fortran};
    ompi_by_slot[kind][object_slot(number)] = address;
    volley_fortran_handles[kind][in_fortran] = address;
}

#define ENTER(kind, type, global, number, in_fortran)                                              \
    _Static_assert((in_fortran) < OMPI_FORTRAN_LIMIT, "the table has room");                       \
    enter(kind, (uintptr_t)(&(global)), number, in_fortran);

/* Only the loader knows which globals the program has copied. */
__attribute__((constructor)) static void enter_globals(void)
{
    ABI_PREDEFINED(ENTER)
}

static int duplicate(void *in, void *out, int *flag)
{
    *(void **)out = in;
    *flag = true;
    return MPI_SUCCESS;
}

#define CALLBACKS(prefix, owner_type)                                                              \
    EXPORTED int prefix##DUP_FN(owner_type, int, void *, void *, void *, int *);                   \
    EXPORTED int prefix##NULL_COPY_FN(owner_type, int, void *, void *, void *, int *);             \
    EXPORTED int prefix##NULL_DELETE_FN(owner_type, int, void *, void *);                          \
    int prefix##DUP_FN(owner_type owner UNUSED, int keyval UNUSED, void *state UNUSED, void *in,   \
                       void *out, int *flag)                                                       \
    {                                                                                              \
        return duplicate(in, out, flag);                                                           \
    }                                                                                              \
    int prefix##NULL_COPY_FN(owner_type owner UNUSED, int keyval UNUSED, void *state UNUSED,       \
                             void *in UNUSED, void *out UNUSED, int *flag)                         \
    {                                                                                              \
        *flag = false;                                                                             \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    int prefix##NULL_DELETE_FN(owner_type owner UNUSED, int keyval UNUSED, void *value UNUSED,     \
                               void *state UNUSED)                                                 \
    {                                                                                              \
        return MPI_SUCCESS;                                                                        \
    }

CALLBACKS(OMPI_C_MPI_, abi_comm)
CALLBACKS(OMPI_C_MPI_COMM_, abi_comm)
CALLBACKS(OMPI_C_MPI_TYPE_, abi_datatype)
CALLBACKS(OMPI_C_MPI_WIN_, abi_win)

/* MPIX_Comm_revoke is refused. */
int mpi_comm_is_revoked(struct comm *comm UNUSED, int *flag)
{
    *flag = false;
    return MPI_SUCCESS;
}

/* Hints may be ignored, and a session has none that can change. */
int mpi_session_set_info(struct session *session UNUSED, struct info *info UNUSED)
{
    return MPI_SUCCESS;
}
