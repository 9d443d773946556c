#include "mpi/transport/network/network.h"

#include "base/text.h"
#include "mpi/transport/ofi/ofi.h"
#include "mpi/transport/sim/sim.h"
#include "mpi/transport/tcp/acceptor.h"
#include "mpi/transport/tcp/tcp.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/engine_link.h"
#include "mpi/wireup/wireup.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* As in cvars.table. */
enum netmod {
    NETMOD_AUTO,
    NETMOD_TCP,
    NETMOD_OFI,
};

/* Each rank puts the provider that it has opened. Rank 0 puts the first rank that has another. */
#define PROVIDER_KEY "ofi"
#define DISSENT_KEY "ofi-dissent"
#define NO_PROVIDER "none"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const struct transport *_Atomic network;
static const char *own_address;

const char *network_open(struct error *err)
{
    pthread_mutex_lock(&mutex);
    if (!own_address && (own_address = acceptor_open(err)))
        network = &tcp_transport;
    const char *address = own_address;
    pthread_mutex_unlock(&mutex);
    return address;
}

struct transport_port *network_create_port(struct vci *vci, int vci_index)
{
    return network ? network->create_port(vci, vci_index) : NULL;
}

/* NULL: WHY says why not. */
static const char *open_provider(struct error *why)
{
    if (cvars.netmod == NETMOD_OFI || (cvars.netmod == NETMOD_AUTO && ofi_has_hardware()))
        return ofi_open(cvars.netmod == NETMOD_AUTO, why);
    error_set(why, cvars.netmod == NETMOD_TCP ? "MPIR_CVAR_NETMOD asks for it"
                                              : "this node has no NIC for libfabric");
    return NULL;
}

/* Sets *RANK to the first that has another provider than OWN, or to the size of the job. */
static int find_dissent(const char *own, int *rank, struct error *err)
{
    for (*rank = 1; *rank < job.self.size; ++*rank) {
        char *other = wireup_get(*rank, PROVIDER_KEY, err);
        if (!other)
            return -1;
        bool agrees = text_equal(other, own);
        free(other);
        if (!agrees)
            break;
    }
    return 0;
}

static int share_dissent(const char *own, int *rank, struct error *err)
{
    if (job.self.rank == 0) {
        if (find_dissent(own, rank, err) < 0)
            return -1;
        char *number = text_format("%d", *rank);
        int result = wireup_put(DISSENT_KEY, number, err);
        free(number);
        if (result < 0)
            return -1;
    }
    char *number = wireup_fence(err) < 0 ? NULL : wireup_get(0, DISSENT_KEY, err);
    if (!number)
        return -1;
    *rank = (int)strtol(number, NULL, 10);
    free(number);
    return 0;
}

/* Returns 1 if all ranks have one provider, and 0 with the reason in WHY if not. A job whose rank 0
 * has none needs no second fence. */
static int agree(const char *own, struct error *why, struct error *err)
{
    char *first = wireup_get(0, PROVIDER_KEY, err);
    if (!first)
        return -1;
    int dissenter = 0;
    int result = text_equal(first, NO_PROVIDER) ? 0 : share_dissent(own, &dissenter, err);
    if (own && dissenter == 0)
        error_set(why, "this rank has opened provider %s, but rank 0 none", own);
    else if (own)
        error_set(why, "rank 0 has opened provider %s, but rank %d has not", first, dissenter);
    free(first);
    return result < 0 ? -1 : dissenter == job.self.size;
}

static int choose_among_nodes(struct error *why, struct error *err)
{
    const char *address = network_open(err);
    if (!address)
        return -1;
    const char *own = open_provider(why);
    bool is_demanded = cvars.netmod == NETMOD_OFI;
    if (is_demanded && !own)
        return error_set(err, "MPIR_CVAR_NETMOD is ofi, but: %s", why->text);
    if (wireup_put(PEER_ADDRESS_KEY, address, err) < 0 ||
        wireup_put(PROVIDER_KEY, own ? own : NO_PROVIDER, err) < 0 || wireup_fence(err) < 0)
        return -1;
    int is_agreed = agree(own, why, err);
    if (is_agreed < 0)
        return -1;
    if (is_demanded && !is_agreed)
        return error_set(err, "MPIR_CVAR_NETMOD is ofi, but: %s", why->text);
    if (is_agreed)
        network = &ofi_transport;
    else if (own)
        ofi_abandon();
    return 0;
}

/* Collectives in shared memory would take no simulated time. */
static int choose_simulation(struct error *err)
{
    sim_open();
    network = &sim_transport;
    cvars.shm_region_threshold = -1;
    return job.node_count > 1 ? wireup_fence(err) : 0;
}

static void print_summary(const struct error *why_tcp)
{
    if (!network) {
        fprintf(stderr, "rank %d: shared memory only\n", job.self.rank);
    } else if (network == &sim_transport) {
        fprintf(stderr, "rank %d: transport sim\n", job.self.rank);
    } else if (network == &tcp_transport) {
        fprintf(stderr, "rank %d: transport tcp (%s)\n", job.self.rank, why_tcp->text);
    } else {
        char *description = ofi_describe();
        fprintf(stderr, "rank %d: transport ofi, %s\n", job.self.rank, description);
        free(description);
    }
}

int network_choose(struct error *err)
{
    struct error why_tcp = {""};
    if (engine_link_welcome()) {
        if (choose_simulation(err) < 0)
            return -1;
    } else if (job.node_count > 1 && choose_among_nodes(&why_tcp, err) < 0) {
        return -1;
    }
    if (cvars.debug_summary)
        print_summary(&why_tcp);
    return 0;
}
