/* Stands in for the transport in a build without libfabric. */
#include "config.h"
#include "mpi/transport/ofi/ofi.h"

const struct transport ofi_transport;

const char *ofi_open(bool hardware_only UNUSED, struct error *err)
{
    error_set(err, WITHOUT_FABRIC);
    return NULL;
}

void ofi_abandon(void)
{
}

char *ofi_describe(void)
{
    return NULL;
}
