/* census_text: a census in words, short enough for one screen. Writing may reorder and fold the
 * census. */
#pragma once

#include "job/census.h"
#include "job/job_table.h"

/* Lines such as "  ranks 0-2,4-63: wait in MPI_Barrier (MPI_COMM_WORLD)". */
void census_write_states(struct census *census, const struct job_table *job_table,
                         struct buffer *out);
void census_write_stacks(struct census *census, const struct job_table *job_table,
                         struct buffer *out);

/* "rank 0 waits in MPI_Recv for rank 1; rank 1 waits in MPI_Barrier" */
void census_write_deadlock(struct census *census, const struct job_table *job_table,
                           struct buffer *out);

/* Whether CENSUS accounts for every rank. */
bool census_has_all(const struct census *census, const struct job_table *job_table);

/* If by their STACKS some ranks are in MPI_Finalize and the rest in other MPI calls, says so. */
bool census_write_early_finalize(const struct census *stacks, const struct job_table *job_table,
                                 struct buffer *out);
