#include "mpi/dynamic/parent.h"

#include "mpi/api/calls.h"
#include "mpi/dynamic/ports.h"
#include "mpi/wireup/wireup.h"

#include <stdlib.h>

/* The user may free it, and its handle may in time pass to another. */
static struct {
    uint32_t handle;
    uint64_t context;
} parents;

int parent_connect(struct comm *world)
{
    char *port = wireup_parent_port();
    if (!port)
        return MPI_SUCCESS;
    /* The parents take the connection to mean that all of us have come this far. */
    int code = mpi_barrier(comm_internal(world, PURPOSE_BEGIN), BLOCKING);
    struct leader_socket leader = leader_socket_on(-1, MPI_ERR_PORT);
    if (world->rank == 0 && !code)
        code = port_connect(port, NO_DEADLINE, &leader);
    free(port);
    struct comm *intercomm;
    code = port_create_intercomm(world, 0, &leader, code, &intercomm);
    if (code)
        return code;
    parents.handle = intercomm->object.handle;
    parents.context = intercomm->context;
    return mpi_comm_set_name(intercomm, "MPI_COMM_PARENT");
}

int mpi_comm_get_parent(struct comm **parent)
{
    struct comm *found = parents.handle ? object_find(OBJECT_COMM, parents.handle) : NULL;
    *parent = found && found->context == parents.context && !found->freed ? found : NULL;
    return MPI_SUCCESS;
}
