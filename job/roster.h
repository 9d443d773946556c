/* roster: the jobs that have been started, and which of their ranks are known to have left. */
#pragma once

#include "job/spec.h"

/* Starts zeroed. */
struct roster {
    struct roster_entry *entries;
    uint32_t count;
};

/* Takes over SPEC, whose id must be at least the roster's count. Jobs that it skips were over
 * before this node came up: they are retired, and have no ranks. */
void roster_add(struct roster *roster, struct job_spec *spec);
void roster_free(struct roster *roster);

/* NULL if there is no such job. For a retired one it is empty: no name, no apps and no ranks. */
const struct job_spec *roster_job(const struct roster *roster, uint32_t job);
const struct rankmap *roster_map(const struct roster *roster, uint32_t job);
bool roster_has(const struct roster *roster, struct proc proc);
uint32_t roster_node_of(const struct roster *roster, struct proc proc);

/* Frees all of a job but its map, which output and fences that come late still need. All its ranks
 * then count as having left. */
void roster_retire(struct roster *roster, uint32_t job);
bool roster_is_retired(const struct roster *roster, uint32_t job);

/* Only mpiexec keeps these two: the ranks whose processes have not ended, and failed spawns. */
void roster_count_end(struct roster *roster, uint32_t job);
uint32_t roster_running(const struct roster *roster, uint32_t job);
void roster_mark_cancelled(struct roster *roster, uint32_t job);
bool roster_is_cancelled(const struct roster *roster, uint32_t job);

void roster_mark_left(struct roster *roster, struct proc proc);

/* Whether MEMBER has left. For RANK_ALL, whether any rank has; MEMBER then becomes the first. */
bool roster_find_left(const struct roster *roster, struct proc *member);
