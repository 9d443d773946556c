/* MPI_Comm_free. Requests may keep a communicator alive after it. */
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/freed_comms.h"

static void discard_later_messages(struct comm *comm)
{
    freed_comms_add(comm);
}

int mpi_comm_free(struct comm **comm)
{
    static const struct comm_slot_hooks hooks = {.destroy = discard_later_messages};
    struct comm *freed = *comm;
    if (!freed->object.destroy)
        return fail(MPI_ERR_COMM, "comm is predefined");
    if (freed->freed)
        return fail(MPI_ERR_COMM, "comm has been freed");
    int code = attributes_delete_all(&freed->object, &freed->attributes);
    for (int i = 0; i < COMM_SLOT_COUNT && !code; i++)
        if (freed->slots[i].hooks && freed->slots[i].hooks->free)
            code = freed->slots[i].hooks->free(freed);
    if (code)
        return code;
    freed->freed = true;
    freed->slots[COMM_SLOT_FREED_COMMS].hooks = &hooks;
    struct vci *vci = freed->vci;
    object_release(freed);
    vci_lock(vci);
    freed_comms_sweep(vci);
    vci_unlock(vci);
    *comm = NULL;
    return MPI_SUCCESS;
}
