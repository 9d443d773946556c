#include "mpi/object/error_classes.h"

#include "base/memory.h"

#include <mpi.h>

/* The texts lie in the table, so that loading the library has nothing to relocate here. */
static const struct {
    int class;
    char text[52];
} classes[] = {
    {MPI_SUCCESS, "no error"},
    {MPI_ERR_BUFFER, "invalid buffer"},
    {MPI_ERR_COUNT, "invalid count"},
    {MPI_ERR_TYPE, "invalid datatype"},
    {MPI_ERR_TAG, "invalid tag"},
    {MPI_ERR_COMM, "invalid communicator"},
    {MPI_ERR_RANK, "invalid rank"},
    {MPI_ERR_REQUEST, "invalid request"},
    {MPI_ERR_ROOT, "invalid root"},
    {MPI_ERR_GROUP, "invalid group"},
    {MPI_ERR_OP, "invalid operation"},
    {MPI_ERR_TOPOLOGY, "invalid topology"},
    {MPI_ERR_DIMS, "invalid dimensions"},
    {MPI_ERR_ARG, "invalid argument"},
    {MPI_ERR_UNKNOWN, "unknown error"},
    {MPI_ERR_TRUNCATE, "message truncated"},
    {MPI_ERR_OTHER, "error of no other class"},
    {MPI_ERR_INTERN, "internal error"},
    {MPI_ERR_PENDING, "the request is pending"},
    {MPI_ERR_IN_STATUS, "the error is in a status"},
    {MPI_ERR_ACCESS, "permission denied"},
    {MPI_ERR_AMODE, "invalid access mode"},
    {MPI_ERR_ASSERT, "invalid assertion"},
    {MPI_ERR_BAD_FILE, "invalid file name"},
    {MPI_ERR_BASE, "invalid base address"},
    {MPI_ERR_CONVERSION, "a data conversion failed"},
    {MPI_ERR_DISP, "invalid displacement"},
    {MPI_ERR_DUP_DATAREP, "the data representation is registered already"},
    {MPI_ERR_FILE_EXISTS, "the file exists"},
    {MPI_ERR_FILE_IN_USE, "the file is in use"},
    {MPI_ERR_FILE, "invalid file handle"},
    {MPI_ERR_INFO_KEY, "invalid info key"},
    {MPI_ERR_INFO_NOKEY, "no such info key"},
    {MPI_ERR_INFO_VALUE, "invalid info value"},
    {MPI_ERR_INFO, "invalid info object"},
    {MPI_ERR_IO, "input or output error"},
    {MPI_ERR_KEYVAL, "invalid keyval"},
    {MPI_ERR_LOCKTYPE, "invalid lock type"},
    {MPI_ERR_NAME, "no such service name"},
    {MPI_ERR_NO_MEM, "out of memory"},
    {MPI_ERR_NOT_SAME, "the processes disagree on a collective call"},
    {MPI_ERR_NO_SPACE, "no space left"},
    {MPI_ERR_NO_SUCH_FILE, "no such file"},
    {MPI_ERR_PORT, "invalid port name"},
    {MPI_ERR_QUOTA, "quota exceeded"},
    {MPI_ERR_READ_ONLY, "read-only file or file system"},
    {MPI_ERR_RMA_ATTACH, "the memory cannot be attached"},
    {MPI_ERR_RMA_CONFLICT, "conflicting accesses to a window"},
    {MPI_ERR_RMA_RANGE, "the target memory is outside the window"},
    {MPI_ERR_RMA_SHARED, "the memory cannot be shared"},
    {MPI_ERR_RMA_SYNC, "wrong synchronisation of one-sided calls"},
    {MPI_ERR_SERVICE, "invalid service name"},
    {MPI_ERR_SIZE, "invalid size"},
    {MPI_ERR_SPAWN, "processes could not be spawned"},
    {MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"},
    {MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"},
    {MPI_ERR_WIN, "invalid window"},
    {MPI_ERR_RMA_FLAVOR, "the window has the wrong flavour"},
    {MPI_ERR_PROC_ABORTED, "a peer process has aborted"},
    {MPI_ERR_VALUE_TOO_LARGE, "the value is too large to store"},
    {MPI_ERR_SESSION, "invalid session"},
    {MPI_ERR_ERRHANDLER, "invalid error handler"},
    {MPI_ERR_ABI, "the ABI's settings cannot be changed"},
    {MPI_T_ERR_CANNOT_INIT, "the tool interface cannot be initialised"},
    {MPI_T_ERR_NOT_ACCESSIBLE, "not accessible now"},
    {MPI_T_ERR_NOT_INITIALIZED, "the tool interface is not initialised"},
    {MPI_T_ERR_NOT_SUPPORTED, "not supported by the tool interface"},
    {MPI_T_ERR_MEMORY, "the tool interface is out of memory"},
    {MPI_T_ERR_INVALID, "invalid use of the tool interface"},
    {MPI_T_ERR_INVALID_INDEX, "invalid index"},
    {MPI_T_ERR_INVALID_ITEM, "invalid item"},
    {MPI_T_ERR_INVALID_SESSION, "invalid performance session"},
    {MPI_T_ERR_INVALID_HANDLE, "invalid tool handle"},
    {MPI_T_ERR_INVALID_NAME, "invalid name of a variable or category"},
    {MPI_T_ERR_OUT_OF_HANDLES, "no more tool handles"},
    {MPI_T_ERR_OUT_OF_SESSIONS, "no more performance sessions"},
    {MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"},
    {MPI_T_ERR_CVAR_SET_NEVER, "the variable can no longer be set"},
    {MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written or reset"},
    {MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"},
    {MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and written at once"},
};

const char *error_class_text(int class)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (classes[i].class == class)
            return classes[i].text;
    return class == MPI_ERR_LASTCODE ? "the last predefined error code" : NULL;
}
