#include "hydra_proxy/absence.h"

#include "base/memory.h"

#include <stdlib.h>

#define LOOK_SECONDS 1.0

enum {
    LOOKS_TO_BE_SURE = 3
};

/* One is enough for a job, whose ranks wait for all that are absent or for none. */
struct absentee {
    struct proc proc;
    bool finalized;
    int looks; /* in a row, at which somebody seemed to wait for it */
};

struct absence {
    struct node *node;
    const struct wireup *wireup;
    const struct pmi_service *pmi;
    const struct pmix_door *pmix;
    struct event *timer;
    struct absentee *absentees; /* in the order in which they left */
    size_t count;
};

/* MPI_Init needs every rank, so one that is in MPI will never get out. A job on several nodes
 * makes a PMI barrier, which shows the same without a delay. */
static bool is_waited_for_in_mpi(const struct absence *absence, const struct absentee *absentee)
{
    uint32_t job = absentee->proc.job;
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(absence->wireup, job, &count);
    if (absentee->finalized || count < roster_job(&absence->node->roster, job)->map.size)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (pmi_service_is_in_mpi(absence->pmi, (struct proc){job, ranks[i]}))
            return true;
    }
    return false;
}

static bool has_pmix_clients(const struct absence *absence, uint32_t job)
{
    uint32_t count;
    const uint32_t *ranks = wireup_local_ranks(absence->wireup, job, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (pmix_door_use(absence->pmix, (struct proc){job, ranks[i]}) == USE_OPEN)
            return true;
    }
    return false;
}

/* libpmix does not say whom its clients wait for. One of their own job is likeliest, and else the
 * last to leave. Returns its index, or SIZE_MAX if they are not stuck. */
static size_t find_missed_in_pmix(const struct absence *absence)
{
    if (!pmix_door_is_stuck(absence->pmix, LOOK_SECONDS / 2))
        return SIZE_MAX;
    for (size_t i = absence->count; i-- > 0;) {
        if (has_pmix_clients(absence, absence->absentees[i].proc.job))
            return i;
    }
    return absence->count - 1;
}

/* It goes on after a finding, since the end of a job on probation is not that of the run. */
static void look(void *arg)
{
    struct absence *absence = arg;
    size_t missed_in_pmix = find_missed_in_pmix(absence);
    for (size_t i = 0; i < absence->count; i++) {
        struct absentee *absentee = &absence->absentees[i];
        bool waited_for = i == missed_in_pmix || is_waited_for_in_mpi(absence, absentee);
        absentee->looks = waited_for ? absentee->looks + 1 : 0;
        if (absentee->looks == LOOKS_TO_BE_SURE)
            channel_send(&absence->node->parent,
                         &(struct message){.type = MESSAGE_FENCE_BROKEN, .proc = absentee->proc});
    }
    loop_after(absence->timer, LOOK_SECONDS);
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
    free(absence->absentees);
    free(absence);
}

void absence_note(struct absence *absence, struct proc proc, bool finalized)
{
    struct absentee absentee = {.proc = proc, .finalized = finalized};
    for (size_t i = 0; i < absence->count; i++) {
        struct absentee *known = &absence->absentees[i];
        if (known->proc.job != proc.job)
            continue;
        if (known->finalized && !finalized)
            *known = absentee;
        return;
    }
    if (absence->count == 0)
        loop_after(absence->timer, LOOK_SECONDS);
    absence->absentees = memory_grow(absence->absentees, absence->count, sizeof absentee);
    absence->absentees[absence->count++] = absentee;
}

/* Ranks of other jobs may yet wait for JOB. But of the jobs that are over, only the last can be
 * named. */
void absence_retire_job(struct absence *absence, uint32_t job)
{
    size_t kept = 0;
    for (size_t i = 0; i < absence->count; i++) {
        struct absentee absentee = absence->absentees[i];
        bool is_over = absentee.proc.job == job ||
                       roster_is_retired(&absence->node->roster, absentee.proc.job);
        if (!is_over || i == absence->count - 1)
            absence->absentees[kept++] = absentee;
    }
    absence->count = kept;
}
