/* provider: chooses the one provider and NIC that all of this process's endpoints use. */
#pragma once

#include "mpi/transport/ofi/libfabric.h"

#include <stdbool.h>

struct provider {
    struct fi_info *info;
    bool is_hardware;
};

extern HIDDEN struct provider provider;

/* libfabric is loaded. A NIC's provider is preferred to one that uses sockets. */
int provider_choose(bool hardware_only, struct error *err);

static inline bool provider_demands(int mr_mode)
{
    return provider.info->domain_attr->mr_mode & mr_mode;
}
