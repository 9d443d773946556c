/* job_table: the jobs that have been started, and which of their ranks are known to have left. */
#pragma once

#include "job/spec.h"

/* Starts zeroed. */
struct job_table {
    struct job_table_entry *entries;
    uint32_t count;
};

/* Takes over SPEC, whose id must be at least the job table's count. Jobs that it skips were over
 * before this node came up: they are retired, and have no ranks. */
void job_table_add(struct job_table *job_table, struct job_spec *spec);
void job_table_free(struct job_table *job_table);

/* NULL if there is no such job. For a retired one it is empty: no name, no apps and no ranks. */
const struct job_spec *job_table_job(const struct job_table *job_table, uint32_t job);
const struct rankmap *job_table_map(const struct job_table *job_table, uint32_t job);
bool job_table_has(const struct job_table *job_table, struct proc proc);
uint32_t job_table_node_of(const struct job_table *job_table, struct proc proc);

/* Frees all of a job but its map, which output and fences that come late still need. All its ranks
 * then count as having left. */
void job_table_retire(struct job_table *job_table, uint32_t job);
bool job_table_is_retired(const struct job_table *job_table, uint32_t job);

/* Only mpiexec keeps these two: the ranks whose processes have not ended, and failed spawns. */
void job_table_count_end(struct job_table *job_table, uint32_t job);
uint32_t job_table_running(const struct job_table *job_table, uint32_t job);
void job_table_mark_cancelled(struct job_table *job_table, uint32_t job);
bool job_table_is_cancelled(const struct job_table *job_table, uint32_t job);

void job_table_mark_left(struct job_table *job_table, struct proc proc);

/* Whether MEMBER has left. For RANK_ALL, whether any rank has; MEMBER then becomes the first. */
bool job_table_find_left(const struct job_table *job_table, struct proc *member);
