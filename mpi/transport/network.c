#include "mpi/transport/network.h"

#include "base/memory.h"

#include <pthread.h>

/* Each has a folder of its own. The first that opens is used. */
extern const struct transport tcp_transport;
static const struct transport *const networks[] = {&tcp_transport};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const struct transport *_Atomic network;
static const char *own_address;

const char *network_open(struct error *err)
{
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < COUNT_OF(networks) && !network; i++) {
        own_address = networks[i]->open(err);
        if (own_address)
            network = networks[i];
    }
    const char *address = own_address;
    pthread_mutex_unlock(&mutex);
    return address;
}

struct transport_port *network_create_port(struct vci *vci, int vci_index)
{
    return network ? network->create_port(vci, vci_index) : NULL;
}
