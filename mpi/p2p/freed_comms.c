#include "mpi/p2p/freed_comms.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpi/p2p/revocable.h"

#include <stdlib.h>

enum {
    RUN_LENGTH = 64,
    RUN_COUNT = 4096,
};

struct freed_comm {
    struct freed_comm *next;
    uint64_t context;
};

/* Communicators whose contexts follow each other, as those of duplicates do. */
struct freed_run {
    uint64_t number;
    uint64_t freed; /* a bit for each */
};

static uint64_t run_number(uint64_t context)
{
    return context / CONTEXT_USE_COUNT / RUN_LENGTH;
}

static uint64_t bit_in_run(uint64_t context)
{
    return (uint64_t)1 << context / CONTEXT_USE_COUNT % RUN_LENGTH;
}

static void record(struct vci *vci, uint64_t context)
{
    if (!vci->freed_runs)
        vci->freed_runs = memory_zeroed(RUN_COUNT, sizeof *vci->freed_runs);
    struct freed_run *run = &vci->freed_runs[run_number(context) % RUN_COUNT];
    if (run->number != run_number(context))
        *run = (struct freed_run){.number = run_number(context)};
    run->freed |= bit_in_run(context);
}

static bool is_recorded(const struct vci *vci, uint64_t context)
{
    const struct freed_run *run = &vci->freed_runs[run_number(context) % RUN_COUNT];
    return run->number == run_number(context) && run->freed & bit_in_run(context);
}

/* A synchronous send must not end as if it had been received, so its RTS stays. */
static void discard(struct unexpected_message *unexpected, void *argument UNUSED)
{
    if (unexpected->header.kind == PACKET_RTS) {
        const struct rts *rts = rts_in(unexpected);
        if (rts->is_synchronous || revocable_make_firm(unexpected) != RTS_FIRM)
            return;
        endpoint_send_control(unexpected->from, answer_to(rts, PACKET_FIN, 0), NULL);
    }
    protocol_drop_unexpected(unexpected);
}

static void discard_all(struct matching *matching, uint64_t context)
{
    for (int use = 0; matching->unexpected.first && use < CONTEXT_USE_COUNT; use++) {
        struct envelope all = {context + use, MPI_ANY_SOURCE, MPI_ANY_TAG};
        matching_each_unexpected(matching, all, discard, NULL);
    }
}

void freed_comms_add(const struct comm *comm)
{
    struct freed_comm *_Atomic *top = &comm->vci->newly_freed;
    struct freed_comm *freed = memory_zeroed(1, sizeof *freed);
    *freed = (struct freed_comm){atomic_load(top), comm->context};
    while (!atomic_compare_exchange_weak(top, &freed->next, freed))
        continue;
}

void freed_comms_sweep_slowly(struct vci *vci)
{
    struct freed_comm *freed = atomic_exchange(&vci->newly_freed, NULL);
    for (struct freed_comm *next; freed; freed = next) {
        record(vci, freed->context);
        discard_all(&vci->matching, freed->context);
        next = freed->next;
        free(freed);
    }
}

bool freed_comms_take_slowly(struct vci *vci, struct unexpected_message *unexpected)
{
    if (!is_recorded(vci, unexpected->header.context))
        return false;
    discard(unexpected, NULL);
    return true;
}
