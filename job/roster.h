/* roster: the jobs that have been started, and which of their ranks are known to have left. */
#pragma once

#include "job/spec.h"

/* Starts zeroed. */
struct roster {
    struct roster_entry *entries;
    uint32_t count;
};

/* Takes over SPEC, whose id must be the roster's count. */
void roster_add(struct roster *roster, struct job_spec *spec);
void roster_free(struct roster *roster);

/* NULL if there is no such job. */
const struct job_spec *roster_job(const struct roster *roster, uint32_t job);
bool roster_has(const struct roster *roster, struct proc proc);
uint32_t roster_node_of(const struct roster *roster, struct proc proc);

void roster_mark_left(struct roster *roster, struct proc proc);

/* Whether MEMBER has left. For RANK_ALL, whether any rank has; MEMBER then becomes the first. */
bool roster_find_left(const struct roster *roster, struct proc *member);
