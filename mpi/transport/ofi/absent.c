/* Stands in for the rest of this folder where libfabric's headers were not found. */
#include "mpi/transport/ofi/ofi.h"

const struct transport ofi_transport;

const char *ofi_open(bool hardware_only UNUSED, struct error *err)
{
    error_set(err, "this Volley was built without libfabric's headers");
    return NULL;
}

void ofi_abandon(void)
{
}

char *ofi_describe(void)
{
    return NULL;
}

bool ofi_has_hardware(void)
{
    return false;
}
