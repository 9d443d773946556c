#include "mpi/transport/ofi/ofi.h"

#include <glob.h>

static bool has_match(const char *pattern)
{
    glob_t matches;
    bool has = glob(pattern, 0, NULL, &matches) == 0;
    globfree(&matches);
    return has;
}

bool ofi_has_hardware(void)
{
    return has_match("/sys/class/infiniband/*") || has_match("/sys/class/cxi/*");
}
