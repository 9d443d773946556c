#include "mpi/wireup/lost_peer.h"

#include "base/text.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"
#include "pmi_wire/extensions.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    NONE_LOST = -2
};

static atomic_int first_lost = NONE_LOST;

void lost_peer_note(int peer)
{
    atomic_compare_exchange_strong(&first_lost, &(int){NONE_LOST}, peer);
}

static void tell_mpiexec(void)
{
    if (!text_after(job.self.job, OWN_JOB_PREFIX) &&
        !text_after(job.self.job, OWN_NAMESPACE_PREFIX))
        return;
    struct buffer service = {0};
    buffer_printf(&service, LOST_PEER_PREFIX);
    if (first_lost != LOST_PEER_UNKNOWN) {
        struct peer_name name = peer_name_of(first_lost);
        buffer_printf(&service, "%" PRId64 ":%" PRIx64, name.rank, name.job);
    }
    struct error ignored;
    free(wireup_lookup(service.data, &ignored));
    buffer_free(&service);
}

bool lost_peer_report(void)
{
    static pthread_once_t told = PTHREAD_ONCE_INIT;
    if (first_lost == NONE_LOST)
        return false;
    pthread_once(&told, tell_mpiexec);
    return true;
}
