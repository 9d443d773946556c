#include "hydra_proxy/absence.h"

#include "base/memory.h"

#include <stdlib.h>

#define LOOK_SECONDS 1.0

enum {
    LOOKS_TO_BE_SURE = 3
};

struct absence {
    struct node *node;
    const struct wireup *wireup;
    const struct pmi_service *pmi;
    const struct pmix_door *pmix;
    struct event *timer;
    bool watching;
    struct proc absentee;
    bool finalized;
    int looks; /* in a row, at which somebody seemed to wait */
};

/* MPI_Init needs every rank, so one that is in MPI will never get out. A job on several nodes
 * makes a PMI barrier, which shows the same without a delay. */
static bool is_waited_for_in_mpi(const struct absence *absence)
{
    uint32_t job = absence->absentee.job;
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(absence->wireup, job, &count);
    if (absence->finalized || count < roster_job(&absence->node->roster, job)->map.size)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (pmi_service_is_in_mpi(absence->pmi, (struct proc){job, ranks[i]}))
            return true;
    }
    return false;
}

static void look(void *arg)
{
    struct absence *absence = arg;
    bool waited_for =
        is_waited_for_in_mpi(absence) || pmix_door_is_stuck(absence->pmix, LOOK_SECONDS / 2);
    absence->looks = waited_for ? absence->looks + 1 : 0;
    if (absence->looks < LOOKS_TO_BE_SURE)
        loop_after(absence->timer, LOOK_SECONDS);
    else
        channel_send(&absence->node->parent,
                     &(struct message){.type = MESSAGE_FENCE_BROKEN, .proc = absence->absentee});
}

struct absence *absence_create(struct node *node, const struct wireup *wireup,
                               const struct pmi_service *pmi, const struct pmix_door *pmix)
{
    struct absence *absence = memory_zeroed(1, sizeof *absence);
    *absence = (struct absence){.node = node, .wireup = wireup, .pmi = pmi, .pmix = pmix};
    absence->timer = loop_timer(node->loop, look, absence);
    return absence;
}

void absence_destroy(struct absence *absence)
{
    if (!absence)
        return;
    loop_forget(&absence->timer);
    free(absence);
}

void absence_note(struct absence *absence, struct proc proc, bool finalized)
{
    bool is_likelier = absence->absentee.job != proc.job || (absence->finalized && !finalized);
    if (absence->watching && (!is_likelier || absence->looks > 0))
        return;
    absence->watching = true;
    absence->absentee = proc;
    absence->finalized = finalized;
    loop_after(absence->timer, LOOK_SECONDS);
}
