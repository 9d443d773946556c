/* absence: notices ranks that wait, outside any fence that we can see, for one that has
 * exited. On one node MPICH 5 meets in shared memory, and libpmix tells us of a
 * fence only when all local members are in it. */
#pragma once

#include "hydra_proxy/pmi_service.h"
#include "hydra_proxy/pmix_door.h"

struct absence;

struct absence *absence_create(struct node *node, const struct wireup *wireup,
                               const struct pmi_service *pmi, const struct pmix_door *pmix);
void absence_destroy(struct absence *absence);

/* PROC, a rank of this node, has exited: after PMIx_Finalize, or without ever initialising. */
void absence_note(struct absence *absence, struct proc proc, bool finalized);

/* To be called before the roster retires JOB. */
void absence_retire_job(struct absence *absence, uint32_t job);
