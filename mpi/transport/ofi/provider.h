/* provider: chooses the one provider and NIC that all of this process's endpoints use. */
#pragma once

#include "mpi/transport/ofi/libfabric.h"

#include <rdma/fi_endpoint.h>
#include <stdbool.h>

struct provider {
    struct fi_info *info;
    char *name; /* ranks can talk if theirs are equal */
    bool is_hardware;
    bool can_wake; /* a sleeper, through a descriptor */
    bool has_rdma;
    bool has_offloaded_rdma; /* the target's CPU takes no part */
    bool uses_tcp;
};

extern HIDDEN struct provider provider;

/* libfabric is loaded. A NIC's provider is preferred to one that uses sockets. */
int provider_choose(bool hardware_only, struct error *err);

/* Finds out what only an endpoint can tell. */
void provider_examine(struct fid_ep *endpoint);

static inline bool provider_demands(int mr_mode)
{
    return provider.info->domain_attr->mr_mode & mr_mode;
}
