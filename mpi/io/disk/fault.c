#include "mpi/io/disk/fault.h"

#include "mpi/object/errors.h"
#include "mpi/p2p/transfer.h"
#include "mpi/wireup/lost_peer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Leaves room for the reason. */
enum {
    NAME_SHOWN = 280
};

int fault_set(struct fault *fault, int class, const char *format, ...)
{
    if (fault->class)
        return fault->class;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    fault->class = class;
    return class;
}

static int class_of(int number)
{
    switch (number) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
    case EFBIG:
        return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
        return MPI_ERR_BAD_FILE;
    default:
        return MPI_ERR_IO;
    }
}

int fault_from_errno(struct fault *fault, int number, const char *action, const char *name)
{
    size_t length = strlen(name);
    size_t cut = length > NAME_SHOWN ? length - NAME_SHOWN : 0;
    return fault_set(fault, class_of(number), "cannot %s %s%s: %s", action, cut ? "..." : "",
                     name + cut, strerror(number));
}

int fault_report(const struct fault *fault)
{
    /* It may be another rank that has noticed the loss. */
    if (fault->class == MPI_ERR_PROC_ABORTED)
        lost_peer_note(LOST_PEER_UNKNOWN);
    return fault->class ? fail(fault->class, "%s", fault->text) : MPI_SUCCESS;
}

int fault_from_transfer(struct fault *fault, const struct transfer *transfer)
{
    if (!transfer->outcome.error)
        return MPI_SUCCESS;
    return fault_set(fault, transfer->outcome.error, "a message to or from another rank was lost");
}
