#include "mpi/init/runtime.h"

#include "mpi/comm/connected_jobs.h"
#include "mpi/device/ipc_cache.h"
#include "mpi/device/pinned.h"
#include "mpi/dynamic/ports.h"
#include "mpi/init/line_buffering.h"
#include "mpi/io/nonblocking.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/credit.h"
#include "mpi/p2p/finalize.h"
#include "mpi/p2p/simulation.h"
#include "mpi/transport/network/network.h"
#include "mpi/transport/shm/port_memory.h"
#include "mpi/transport/shm/process_vm.h"
#include "mpi/transport/shm/staging_ring.h"
#include "mpi/util/cvars.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    HEAP_BLOCK_MAX = 16 << 20,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int users;
static pid_t owner;
static struct error first_failure;

/* A launcher may hang up once it is told that we are done, so the end of a session does not tell
 * it yet. If MPI is still in use, the launcher should see an exit without that. */
static void leave_launcher(void)
{
    if (getpid() != owner)
        return;
    if (users == 0)
        wireup_close();
    wireup_leave();
}

/* glibc returns freed message buffers to the kernel, and to fault them in again takes ten times as
 * long as the message. It keeps them once a larger block has been freed: see M_MMAP_THRESHOLD in
 * mallopt(3). Unlike mallopt, this leaves the program's own settings in force. */
static void raise_malloc_thresholds(void)
{
    void *volatile block = malloc(HEAP_BLOCK_MAX);
    free(block);
}

static int start_parts(bool is_simulated, struct error *err)
{
    raise_malloc_thresholds();
    line_buffering_tell_python();
    if (cvars_load(err) < 0)
        return -1;
    if (wireup_open(&job.self, err) < 0 || peers_load(is_simulated, err) < 0)
        return -1;
    if (network_choose(err) < 0 || shm_segment_open(job.node_count > 1, err) < 0)
        return -1;
    port_memory_prepare();
    process_vm_prepare();
    if (!cvars.skip_closing_barrier && wireup_fence(err) < 0)
        return -1;
    credit_prepare();
    vci_default = vci_at(VCI_DEFAULT);
    device_start(error_fatal);
    library_has_started = true;
    owner = getpid();
    atexit(leave_launcher);
    return 0;
}

/* The ranks of a simulated job too find each other in real time. */
static int start(struct error *err)
{
    if (!timing_is_simulated)
        return start_parts(false, err);
    timing_is_simulated = false;
    int result = start_parts(true, err);
    timing_is_simulated = true;
    if (result == 0)
        simulation_start();
    return result;
}

/* Without a launcher, only an abort and the address of a new remote peer are out of reach. */
static void resume(void)
{
    struct error ignored;
    struct identity same = job.self;
    wireup_open(&same, &ignored);
    if (timing_is_simulated)
        simulation_resume();
    finalize_retract();
}

int runtime_open(struct error *err)
{
    pthread_mutex_lock(&mutex);
    if (vci_default && users == 0)
        resume();
    if (!vci_default && !*first_failure.text && start(err) < 0)
        first_failure = *err;
    bool is_up = vci_default != NULL;
    users += is_up;
    pthread_mutex_unlock(&mutex);
    if (!is_up)
        *err = first_failure;
    return is_up ? 0 : -1;
}

static void release_devices(void)
{
    ipc_cache_clear();
    staging_rings_unpin();
    pinned_trim(true);
    device_release_unused();
}

void runtime_close(bool for_good)
{
    pthread_mutex_lock(&mutex);
    if (--users == 0) {
        nonblocking_finish();
        ports_close_all();
        connected_jobs_part();
        finalize_announce(for_good ? FINALIZE_STATE_FOR_GOOD : FINALIZE_STATE_FOR_NOW);
        release_devices();
        if (timing_is_simulated)
            simulation_leave(for_good);
        if (for_good)
            wireup_close();
    }
    pthread_mutex_unlock(&mutex);
}
